"""Every model is encoder -> features -> linear heads, so that adaptation has one last layer to work on."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import torch
from torch import nn

from ..uncertainty.head_kinds import OUTPUT_COUNTS
from .architectures import Architecture, architecture_named


def build_encoder(architecture: Architecture) -> Any:
    """A module that maps (N, channels, rows, columns) to (N, ``feature_count``)."""
    return getattr(import_module(f".{architecture.module}", __package__), architecture.encoder)()


def published_encoder(name: str) -> Any:
    """An architecture's encoder with its published backbone and no adapters. None of its weights will learn."""
    architecture = architecture_named(name)
    encoder = build_encoder(architecture)
    encoder.backbone.load_published(architecture.published)
    return encoder.requires_grad_(False)


class Network(nn.Module):
    """``heads`` maps names to kinds."""

    def __init__(self, architecture: str, heads: Mapping[str, str]) -> None:
        super().__init__()
        self.encoder = build_encoder(architecture_named(architecture))
        self.heads = nn.ModuleDict(
            {head: nn.Linear(self.encoder.feature_count, OUTPUT_COUNTS[kind]) for head, kind in heads.items()}
        )

    def forward(self, inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        features = self.encoder(inputs)
        return {name: head(features) for name, head in self.heads.items()}
