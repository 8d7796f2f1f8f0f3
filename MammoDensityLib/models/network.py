"""Every model is encoder -> features -> linear heads, so that adaptation has one last layer to work on."""

from collections.abc import Mapping
from importlib import import_module

import torch
from torch import nn

from ..errors import MammoDensityError
from ..uncertainty.head_kinds import OUTPUT_COUNTS

_ENCODERS = {
    "dinov2-pooled": ("pooled", "PooledDinov2"),
    "preact-resnet34-gn": ("preact_resnet", "PreActResNet34"),
    "resnet18": ("resnet", "ResNet18"),
}


class Network(nn.Module):
    """An encoder maps (N, channels, rows, columns) to (N, ``feature_count``). ``heads`` maps names to kinds."""

    def __init__(self, architecture: str, heads: Mapping[str, str]) -> None:
        super().__init__()
        if architecture not in _ENCODERS:
            raise MammoDensityError(f"Unknown architecture {architecture!r}; this release has {', '.join(_ENCODERS)}.")
        module, name = _ENCODERS[architecture]
        self.encoder = getattr(import_module(f".{module}", __package__), name)()
        self.heads = nn.ModuleDict(
            {head: nn.Linear(self.encoder.feature_count, OUTPUT_COUNTS[kind]) for head, kind in heads.items()}
        )

    def forward(self, inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        features = self.encoder(inputs)
        return {name: head(features) for name, head in self.heads.items()}
