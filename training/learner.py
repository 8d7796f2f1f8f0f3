"""A network under training: mixed precision, gradient checkpointing and accumulation, on one process or several."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.network import Network
from MammoDensityLib.models.resnet import Stage

from .batch_norm import share_batch_norm
from .batches import LabelledImages
from .distributed import Team
from .objectives import losses
from .recipe import Recipe
from .sampling import draw_epoch, plan_in_order, plan_passes

_DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def choose_precision(name: str, device: torch.device) -> str:
    if device.type != "cuda":
        if name == "fp16":
            raise MammoDensityError("The precision fp16 needs CUDA. On a CPU, use fp32 or bf16.")
        return "fp32" if name == "auto" else name
    if name == "auto":  # GPUs before Ampere only emulate bf16.
        return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
    return name


class Learner:
    """``recipe.precision`` is already chosen: fp32, fp16 or bf16."""

    def __init__(self, network: Network, recipe: Recipe, team: Team) -> None:
        self.network, self.recipe, self.team = network, recipe, team
        for stage in network.modules():
            if isinstance(stage, Stage):
                stage.recompute = recipe.gradient_checkpointing
        if team.size > 1:
            share_batch_norm(network, team.device)
        self._alone = _MixedPrecision(network.to(team.device), recipe)
        self._together = DistributedDataParallel(self._alone) if team.size > 1 else None
        self.optimiser = _adam(network, recipe)
        self.scaler = torch.amp.GradScaler(team.device.type, enabled=recipe.precision == "fp16")

    def train_epoch(self, images: LabelledImages, epoch: int, advance: Callable[[int, int], None]) -> tuple[float, int]:
        """The mean loss, and the number of images seen. A loss that is not finite ends the epoch at once."""
        team = self.team
        draws = draw_epoch(images.labels, self.recipe, epoch)
        passes = plan_passes(draws, self.recipe, team.rank, team.size)
        self.network.train()
        total, seen, batch_loss = 0.0, 0, torch.zeros((), device=team.device)
        for part, (inputs, labels) in zip(passes, images.load(passes, team.device), strict=True):
            with self._together.no_sync() if self._together and not part.last else nullcontext():
                _, logits = (self._together or self._alone)(inputs)
                loss = losses(self.recipe.head, logits, labels).sum()
                # Parts differ in size and torch averages over processes: this gives the whole batch's mean.
                with self._statistics_counted_once():
                    self.scaler.scale(loss * team.size / part.batch_size).backward()
            batch_loss += loss.detach()
            if part.last:
                self.scaler.step(self.optimiser)
                self.scaler.update()
                self.optimiser.zero_grad()
                total, seen = total + team.total(batch_loss).item(), seen + part.batch_size
                if not math.isfinite(total):
                    break
                batch_loss.zero_()
                advance(seen, len(draws))
        return total / seen, seen

    def predict(self, images: LabelledImages) -> tuple[np.ndarray, np.ndarray]:
        """Every image's features and logits, on every process."""
        self.network.eval()
        share = np.array_split(np.arange(len(images)), self.team.size)[self.team.rank]

        @torch.no_grad()
        def run() -> list[list[np.ndarray]]:
            batches = images.load(plan_in_order(share, self.recipe.micro_batch), self.team.device)
            return [[output.cpu().numpy() for output in self._alone(inputs)] for inputs, _ in batches]

        features, logits = zip(*(batch for batches in self.team.gather(run) for batch in batches), strict=True)
        return np.concatenate(features), np.concatenate(logits)

    @contextmanager
    def _statistics_counted_once(self) -> Iterator[None]:
        """Checkpointing runs each block again in the backward pass, and batch norm would count the batch twice."""
        buffers = list(self.network.buffers()) if self.recipe.gradient_checkpointing else []
        before = [buffer.clone() for buffer in buffers]
        yield
        for buffer, value in zip(buffers, before, strict=True):
            buffer.copy_(value)


class _MixedPrecision(nn.Module):
    """Only the encoder trains in half precision: above 64, bf16 could give a VAS only to the nearest half.

    Predictions are in single precision, so that selection and calibration see what an analysis will.
    """

    def __init__(self, network: Network, recipe: Recipe) -> None:
        super().__init__()
        self.encoder, self.head = network.encoder, network.heads[recipe.head_name]
        self.dtype = _DTYPES[recipe.precision]

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        mixed = self.encoder.training and self.dtype != torch.float32
        with torch.autocast(inputs.device.type, self.dtype) if mixed else nullcontext():
            features = self.encoder(inputs).float()
        return features, self.head(features)


def _adam(network: Network, recipe: Recipe) -> torch.optim.Adam:
    """Adam with coupled L2 decay, not AdamW. As in Matthews et al., the norm layers do not decay."""
    decayed: list[torch.Tensor] = []
    norms: list[torch.Tensor] = []
    for module in network.modules():
        (decayed if isinstance(module, nn.Conv2d | nn.Linear) else norms).extend(module.parameters(recurse=False))
    groups = [{"params": decayed, "weight_decay": recipe.weight_decay}, {"params": norms, "weight_decay": 0.0}]
    return torch.optim.Adam(groups, lr=recipe.learning_rate, fused=True)
