"""Augmentation for fine-tuning: network inputs as other scanners and radiographers might have made them."""

import torch
from torch.nn import functional

from MammoDensityLib.preprocessing.breast import FAT_GREY, FAT_QUANTILE

_DETAIL = ((3, 0.5), (9, 0.3), (31, 0.25))  # A scale in pixels, and the SD of the logarithm of its contrast.
_TONE_KNOTS = 4
_NOISE = 0.03
_TURN, _STRETCH, _SHIFT = 0.07, 0.05, 0.05  # The largest, in radians and in shares of half the input.
_FLIPPED = 0.15  # A CC view has no top that the pixels could show.


def augmented(inputs: torch.Tensor, random: torch.Generator) -> torch.Tensor:
    """Each input is restyled to its own degree, from not at all to strongly. Channels after the second only move."""

    def uniform(*shape: int) -> torch.Tensor:
        return (2 * torch.rand(len(inputs), *shape, generator=random) - 1).to(inputs.device)

    def normal(*shape: int) -> torch.Tensor:
        return degree * torch.randn(len(inputs), *shape, generator=random).to(inputs.device)

    degree = (uniform(1, 1, 1) + 1) / 2
    moved = _repositioned(inputs, uniform(6))
    image, mask = moved[:, :1], moved[:, 1:2]
    grey = finer = (image + 2) / 4 / mask.clamp(min=0.05)
    for width, sd in _DETAIL:
        cover = _blur(mask, width)
        coarser = _blur(finer * mask, width) / (cover + 1e-4)
        grey, finer = grey + (sd * normal(1, 1, 1)).expm1() * (finer - coarser), coarser
    # Vendors make up for the thinning of the breast's edge to different degrees.
    grey = grey * (1 + 0.5 * degree * uniform(1, 1, 1) * (2 - 2 * cover).clamp(0, 1))
    grey = _toned(grey, 0.35 * normal(_TONE_KNOTS, 1, 1))
    grey = grey + _NOISE * uniform(1, 1, 1) * _blur(normal(1, *grey.shape[2:]), 3)
    return torch.cat([4 * mask * _pinned(grey, _blur(mask, 15)) - 2, moved[:, 1:]], dim=1)


def _repositioned(inputs: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
    """``draws`` are (N, 6), from -1 to 1."""
    turn, wide, tall, across, down, flip = draws.T
    aspect = inputs.shape[2] / inputs.shape[3]
    upright = torch.where(flip < 2 * _FLIPPED - 1, -1, 1)
    rows = [1 + _STRETCH * wide, _TURN * turn * aspect, _SHIFT * across]
    rows += [-_TURN * turn / aspect, upright * (1 + _STRETCH * tall), _SHIFT * down]
    grid = functional.affine_grid(torch.stack(rows, dim=1).view(-1, 2, 3), [*inputs.shape], align_corners=False)
    return functional.grid_sample(inputs, grid, padding_mode="border", align_corners=False)


def _blur(images: torch.Tensor, width: int) -> torch.Tensor:
    """A box filter by running sums, whose time does not grow with the width."""
    images = functional.pad(images, (width // 2 + 1, width // 2) * 2, mode="replicate").cumsum(2)
    images = (images[:, :, width:] - images[:, :, :-width]).cumsum(3)
    return (images[..., width:] - images[..., :-width]) / width**2


def _toned(grey: torch.Tensor, log_slopes: torch.Tensor) -> torch.Tensor:
    """A rising curve, whose slope changes at equal steps from black to the brightest tissue."""
    starts = torch.arange(_TONE_KNOTS, device=grey.device)[:, None, None] / _TONE_KNOTS
    parts = (grey - starts).clamp(min=0)
    parts[:, :-1].clamp_(max=1 / _TONE_KNOTS)
    return (parts * log_slopes.exp()).sum(dim=1, keepdim=True)


def _pinned(grey: torch.Tensor, cover: torch.Tensor) -> torch.Tensor:
    """Back on the grey scale of the preprocessing, which no input leaves."""
    grey = grey.clamp(min=1e-4)
    core = cover >= 0.97 * cover.amax(dim=(2, 3), keepdim=True)
    values = grey.where(core, torch.nan)[..., ::3, ::3].flatten(1)
    levels = values.nanquantile(values.new_tensor([FAT_QUANTILE, 0.99]), dim=1).nan_to_num(1)
    fat, brightest = levels[..., None, None, None]
    exponent = grey.new_tensor(FAT_GREY).log() / (fat / brightest).clamp(0.05, 0.97).log()
    return (grey / brightest).clamp(max=3).pow(exponent).clamp(max=1.3)
