"""The third default model's encoder: the second's, with the rounding of int8.py in its blocks' linear layers."""

import torch
from torch import nn
from torch.nn import functional

from .int8 import LEAST_SCALE, TOKEN_STEPS, TURN, WEIGHT_STEPS
from .tuned import TunedDinov2


class Int8Dinov2(TunedDinov2):
    def __init__(self) -> None:
        super().__init__(RoundedLinear)


class RoundedLinear(nn.Linear):
    """In floats, with the values that the whole numbers stand for. The exporter puts the whole numbers in."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if torch.compiler.is_compiling():
            return super().forward(inputs)
        return functional.linear(rounded(inputs, TOKEN_STEPS), rounded(self.weight, WEIGHT_STEPS), self.bias)


def rounded(values: torch.Tensor, steps: int) -> torch.Tensor:
    """Each row turned, and rounded on its own scale. The gradient passes straight through (Bengio et al. 2013)."""
    return _Rounded.apply(values.unflatten(-1, (-1, len(TURN))).matmul(values.new_tensor(TURN)).flatten(-2), steps)


class _Rounded(torch.autograd.Function):
    @staticmethod
    def forward(context: object, values: torch.Tensor, steps: int) -> torch.Tensor:
        wide = values.float()
        step = torch.maximum(wide.amax(-1, keepdim=True), -wide.amin(-1, keepdim=True)).clamp_(min=LEAST_SCALE) / steps
        return (wide / step).round_().mul_(step).to(values.dtype)

    @staticmethod
    def backward(context: object, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return gradients[0], None
