"""The tissue network's training steps, and its validation."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from MammoDensityLib.tissue.field import network_input
from MammoDensityLib.tissue.unet import TissueUnet

from ...engine.learner import Learner, Step
from ...engine.loop import Validation
from .augment import augmented
from .fields import TrainingField
from .loss import pixel_accuracy, tissue_loss
from .recipe import TissueRecipe

_WARM_UP = 0.04  # Of the steps.
_WEIGHT_DECAY = 0.05
_MAX_GRADIENT_NORM = 2.0
_OBLIQUE = {"CC": 0.0, "MLO": 1.0}


class TissueLearner(Learner):
    """The learning rate warms up, and then falls in a straight line to 0 at the end of the last epoch."""

    def __init__(self, network: TissueUnet, fields: Sequence[TrainingField], recipe: TissueRecipe) -> None:
        super().__init__(network, torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY))
        self.fields, self.recipe = fields, recipe

    def steps(self, epoch: int) -> Iterator[Step]:
        recipe, random = self.recipe, np.random.default_rng([self.recipe.seed, epoch - 1])
        shuffled = [self.fields[index] for index in random.permutation(len(self.fields))]
        count = math.ceil(len(shuffled) / recipe.batch_size)
        self.network.train()
        for step, (inputs, targets, oblique) in enumerate(self._batches(shuffled, random)):
            done = (epoch - 1 + (step + 0.5) / count) / recipe.epochs
            self.optimiser.param_groups[0]["lr"] = recipe.learning_rate * min(done / _WARM_UP, 1 - done)
            loss = tissue_loss(self.network(inputs), targets, oblique)
            self.backward(loss)
            self.update(_MAX_GRADIENT_NORM)
            yield Step(loss.item(), 1, len(inputs), len(shuffled))

    @torch.no_grad()
    def validate(self, fields: Sequence[TrainingField]) -> Validation:
        self.network.eval()
        loss = accuracy = 0.0
        for inputs, targets, oblique in self._batches(fields, None):
            logits = self.network(inputs)
            loss += len(inputs) * tissue_loss(logits, targets, oblique).item()
            accuracy += len(inputs) * pixel_accuracy(logits, targets)
        return Validation(loss / len(fields), accuracy=accuracy / len(fields))

    def _batches(
        self, fields: Sequence[TrainingField], random: np.random.Generator | None
    ) -> Iterator[tuple[torch.Tensor, torch.Tensor, torch.Tensor]]:
        """On the network's device, and augmented if ``random`` is given."""
        device = self.device
        for indices in np.array_split(np.arange(len(fields)), math.ceil(len(fields) / self.recipe.batch_size)):
            batch = [fields[index] for index in indices]
            stacks = [augmented(field.layers(), field.view, random) if random else field.layers() for field in batch]
            inputs = torch.from_numpy(np.stack([network_input(*layers[:2]) for layers in stacks]))
            targets = torch.from_numpy(np.stack([layers[2:] for layers in stacks]))
            oblique = torch.tensor([_OBLIQUE.get(field.view or "", math.nan) for field in batch])
            yield inputs.to(device, memory_format=torch.channels_last), targets.to(device), oblique.to(device)
