"""The second default model's encoder: fine-tuned DINOv2 tokens of one grid of patches, pooled over the gland."""

import torch
from torch import nn
from torch.nn import functional

from .dinov2 import PATCH, WIDTH, Dinov2

BLOCKS = 7  # The last two are pooled. Earlier blocks know less of density, and later ones more of the scanner.
TOKEN_WIDTH = 2 * WIDTH
CELL = PATCH // 2  # The side of the evidence map's cells, in pixels of the input.
_LEAST_COVER = 0.25  # A patch with less breast in it is air.


class TunedDinov2(nn.Module):
    """The mean and SD of the last two blocks' tokens. The input's channels are the image and the breast's mask."""

    feature_count = 2 * TOKEN_WIDTH

    def __init__(self, linear: type[nn.Linear] = nn.Linear) -> None:
        super().__init__()
        self.backbone = Dinov2(BLOCKS, linear)
        self.evidence = nn.Linear(TOKEN_WIDTH, 4)  # A patch's cells, row by row.

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        weights = patch_weights(inputs)
        return pool(self.tokens(inputs, weights), gland_shares(weights))

    def features_and_evidence(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The features, and maps, (N, rows, columns) in cells, of how like dense tissue each is, from 0 to 1."""
        weights = patch_weights(inputs)
        tokens = self.tokens(inputs, weights)
        cells = self.evidence(tokens).sigmoid() * (weights > 0)[..., None]
        maps = functional.pixel_shuffle(cells.permute(0, 3, 1, 2), 2)[:, 0]
        below, beside = (side // CELL - own for side, own in zip(inputs.shape[2:], maps.shape[1:], strict=True))
        return pool(tokens, gland_shares(weights)), functional.pad(maps, (0, beside, 0, below))

    def tokens(self, inputs: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """Each patch's token, (N, rows, columns, TOKEN_WIDTH). Only those that have a weight are computed."""
        blocks, kept = self.backbone(inputs[:, :1], weights.flatten(1))
        found = torch.cat([functional.layer_norm(block.float(), (WIDTH,)) for block in blocks[-2:]], dim=2)
        tokens = found.new_zeros(len(inputs), weights[0].numel(), TOKEN_WIDTH)
        return tokens.scatter(1, kept[..., None].expand_as(found), found).view(*weights.shape, TOKEN_WIDTH)


def patch_weights(inputs: torch.Tensor) -> torch.Tensor:
    """(N, rows, columns), from 0 in the air to 1 inside the breast."""
    cover = functional.avg_pool2d(inputs[:, 1:].float(), PATCH)[:, 0]
    return ((cover - _LEAST_COVER) / (1 - _LEAST_COVER)).clamp(0, 1)


def gland_shares(weights: torch.Tensor) -> torch.Tensor:
    """Skin and muscle count for little: they are bright, are not gland, and differ most between scanners."""
    around = functional.avg_pool2d(functional.pad(weights[:, None], (1, 1, 1, 1), mode="replicate"), 3, 1)[:, 0]
    return weights * around**2 * clear_of_muscle(*weights.shape[1:]).to(weights.device)


def clear_of_muscle(rows: int, columns: int) -> torch.Tensor:
    """From 0 at the chest wall and in the upper corner, where an oblique view has the pectoral muscle, to 1."""
    down, across = (torch.arange(rows)[:, None] + 0.5) / rows, (torch.arange(columns) + 0.5) / columns
    return (3 * (1.3 * across + down - 0.47)).clamp(0, 1) * (6 * across - 0.15).clamp(0, 1)


def pool(tokens: torch.Tensor, shares: torch.Tensor, least_variance: float = 1e-8) -> torch.Tensor:
    """The weighted mean and SD of each image's tokens. At a variance of 0, the root would have no gradient."""
    shares, tokens = functional.normalize(shares.flatten(1), p=1)[..., None], tokens.flatten(1, -2)
    mean = (shares * tokens).sum(dim=1)
    variance = (shares * (tokens - mean[:, None]).square()).sum(dim=1)
    return torch.cat([mean, variance.clamp(min=least_variance).sqrt()], dim=1)
