"""The evidence map's read-out: a logistic regression from a patch's token to whether its cells are dense.

No masks are fitted. In an image whose label implies p% dense tissue, the brightest p% of the breast stand in for it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special, stats
from sklearn.linear_model import LogisticRegression

from MammoDensityLib.models.dinov2 import PATCH
from MammoDensityLib.models.tuned import CELL, clear_of_muscle

from ..data.rows import Rows
from .linear import Linear

_PATCHES = 12  # Kept of each image.
_MOST_IMAGES = 5000


def sample_patches(array: np.ndarray, tokens: np.ndarray, weights: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Some patches' tokens, and for each of their cells the share of the breast that is darker. Muscle ranks last."""
    rows, columns = weights.shape
    cells = array[:, : rows * PATCH, : columns * PATCH].reshape(2, rows, 2, CELL, columns, 2, CELL)
    brightness, cover = cells.mean(axis=(3, 6)).transpose(0, 1, 3, 2, 4).reshape(2, rows, columns, -1)
    gland = (cover > 0.5) & (clear_of_muscle(rows, columns).numpy() > 0.3)[..., None]
    ranks = np.zeros(gland.shape, dtype=np.float16)
    ranks[gland] = stats.rankdata(brightness[gland]) / max(gland.sum(), 1)
    chosen = np.random.default_rng(seed).choice(weights.size, _PATCHES, p=special.softmax(20.0 * (weights.ravel() > 0)))
    return {
        "tokens": tokens.reshape(weights.size, -1)[chosen].astype(np.float16),
        "ranks": ranks.reshape(weights.size, -1)[chosen],
    }


def fit_evidence(patches: Mapping[str, np.ndarray], rows: Rows, vas_medians: Sequence[float]) -> Linear:
    """``patches`` has a row of ``sample_patches`` for each image. A category stands for its median percent density."""
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(rows.labelled))[:_MOST_IMAGES]
    percents = np.where(np.isnan(rows.vas), np.interp(rows.density, range(len(vas_medians)), vas_medians), rows.vas)
    tokens = np.concatenate(patches["tokens"][chosen], dtype=np.float32)
    dense = np.concatenate(patches["ranks"][chosen] > 1 - percents[chosen, None, None] / 100)
    mean, sd = tokens.mean(axis=0), tokens.std(axis=0) + 1e-6
    # The mean token is given both labels, so that a fit exists however few the images.
    standard = np.vstack([(tokens - mean) / sd, np.zeros((2, len(mean)), dtype=np.float32)])
    fits = [LogisticRegression(C=0.002, max_iter=300).fit(standard, np.append(cell, [True, False])) for cell in dense.T]
    weight = np.vstack([fit.coef_ for fit in fits]) / sd
    return Linear(weight, np.concatenate([fit.intercept_ for fit in fits]) - weight @ mean)
