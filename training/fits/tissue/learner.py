"""The tissue network's training steps, and its validation."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from MammoDensityLib.tissue.unet import TissueUnet

from ...engine.learner import Learner, Step
from ...engine.loop import Validation
from .batches import Batches
from .fields import TrainingField
from .loss import pixel_accuracy, tissue_loss
from .recipe import TissueRecipe

_WARM_UP = 0.04  # Of the steps.
_WEIGHT_DECAY = 0.05
_MAX_GRADIENT_NORM = 2.0


class TissueLearner(Learner):
    """The learning rate warms up, and then falls in a straight line to 0 at the end of the last epoch."""

    def __init__(self, network: TissueUnet, fields: Sequence[TrainingField], recipe: TissueRecipe) -> None:
        super().__init__(network, torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY))
        self.recipe, self._images = recipe, len(fields)
        self.batches = Batches(fields, recipe.batch_size, recipe.composites, self.device)

    def steps(self, epoch: int) -> Iterator[Step]:
        recipe, random = self.recipe, np.random.default_rng([self.recipe.seed, epoch - 1])
        self.network.train()
        for step, batch in enumerate(self.batches.training(random)):
            done = (epoch - 1 + (step + 0.5) / self.batches.count) / recipe.epochs
            self.optimiser.param_groups[0]["lr"] = recipe.learning_rate * min(done / _WARM_UP, 1 - done)
            loss = tissue_loss(self.network(batch.inputs), batch)
            self.backward(loss)
            self.update(_MAX_GRADIENT_NORM)
            yield Step(loss.item(), 1, len(batch.inputs), self._images)

    @torch.no_grad()
    def validate(self, fields: Sequence[TrainingField], composites: bool = True) -> Validation:
        """The composites are made of these fields alone."""
        self.network.eval()
        share = self.recipe.composites if composites and self.batches.composites else 0
        loss = accuracy = images = 0.0
        for batch in Batches(fields, self.recipe.batch_size, share, self.device).validation():
            logits = self.network(batch.inputs)
            loss += len(logits) * tissue_loss(logits, batch).item()
            accuracy += len(logits) * pixel_accuracy(logits[batch.exact], batch.targets[batch.exact])
            images += len(logits)
        return Validation(loss / images, accuracy=accuracy / images)
