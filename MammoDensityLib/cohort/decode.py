"""The first half of the pipeline, from a source to the networks' inputs. It needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import UnusableImageError
from ..io.mammogram import ImageInfo, Source, info_of
from ..preprocessing.spec import NetworkInput, Preprocessing
from ..results import Skipped


@dataclass(frozen=True, eq=False)
class Decoded:
    """``picture`` is there when a preview is wanted."""

    info: ImageInfo
    pixel_hash: str
    inputs: Mapping[Preprocessing, NetworkInput]
    warnings: tuple[str, ...]
    window: str
    picture: np.ndarray | None


def decode(source: Source, specs: tuple[Preprocessing, ...], previews: bool) -> Decoded | Skipped:
    from ..io.read import read_mammogram
    from ..preprocessing import prepare, rows_to_decode
    from ..preprocessing.preview import picture_of

    try:
        mammogram = read_mammogram(source, min_rows=max(map(rows_to_decode, specs)))
        inputs = {spec: prepare(mammogram, spec) for spec in specs}
    except UnusableImageError as error:
        return Skipped(info_of(source).path, str(error))
    picture = picture_of(mammogram) if previews else None
    return Decoded(mammogram.info, mammogram.pixel_hash, inputs, mammogram.warnings, mammogram.window, picture)
