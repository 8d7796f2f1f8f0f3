"""The default model's encoder: frozen DINOv2 tokens, pooled over the gland's part of the breast."""

import torch
from torch import nn
from torch.nn import functional

from .dinov2 import PATCH, WIDTH, Dinov2
from .published import DINOV2_SMALL

_TAPS = (6, 7)  # Earlier blocks know less of density, and later ones more of the scanner.
_LEAST_COVER = 0.25  # A patch with less breast in it is air.

TOKEN_WIDTH = len(_TAPS) * WIDTH
CELL = PATCH // 2
"""The side of the evidence map's cells, in pixels of the input."""


class PooledDinov2(nn.Module):
    """The mean and SD of two blocks' tokens. The input's channels are the image and the breast's mask."""

    feature_count = 2 * TOKEN_WIDTH
    published = DINOV2_SMALL

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Dinov2(max(_TAPS))
        self.evidence = nn.Linear(TOKEN_WIDTH, 4)  # A patch's cells, row by row.

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return pool(*self.tokens(inputs))

    def features_and_evidence(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The features, and maps, (N, rows, columns) in cells, of how like dense tissue each is, from 0 to 1."""
        tokens, weights = self.tokens(inputs)
        shares = weights[..., None].expand(-1, -1, -1, -1, 4)
        total, weight = (_overlaid(cells, inputs) for cells in (shares * self.evidence(tokens).sigmoid(), shares))
        return pool(tokens, weights), total / weight.clamp(min=1e-6)

    def tokens(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each patch's token, (N, 2, rows, columns, TOKEN_WIDTH), and its weight, which is 0 in the air.

        Tokens depend on where the patches' edges happen to fall. A second grid, half a patch on, evens that out.
        """
        grids = torch.stack([inputs[..., :-CELL, :-CELL], inputs[..., CELL:, CELL:]], dim=1).flatten(0, 1)
        cover = functional.avg_pool2d(grids[:, 1].float(), PATCH)
        weights = ((cover - _LEAST_COVER) / (1 - _LEAST_COVER)).clamp(0, 1)
        blocks, kept = self.backbone(grids[:, :1], weights.flatten(1))
        found = torch.cat([functional.layer_norm(blocks[tap - 1].float(), (WIDTH,)) for tap in _TAPS], dim=2)
        tokens = found.new_zeros(len(grids), weights[0].numel(), TOKEN_WIDTH)
        tokens.scatter_(1, kept[..., None].expand_as(found), found)
        shape = (len(inputs), 2, *weights.shape[1:])
        return tokens.view(*shape, TOKEN_WIDTH), weights.view(shape)


def pool(tokens: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Skin and muscle count for little: they are bright, are not gland, and differ most between scanners."""
    around = functional.avg_pool2d(functional.pad(weights, (1, 1, 1, 1), mode="replicate"), 3, 1)
    shares = weights * around**2 * clear_of_muscle(*weights.shape[2:]).to(weights.device)
    shares, tokens = functional.normalize(shares.flatten(1), p=1)[..., None], tokens.flatten(1, 3)
    mean = (shares * tokens).sum(dim=1)
    return torch.cat([mean, (shares * (tokens - mean[:, None]).square()).sum(dim=1).sqrt()], dim=1)


def clear_of_muscle(rows: int, columns: int) -> torch.Tensor:
    """From 0 at the chest wall and in the upper corner, where an oblique view has the pectoral muscle, to 1."""
    down, across = (torch.arange(rows)[:, None] + 0.5) / rows, (torch.arange(columns) + 0.5) / columns
    return (3 * (1.3 * across + down - 0.47)).clamp(0, 1) * (6 * across - 0.15).clamp(0, 1)


def _overlaid(cells: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
    """The sum of both grids' cells, each in its place."""
    first, second = functional.pixel_shuffle(cells.permute(0, 1, 4, 2, 3), 2)[:, :, 0].unbind(1)
    below, beside = (side // CELL - own for side, own in zip(inputs.shape[2:], first.shape[1:], strict=True))
    return functional.pad(first, (0, beside, 0, below)) + functional.pad(second, (1, beside - 1, 1, below - 1))
