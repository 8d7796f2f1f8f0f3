"""The first half of the pipeline, from a source to the networks' inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np

from ..errors import MammoDensityError, UnusableImageError
from ..io.failures import OtherFileError, blaming
from ..io.images.raw import SATURATED, as_processed
from ..io.mammogram import ImageInfo, Mammogram, Source, info_of
from ..io.turn import Turn
from ..models.bundle import Bundle
from ..preprocessing import prepare, rows_to_decode
from ..preprocessing.spec import NetworkInput, Preprocessing
from ..reasons import Reason, as_reasons
from ..results import Skipped
from ..tissue.field import TissueInput, frame_tissue
from .model_cache import TissueModel
from .process_pool import WorkerLostError, Workers

_VOLUME_PATIENCE = 10  # Times the usual limit, since a volume has many slices to decode.
_LEAST_SAMPLING = 1.3  # Decoded pixels to one of the network's. A softer crop reads as denser than it is.
_Inputs = dict[Preprocessing, NetworkInput]


@dataclass(frozen=True, eq=False)
class Decoded:
    """``raw_inputs`` are for the models of raw images. ``picture`` is upright, and there when a preview is wanted."""

    info: ImageInfo
    pixel_hash: str
    inputs: Mapping[Preprocessing, NetworkInput]
    warnings: tuple[Reason, ...]
    window: str
    picture: np.ndarray | None
    turn: Turn
    raw_inputs: Mapping[Preprocessing, NetworkInput]
    tissue: tuple[TissueModel, TissueInput] | None

    def input_for(self, bundle: Bundle) -> NetworkInput:
        return (self.raw_inputs if takes_raw(bundle) else self.inputs)[bundle.preprocessing]


def takes_raw(bundle: Bundle) -> bool:
    """Only Squires's preprocessing reads a raw image as it is. Any other model was trained on converted ones."""
    return bundle.preprocessing.name == "squires" and "raw" in bundle.training_data.kinds


@dataclass(frozen=True)
class Decoder:
    """Relative paths start at ``folder``, because a worker's current folder is not the user's."""

    specs: tuple[Preprocessing, ...]
    previews: bool
    folder: Path
    raw_specs: tuple[Preprocessing, ...] = ()
    tissue: TissueModel | None = None

    def decode_in(self, workers: Workers | None, source: Source) -> Decoded | Skipped:
        """Pixels that are in memory stay in this process: they need no decoder, and are large to send."""
        if workers is None or not isinstance(source, ImageInfo):
            return self.decode(source)
        try:
            return workers.call(partial(self.decode, source), _VOLUME_PATIENCE if source.kind == "projection" else 1)
        except WorkerLostError as error:
            return Skipped(source.path, f"could not be decoded: the decoder {error}")

    def decode(self, source: Source) -> Decoded | Skipped:
        path = info_of(source).path
        located = source.under(self.folder) if isinstance(source, ImageInfo) else source
        try:
            mammogram, inputs, raw_inputs = self._prepared(located)
            picture = _picture(mammogram) if self.previews else None
            whole = SATURATED not in mammogram.warnings or mammogram.info.tissue_mask
            tissue = (self.tissue, self._frame(mammogram, self.tissue.spec)) if self.tissue and whole else None
        except OtherFileError as error:
            as_given = dict(zip(info_of(located).files, info_of(source).files, strict=True))
            return Skipped(as_given.get(error.path, error.path), error.reason)
        except UnusableImageError as error:
            return Skipped(path, str(error))
        except MammoDensityError:
            raise
        except Exception as error:  # Whatever one odd file provokes, it must not end a night's run.
            return Skipped(path, f"could not be prepared for the network ({error!r})")
        info = replace(mammogram.info, path=path, kind=info_of(source).kind)
        said = as_reasons(mammogram.warnings), mammogram.window
        return Decoded(info, mammogram.pixel_hash, inputs, *said, picture, mammogram.turn, raw_inputs, tissue)

    def _frame(self, mammogram: Mammogram, spec: Preprocessing) -> TissueInput:
        if mask := mammogram.info.tissue_mask:
            mammogram = replace(mammogram, info=replace(mammogram.info, tissue_mask=str(self.folder / mask)))
        return frame_tissue(mammogram, spec)

    def _prepared(self, source: Source) -> tuple[Mammogram, _Inputs, _Inputs]:
        if not self.raw_specs:
            return *read_and_prepare(source, self.specs), {}
        twin = info_of(source).raw_twin or source
        with blaming(info_of(twin).path, info_of(source).path):
            raw, raw_inputs = read_and_prepare(twin, self.raw_specs, convert_raw=False)
        mammogram, inputs = read_and_prepare(source, self.specs) if self.specs else (as_processed(raw), {})
        return mammogram, inputs, raw_inputs


def read_and_prepare(
    source: Source, specs: Sequence[Preprocessing], *, convert_raw: bool = True
) -> tuple[Mammogram, _Inputs]:
    """Decode at a low resolution, and again at a higher one when the breast turns out to be small in its frame."""
    from ..io.read import read_mammogram

    def at(rows: int) -> tuple[Mammogram, _Inputs]:
        mammogram = read_mammogram(source, rows)
        mammogram = as_processed(mammogram) if convert_raw else mammogram
        return mammogram, {spec: prepare(mammogram, spec) for spec in specs}

    mammogram, inputs = at(max(map(rows_to_decode, specs)))
    sampling = min(_sampling(mammogram, prepared) for prepared in inputs.values())
    if sampling < _LEAST_SAMPLING and mammogram.turn.sides(mammogram.pixels.shape) != mammogram.info.shape:
        return at(ceil(len(mammogram.pixels) * _LEAST_SAMPLING / sampling))
    return mammogram, inputs


def _sampling(mammogram: Mammogram, prepared: NetworkInput) -> float:
    if prepared.placement is None:
        return np.inf
    left, top, right, bottom = prepared.placement.box
    crop = np.multiply((bottom - top, right - left), mammogram.pixels.shape)
    crop = crop[::-1] if prepared.placement.transposed else crop
    return float(min(crop / prepared.array.shape[1:]))


def _picture(mammogram: Mammogram) -> np.ndarray:
    from ..preprocessing.preview import picture_of

    return picture_of(mammogram)
