"""Low-rank adapters (Hu et al. 2021): a linear layer's weight W becomes W + up @ down, and only those two learn."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from MammoDensityLib.models.int8 import TOKEN_STEPS, WEIGHT_STEPS
from MammoDensityLib.models.tuned_int8 import RoundedLinear, rounded

from ...engine.learner import Tensors


class Adapted(nn.Module):
    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = base.weight, base.bias
        self.down = nn.Parameter(torch.zeros(rank, base.in_features))
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.flatten(0, -2)
        outputs = functional.linear(rows, self.weight, self.bias)
        outputs.addmm_(functional.linear(rows, self.down), self.up.T.to(outputs.dtype))
        return outputs.unflatten(0, inputs.shape[:-1])


class RoundedAdapted(Adapted):
    """The sum of weight and adapter is rounded, as in an analysis. The adapter learns as if it were not."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        with torch.no_grad(), torch.autocast(inputs.device.type, enabled=False):
            weight = rounded(torch.addmm(self.weight, self.up, self.down), WEIGHT_STEPS)
        outputs = functional.linear(rounded(inputs, TOKEN_STEPS), weight, self.bias)
        if torch.is_grad_enabled():
            outputs = _WithGradientOf.apply(outputs, functional.linear(inputs.detach(), self.down), self.up)
        return outputs


class _WithGradientOf(torch.autograd.Function):
    """``outputs`` as they are. They already hold ``low @ up.T``, whose two factors get their gradients here."""

    @staticmethod
    def forward(context: Any, outputs: torch.Tensor, low: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(low, up)
        return outputs.view_as(outputs)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, ...]:
        (low, up), [gradient] = context.saved_tensors, gradients
        return gradient, gradient @ up.to(gradient.dtype), (gradient.flatten(0, -2).T @ low.flatten(0, -2)).to(up.dtype)


def add_adapters(blocks: nn.Module, rank: int, random: torch.Generator) -> None:
    """To every linear layer. They start as no change."""
    for name, layer in [*blocks.named_modules()]:
        if isinstance(layer, nn.Linear):
            adapted = (RoundedAdapted if isinstance(layer, RoundedLinear) else Adapted)(layer, rank)
            nn.init.normal_(adapted.down, std=layer.in_features**-0.5, generator=random)
            parent, _, child = name.rpartition(".")
            blocks.get_submodule(parent).add_module(child, adapted)


def averaged(members: Sequence[Tensors]) -> dict[str, torch.Tensor]:
    """The mean of the members' weights (Wortsman et al. 2022). Side by side, adapters add up exactly."""
    joined = {}
    for name in members[0]:
        own = [member[name] for member in members]
        if name.endswith(".down"):
            joined[name] = torch.cat(own)
        else:
            joined[name] = torch.cat(own, dim=1) / len(own) if name.endswith(".up") else torch.stack(own).mean(dim=0)
    return joined
