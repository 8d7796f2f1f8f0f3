"""A network under training, with its Adam and its mixed precision. A fit adds the steps of an epoch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import nn

from MammoDensityLib.errors import MammoDensityError

Tensors = Mapping[str, torch.Tensor]

_HALF_PRECISION = {"fp16": torch.float16, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Step:
    """One step of the optimiser. ``loss`` is a sum of ``terms`` losses; it took ``images`` of the ``epoch_images``."""

    loss: float
    terms: int
    images: int
    epoch_images: int


def choose_precision(name: str, device: torch.device) -> str:
    if device.type != "cuda":
        if name == "fp16":
            raise MammoDensityError("The precision fp16 needs CUDA. On a CPU, use fp32 or bf16.")
        return "fp32" if name == "auto" else name
    if name == "auto":  # GPUs before Ampere only emulate bf16.
        return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
    return name


class Learner(ABC):
    """``network`` is on its device already, and ``precision`` is fp32, fp16 or bf16.

    ``selected`` are the weights that the model will have if training ends now.
    """

    def __init__(self, network: nn.Module, optimiser: torch.optim.Optimizer, precision: str = "fp32") -> None:
        self.network, self.optimiser, self._half = network, optimiser, _HALF_PRECISION.get(precision)
        self.parameters = [tensor for group in optimiser.param_groups for tensor in group["params"]]
        self.device = self.parameters[0].device
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=precision == "fp16")
        self.select_latest()

    @abstractmethod
    def steps(self, epoch: int) -> Iterator[Step]:
        """Train for an epoch; they count from 1.

        All that is random must follow from the seed and ``epoch``, since a checkpoint holds no random generator.
        """

    def weights(self) -> Tensors:
        """The tensors that training changes. They are not copies: resuming writes into them, and into ``selected``."""
        return self.network.state_dict()

    def select_latest(self) -> None:
        self.selected: Tensors = {name: tensor.to("cpu", copy=True) for name, tensor in self.weights().items()}

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self._half, enabled=self._half is not None)

    def backward(self, loss: torch.Tensor) -> None:
        """Gradients accumulate until ``update``."""
        self.scaler.scale(loss).backward()

    def update(self, max_gradient_norm: float | None = None) -> None:
        if max_gradient_norm:
            self.scaler.unscale_(self.optimiser)
            nn.utils.clip_grad_norm_(self.parameters, max_gradient_norm)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()
