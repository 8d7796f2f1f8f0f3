"""Some images are harder than others. A model may have a read-out of how much, which widens or narrows their VAS."""

from collections.abc import Mapping

import numpy as np

PREFIX = "difficulty"
_MOST = 0.3  # Either way. Features far from the training images must not give certainty.


def with_difficulty(logits: np.ndarray, features: np.ndarray, tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    """One image's VAS logits. A normal distribution keeps its centre, and its variance grows by exp(difficulty)."""
    if f"{PREFIX}.weight" not in tensors:
        return logits
    difficulty = np.clip(tensors[f"{PREFIX}.weight"] @ features + tensors[f"{PREFIX}.bias"], -_MOST, _MOST)
    return logits * np.exp(-difficulty)
