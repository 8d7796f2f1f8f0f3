"""The default model's encoder: frozen DINOv2 tokens, pooled over the breast."""

import torch
from torch import nn
from torch.nn import functional

from .dinov2 import PATCH, WIDTH, Dinov2
from .published import DINOV2_SMALL

_TAPS = (3, 6)
_LEAST_COVER = 0.25  # A patch with less breast in it is air.


class PooledDinov2(nn.Module):
    """The mean and SD of some blocks' tokens. The input's channels are the image and the breast's mask."""

    feature_count = 2 * len(_TAPS) * WIDTH
    published = DINOV2_SMALL

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Dinov2(max(_TAPS))
        self.evidence = nn.Linear(len(_TAPS) * WIDTH, 1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.features_and_evidence(inputs)[0]

    def features_and_evidence(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The features, and for each patch, (N, rows, columns), how like dense tissue it is, from 0 to 1."""
        cover = functional.avg_pool2d(inputs[:, 1].float(), PATCH)
        weights = ((cover.flatten(1) - _LEAST_COVER) / (1 - _LEAST_COVER)).clamp(0, 1)
        blocks, kept = self.backbone(inputs[:, :1], weights)
        with torch.autocast(inputs.device.type, enabled=False):
            tokens = torch.cat([functional.layer_norm(blocks[tap - 1].float(), (WIDTH,)) for tap in _TAPS], dim=2)
            shares = functional.normalize(weights.gather(1, kept), p=1)[:, None]
            mean = shares @ tokens
            sd = (shares @ (tokens - mean).square()).sqrt()
            evidence = torch.zeros_like(weights).scatter(1, kept, self.evidence(tokens)[..., 0].sigmoid())
        return torch.cat([mean, sd], dim=2)[:, 0], (evidence * (weights > 0)).view_as(cover)
