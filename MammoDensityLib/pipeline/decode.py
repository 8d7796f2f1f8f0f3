"""The first half of the pipeline, from a source to the networks' inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np

from ..errors import MammoDensityError, UnusableImageError
from ..io.mammogram import ImageInfo, Mammogram, Source, info_of
from ..preprocessing import prepare, rows_to_decode
from ..preprocessing.spec import NetworkInput, Preprocessing
from ..results import Skipped
from .process_pool import WorkerLostError, Workers

_LEAST_SAMPLING = 1.3  # Decoded pixels to one of the network's. A softer crop reads as denser than it is.


@dataclass(frozen=True, eq=False)
class Decoded:
    """``picture`` is there when a preview is wanted."""

    info: ImageInfo
    pixel_hash: str
    inputs: Mapping[Preprocessing, NetworkInput]
    warnings: tuple[str, ...]
    window: str
    picture: np.ndarray | None


@dataclass(frozen=True)
class Decoder:
    """Relative paths start at ``folder``, because a worker's current folder is not the user's."""

    specs: tuple[Preprocessing, ...]
    previews: bool
    folder: Path

    def decode_in(self, workers: Workers | None, source: Source) -> Decoded | Skipped:
        """Pixels that are in memory stay in this process: they need no decoder, and are large to send."""
        if workers is None or isinstance(source, Mammogram):
            return self.decode(source)
        try:
            return workers.call(partial(self.decode, source))
        except WorkerLostError as error:
            return Skipped(source.path, f"could not be decoded: the decoder {error}")

    def decode(self, source: Source) -> Decoded | Skipped:
        path = info_of(source).path
        located = source if isinstance(source, Mammogram) else replace(source, path=str(self.folder / path))
        try:
            mammogram, inputs = read_and_prepare(located, self.specs)
            picture = _picture(mammogram) if self.previews else None
        except UnusableImageError as error:
            return Skipped(path, str(error))
        except MammoDensityError:
            raise
        except Exception as error:  # Whatever one odd file provokes, it must not end a night's run.
            return Skipped(path, f"could not be prepared for the network ({error!r})")
        info = replace(mammogram.info, path=path)
        return Decoded(info, mammogram.pixel_hash, inputs, mammogram.warnings, mammogram.window, picture)


def read_and_prepare(
    source: Source, specs: Sequence[Preprocessing]
) -> tuple[Mammogram, dict[Preprocessing, NetworkInput]]:
    """Decode at a low resolution, and again at a higher one when the breast turns out to be small in its frame."""
    from ..io.read import read_mammogram

    mammogram = read_mammogram(source, max(map(rows_to_decode, specs)))
    inputs = {spec: prepare(mammogram, spec) for spec in specs}
    sampling = min(_sampling(mammogram, prepared) for prepared in inputs.values())
    if sampling < _LEAST_SAMPLING and mammogram.pixels.shape != mammogram.info.shape:
        mammogram = read_mammogram(source, ceil(len(mammogram.pixels) * _LEAST_SAMPLING / sampling))
        inputs = {spec: prepare(mammogram, spec) for spec in specs}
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
