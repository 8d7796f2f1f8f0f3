"""One density score from the features: a ridge regression that is also penalised for changing when it should not.

    minimise  sum_i u_i (w.x_i + b - y_i)^2 + w' (ridge I + restyled R + exported E) w

R and E are the covariances of an image's differences from its altered copies. They need no label, so unlabelled
images count in them.
"""

import numpy as np
from scipy import linalg

from .recipe import FrozenRecipe
from .sample import Sample
from .score import Linear


def fit_score(sample: Sample, targets: np.ndarray, recipe: FrozenRecipe) -> Linear:
    """Views of one exam share a label, so an exam of n images weighs as sqrt(n)."""
    _, owners, counts = np.unique(sample.exam, return_inverse=True, return_counts=True)
    labelled = ~np.isnan(targets)
    weights = counts[owners[labelled]] ** -0.5
    weights /= weights.sum()
    scale = sample.original.std(axis=0) + np.float32(1e-6)
    centre, level = weights @ sample.original[labelled], weights @ targets[labelled]
    rooted = ((sample.original[labelled] - centre) / scale * np.sqrt(weights)[:, None]).astype(np.float32)
    gram = rooted.T @ rooted
    for strength, copies in ((recipe.restyled, sample.restyled), (recipe.exported, sample.exported)):
        differences = (sample.original - copies) / scale
        gram += strength / len(differences) * (differences.T @ differences)
    gram[np.diag_indices_from(gram)] += recipe.ridge
    moments = rooted.T @ ((targets[labelled] - level) * np.sqrt(weights))
    weight = linalg.cho_solve(linalg.cho_factor(gram.astype(float)), moments) / scale
    return Linear(weight[None], np.array([level - centre @ weight]))
