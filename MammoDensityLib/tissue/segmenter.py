"""A tissue model, loaded and ready to measure, on ONNX Runtime."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..models.bundle import WEIGHTS_FILE, read_bundle
from ..models.onnx_graph import Graph
from ..models.weights import damaged_weights, read_tensors
from ..preprocessing.resize import resize
from ..reasons import Reason
from ..results import Area
from .areas import area_of
from .delineation import Delineation, Rescale, delineate, muscle_plainness, with_smooth_tissue
from .field import Framed, TissueInput
from .label_image import DENSE, NON_DENSE, on_grid
from .model_files import GRAPH
from .positioning import cut_off_reasons, shown_view, view_reasons

_PLAIN_MUSCLE = 0.08


@dataclass(frozen=True, eq=False)
class Tissue:
    """``area`` is ``None`` when no breast was found. ``view`` is the one that the picture shows, if it is plain.

    ``labels`` and ``denseness`` cover the whole image as it is stored, at a lower resolution. A user's mask takes the
    place of the labels at its full size, and the denseness is then still the model's. ``model_percent`` is the
    model's own percent dense, whatever the user's mask or scale.
    """

    area: Area | None
    reasons: tuple[Reason, ...]
    view: str | None
    labels: np.ndarray
    denseness: np.ndarray
    model_percent: float | None


class Segmenter:
    """Any number of threads may measure at once."""

    def __init__(self, folder: Path) -> None:
        self.bundle = read_bundle(folder)
        try:
            self._graph = Graph(GRAPH, read_tensors(folder / WEIGHTS_FILE, self.bundle.weights_sha256))
        except ValueError as error:
            raise damaged_weights(folder, error) from error

    def measure(self, image: TissueInput, rescale: Rescale = float) -> Tissue:
        info, edited = image.info, image.edited
        labels, denseness = np.zeros(image.grid, dtype=np.uint8), np.zeros(image.grid, dtype=np.float32)
        view, reasons, percent = None, [], None
        if image.framed and (outcome := self._delineate(image.framed, info.view, rescale)):
            found, rows = outcome
            percent = 100 * found.share
            facing, box = image.framed.frame.facing, image.framed.frame.box
            facing(labels)[box], facing(denseness)[box] = found.labels[rows], found.denseness[rows]
            if image.objects is not None:
                labels[image.objects & (labels == DENSE)], denseness[image.objects] = NON_DENSE, 0
            # A tile shows too little to tell its view by, and runs off the image by design.
            if not info.partial:
                upright = labels if edited is None else on_grid(image.turn.apply(edited), image.grid)
                view = shown_view(found.oblique)
                oblique = found.oblique > 0 or info.view not in (None, "CC")
                reasons = [*cut_off_reasons(facing(upright)[rows], oblique), *view_reasons(info.view, found.oblique)]
        labels = image.turn.undo(labels) if edited is None else edited
        spacing_mm = None if info.partial else info.spacing_mm
        area = area_of(labels, spacing_mm, info.shape, "model" if edited is None else "edited")
        return Tissue(area, tuple(reasons), view, labels, image.turn.undo(denseness), percent)

    def _delineate(self, framed: Framed, view: str | None, rescale: Rescale) -> tuple[Delineation, slice] | None:
        """Also the order in which it took the rows: an export may be upside down, with no header to say so."""
        rows, maps = slice(None, None, 1), self._maps(framed.array)
        if view != "CC" and (plainness := muscle_plainness(maps)) < _PLAIN_MUSCLE:
            upended = self._maps(framed.array[:, ::-1])
            if muscle_plainness(upended) > plainness + _PLAIN_MUSCLE / 2:
                rows, maps = slice(None, None, -1), upended
        crop, outline = (resize(each[rows], maps.shape[1:]) for each in (framed.crop, framed.outline))
        maps = with_smooth_tissue(maps, crop, outline > 0.5)
        found = delineate(maps, framed.array[1, rows], framed.above_air[rows], rescale)
        return (found, rows) if found else None

    def _maps(self, array: np.ndarray) -> np.ndarray:
        return self._graph.run(array[None])["maps"][0]
