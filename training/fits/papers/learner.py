"""Training a paper's network: gradient checkpointing and accumulation, on one process or several."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from MammoDensityLib.models.network import Network
from MammoDensityLib.models.resnet import Stage
from MammoDensityLib.statistics.agreement import accuracy
from MammoDensityLib.statistics.vas_errors import rmse
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.readouts import read_out, readouts_of

from ...engine.learner import Learner, Step
from ...engine.loop import Validation
from ...engine.process_group import ProcessGroup
from .batch_norm import share_batch_norm
from .batches import LabelledImages
from .objectives import losses
from .recipe import PaperRecipe
from .sampling import draw_epoch, plan_in_order, plan_passes


class PaperLearner(Learner):
    """``recipe.precision`` is already chosen. Every process starts with the weights of the leader's network."""

    def __init__(self, network: Network, images: LabelledImages, recipe: PaperRecipe, group: ProcessGroup) -> None:
        self.images, self.recipe, self.group = images, recipe, group
        for stage in network.modules():
            if isinstance(stage, Stage):
                stage.recompute = recipe.gradient_checkpointing
        if group.size > 1:
            share_batch_norm(network, group.device)
        self._local = _FeaturesAndLogits(network.to(group.device), recipe.head_name)
        self._distributed = DistributedDataParallel(self._local) if group.size > 1 else None
        super().__init__(network, _adam(network, recipe), recipe.precision)

    def steps(self, epoch: int) -> Iterator[Step]:
        group, draws = self.group, draw_epoch(self.images.labels, self.recipe, epoch)
        passes = plan_passes(draws, self.recipe, group.rank, group.size)
        self.network.train()
        batch_loss = torch.zeros((), device=self.device)
        for part, (inputs, labels) in zip(passes, self.images.load(passes, self.device), strict=True):
            with self._distributed.no_sync() if self._distributed and not part.last else nullcontext():
                with self.autocast():
                    _, logits = (self._distributed or self._local)(inputs)
                loss = losses(self.recipe.head, logits, labels).sum()
                # Parts differ in size and torch averages over processes: this gives the whole batch's mean.
                with self._statistics_counted_once():
                    self.backward(loss * group.size / part.batch_size)
            batch_loss += loss.detach()
            if part.last:
                self.update()
                yield Step(group.sum(batch_loss).item(), part.batch_size, part.batch_size, len(draws))
                batch_loss.zero_()

    def validate(self, images: LabelledImages) -> Validation:
        kind, labels, (_, logits) = self.recipe.head, images.labels, self.predict(images)
        loss = losses(kind, torch.from_numpy(logits), torch.from_numpy(labels)).mean().item()
        if not (np.isfinite(logits).all() and math.isfinite(loss)):
            return Validation(math.nan)
        if kind == "categories":
            return Validation(loss, accuracy=accuracy(labels, logits.argmax(axis=1)))
        predicted = logits[:, 0] if kind == "regression" else read_out(logits, Head(kind), readouts_of(kind)[0]).mean
        return Validation(loss, rmse=rmse(labels, predicted))

    def predict(self, images: LabelledImages) -> tuple[np.ndarray, np.ndarray]:
        """Every image's features and logits, on every process. They are in single precision, as in an analysis."""
        self.network.eval()
        share = np.array_split(np.arange(len(images)), self.group.size)[self.group.rank]

        @torch.no_grad()
        def run() -> list[list[np.ndarray]]:
            batches = images.load(plan_in_order(share, self.recipe.micro_batch), self.device)
            return [[output.cpu().numpy() for output in self._local(inputs)] for inputs, _ in batches]

        features, logits = zip(*(batch for batches in self.group.gather(run) for batch in batches), strict=True)
        return np.concatenate(features), np.concatenate(logits)

    @contextmanager
    def _statistics_counted_once(self) -> Iterator[None]:
        """Checkpointing runs each block again in the backward pass, and batch norm would count the batch twice."""
        buffers = list(self.network.buffers()) if self.recipe.gradient_checkpointing else []
        before = [buffer.clone() for buffer in buffers]
        yield
        for buffer, value in zip(buffers, before, strict=True):
            buffer.copy_(value)


class _FeaturesAndLogits(nn.Module):
    """The head is always in single precision: above 64, bf16 could give a VAS only to the nearest half."""

    def __init__(self, network: Network, head: str) -> None:
        super().__init__()
        self.encoder, self.head = network.encoder, network.heads[head]

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.encoder(inputs).float()
        with torch.autocast(inputs.device.type, enabled=False):
            return features, self.head(features)


def _adam(network: Network, recipe: PaperRecipe) -> torch.optim.Adam:
    """Adam with coupled L2 decay, not AdamW. As in Matthews et al., the norm layers do not decay."""
    decayed: list[torch.Tensor] = []
    norms: list[torch.Tensor] = []
    for module in network.modules():
        (decayed if isinstance(module, nn.Conv2d | nn.Linear) else norms).extend(module.parameters(recurse=False))
    groups = [{"params": decayed, "weight_decay": recipe.weight_decay}, {"params": norms, "weight_decay": 0.0}]
    return torch.optim.Adam(groups, lr=recipe.learning_rate, fused=True)
