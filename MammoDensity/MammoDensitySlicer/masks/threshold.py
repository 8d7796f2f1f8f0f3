"""Cumulus's slider: another line between dense and non-dense tissue, inside the breast as it is drawn."""

import numpy as np

from MammoDensityLib.results import Preview
from MammoDensityLib.tissue.label_image import DENSE, NON_DENSE, breast_of, on_grid

_TOP = 255


class Threshold:
    """Every position is reckoned from one drawing, so moving the slider there and back loses nothing.

    What was painted against the threshold stays as painted. Only breast that was added as non-dense follows the
    slider all the same, since that is how an outline is corrected.
    """

    def __init__(self, labels: np.ndarray, threshold: float, preview: Preview) -> None:
        assert preview.tissue is not None
        self._levels = on_grid(_levels(preview), labels.shape)
        dense, added = labels == DENSE, on_grid(~breast_of(preview.tissue), labels.shape)
        free = breast_of(labels) & ((dense == _above(self._levels, threshold)) | (added & ~dense))
        self._levels = self._levels * free
        self._start = labels - (dense & free)

    def labels_at(self, threshold: float) -> np.ndarray:
        return self._start + _above(self._levels, threshold) * np.uint8(DENSE - NON_DENSE)


def _above(levels: np.ndarray, threshold: float) -> np.ndarray:
    return levels > int(_TOP * threshold)


def _levels(preview: Preview) -> np.ndarray:
    """The denseness, from 1 to 255. Beyond the model's breast, a pixel ranks with those inside that are as bright."""
    assert preview.tissue is not None
    assert preview.denseness is not None
    tissue, levels = preview.tissue, on_grid(preview.picture, preview.tissue.shape)
    if (breast := breast_of(tissue)).any():
        known = np.rint(_TOP * on_grid(preview.denseness, tissue.shape)).astype(np.uint8)
        # Rounding must not carry a pixel over the model's own threshold.
        known = np.where(tissue == DENSE, np.maximum(known, _TOP // 2 + 1), np.minimum(known, _TOP // 2))
        ranks = np.searchsorted(np.sort(levels[breast]), np.arange(_TOP + 1)).clip(max=breast.sum() - 1)
        levels = np.where(breast, known, np.sort(known[breast])[ranks][levels])
    return np.maximum(levels, 1)
