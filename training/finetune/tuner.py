"""Training one member, an epoch at a time."""

import math
from copy import deepcopy

import numpy as np
import torch

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.progress import progress_bar

from ..checkpoint import Tensors
from ..learner import choose_precision
from .augment import altered
from .member import Member
from .tuning_set import TuningSet

_DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}
_HEAD_RATE = 1e-5  # Each step moves all of the head's weights at once.
_WARM_UP = 20  # Steps.
_RECENCY = 3  # A step counts in the average by its number to this power.


def half_precision(name: str, device: torch.device) -> torch.dtype | None:
    """``auto`` also takes bf16 on a CPU that has instructions for it."""
    if name == "auto" and device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)():
        name = "bf16"
    return _DTYPES.get(choose_precision(name, device))


class Tuner:
    """``member`` is a running average of the weights under training, which stands in for a falling learning rate.

    Nothing depends on the number of epochs to come, so a run that is resumed, or made longer, gives the same weights.
    """

    def __init__(self, member: Member, data: TuningSet, device: torch.device, number: int = 0) -> None:
        self.latest, self.member = member.to(device), deepcopy(member)
        self.recipe, self.data, self.number = member.recipe, data, number
        self._device, self._half = device, half_precision(self.recipe.precision, device)
        head = [*member.head.parameters()]
        self._learning = [tensor for tensor in member.parameters() if tensor.requires_grad]
        others = [tensor for tensor in self._learning if all(tensor is not own for own in head)]
        self._optimiser = torch.optim.Adam([{"params": others}, {"params": head}], fused=True)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._half == torch.float16)

    def train_epoch(self, epoch: int) -> tuple[float, int]:
        """The mean loss, and the number of images seen. Epochs count from 1."""
        recipe = self.recipe
        draws = np.random.default_rng([recipe.seed, self.number, epoch])
        random = torch.Generator().manual_seed(int(draws.integers(2**62)))
        pairs = self.data.draw_pairs(draws)
        batches = np.array_split(pairs, math.ceil(len(pairs) / (recipe.batch_size // 2)))
        total = 0.0
        with progress_bar(f"Epoch {epoch}, member {self.number + 1}", "steps") as progress:
            for step, batch in enumerate(batches):
                count = (epoch - 1) * len(batches) + step + 1
                for group, rate in zip(self._optimiser.param_groups, (recipe.learning_rate, _HEAD_RATE), strict=True):
                    group["lr"] = rate * min(count / _WARM_UP, 1)
                total += self._step(batch, random)
                if not math.isfinite(total):
                    raise MammoDensityError("The loss is not finite. Try a lower --learning-rate, or --precision fp32.")
                for mean, tensor in zip(self.member.learnt().values(), self._learning, strict=True):
                    mean.lerp_(tensor.detach(), (_RECENCY + 1) / (_RECENCY + count))
                progress(step + 1, len(batches))
        return total / len(pairs), pairs.size

    def moments(self) -> dict[str, torch.Tensor]:
        state = self._optimiser.state_dict()["state"]
        return {f"{number}.{name}": tensor for number, own in state.items() for name, tensor in own.items()}

    def restore(self, latest: Tensors, average: Tensors, moments: Tensors) -> None:
        self.latest.restore(latest)
        self.member.restore(average)
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in moments.items():
            number, name = key.split(".")
            state.setdefault(int(number), {})[name] = tensor
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": state})

    def _step(self, batch: np.ndarray, random: torch.Generator) -> float:
        total, at_once = 0.0, (self.recipe.micro_batch or batch.size) // 2
        for pairs in (batch[first : first + at_once] for first in range(0, len(batch), at_once)):
            inputs = altered(self.data.inputs(pairs.ravel()).to(self._device), random)
            with torch.autocast(self._device.type, self._half, enabled=self._half is not None):
                tokens = self.latest.some_tokens(inputs, random)
            targets = inputs.new_tensor(self.data.targets[pairs.ravel()])
            two_views = torch.tensor(pairs[:, 0] != pairs[:, 1], device=self._device)
            loss = self.latest.loss(inputs, tokens, targets, two_views)
            self._scaler.scale(loss / len(batch)).backward()
            total += loss.item()
        self._scaler.unscale_(self._optimiser)
        torch.nn.utils.clip_grad_norm_(self._learning, 1.0)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        return total
