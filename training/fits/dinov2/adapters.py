"""Low-rank adapters (Hu et al. 2021): a linear layer's weight W becomes W + up @ down, and only those two learn."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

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


def add_adapters(blocks: nn.Module, rank: int, random: torch.Generator) -> None:
    """To every linear layer. They start as no change."""
    for name, layer in [*blocks.named_modules()]:
        if isinstance(layer, nn.Linear):
            adapted = Adapted(layer, rank)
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
