"""The first default model's encoder: the second's, without adapters, and run on two grids of patches."""

import torch
from torch.nn import functional

from . import tuned
from .tuned import CELL, TunedDinov2, gland_shares, patch_weights


class PooledDinov2(TunedDinov2):
    """Tokens depend on where the patches' edges happen to fall. A second grid, half a patch on, evens that out."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return pool(*self.tokens_of_both_grids(inputs))

    def features_and_evidence(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        tokens, weights = self.tokens_of_both_grids(inputs)
        shares = weights[..., None].expand(-1, -1, -1, -1, 4)
        total, weight = (_overlaid(cells, inputs) for cells in (shares * self.evidence(tokens).sigmoid(), shares))
        return pool(tokens, weights), total / weight.clamp(min=1e-6)

    def tokens_of_both_grids(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each patch's token, (N, 2, rows, columns, TOKEN_WIDTH), and its weight, which is 0 in the air."""
        grids = torch.stack([inputs[..., :-CELL, :-CELL], inputs[..., CELL:, CELL:]], dim=1).flatten(0, 1)
        weights = patch_weights(grids)
        return self.tokens(grids, weights).unflatten(0, (-1, 2)), weights.unflatten(0, (-1, 2))


def pool(tokens: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Over both grids at once."""
    return tuned.pool(tokens, gland_shares(weights.flatten(0, 1)).view_as(weights), least_variance=0)


def _overlaid(cells: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
    """The sum of both grids' cells, each in its place."""
    first, second = functional.pixel_shuffle(cells.permute(0, 1, 4, 2, 3), 2)[:, :, 0].unbind(1)
    below, beside = (side // CELL - own for side, own in zip(inputs.shape[2:], first.shape[1:], strict=True))
    return functional.pad(first, (0, beside, 0, below)) + functional.pad(second, (1, beside - 1, 1, below - 1))
