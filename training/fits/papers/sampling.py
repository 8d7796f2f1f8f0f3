"""What an epoch shows the network. The plan depends only on the seed and the epoch's number.

So a resumed run needs no saved generator, and any number of processes see the same images with the same flips.
"""

import math
from dataclasses import dataclass

import numpy as np

from MammoDensityLib.errors import MammoDensityError

from .recipe import PaperRecipe


@dataclass(frozen=True, eq=False)
class Pass:
    """One process's part of a forward pass. ``draws`` is (N, 3): an image's index, and its two flips.

    ``batch_size`` counts the images of the whole optimiser step, on all processes; ``last`` ends that step.
    """

    draws: np.ndarray
    batch_size: int
    last: bool


def draw_epoch(labels: np.ndarray, recipe: PaperRecipe, epoch: int) -> np.ndarray:
    """Rows of (index, flip up-down, flip left-right).

    Matthews's ``class_shares`` are the categories' shares of the draws, however many images each has.
    """
    random = np.random.default_rng([recipe.seed, epoch])
    count = min(len(labels), recipe.epoch_images or len(labels))
    if recipe.class_shares is None:
        indices = random.permutation(len(labels))[:count]
    else:
        categories = labels.astype(int)
        chances = np.take(recipe.class_shares, categories) / np.bincount(categories)[categories]
        indices = random.choice(len(labels), count, p=chances / chances.sum())
    return np.column_stack([indices, random.integers(2, size=(count, 2))])


def plan_passes(draws: np.ndarray, recipe: PaperRecipe, rank: int, processes: int) -> list[Pass]:
    """Cut an epoch into batches, a batch into the passes that accumulate, and a pass into the processes' parts."""
    passes = []
    for batch in _even_parts(draws, most=recipe.batch_size, least=2):
        if len(batch) < processes:
            raise MammoDensityError(
                f"A batch of {len(batch)} images cannot be shared by {processes} processes. "
                "Use fewer processes, or a larger --batch-size."
            )
        parts = _even_parts(batch, most=recipe.micro_batch * processes, least=max(2, processes))
        passes += [Pass(np.array_split(part, processes)[rank], len(batch), part is parts[-1]) for part in parts]
    return passes


def plan_in_order(indices: np.ndarray, most: int) -> list[Pass]:
    """Each image once, unflipped."""
    draws = np.column_stack([indices, np.zeros((len(indices), 2), dtype=int)])
    return [Pass(draws[start : start + most], len(indices), False) for start in range(0, len(indices), most)]


def _even_parts(rows: np.ndarray, *, most: int, least: int) -> list[np.ndarray]:
    """Sizes differ by one at most: a small remainder would take a full step on little evidence, or stop batch norm."""
    return np.array_split(rows, min(math.ceil(len(rows) / most), len(rows) // least))
