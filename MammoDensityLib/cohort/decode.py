"""The first half of the pipeline, from a source to the networks' inputs. It needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import MammoDensityError, UnusableImageError
from ..io.mammogram import ImageInfo, Mammogram, Source, info_of
from ..preprocessing import prepare, rows_to_decode
from ..preprocessing.spec import NetworkInput, Preprocessing
from ..results import Skipped
from .workers import WorkerLostError, Workers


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
            return Skipped(source.path, f"The decoder {error} on this file, which is probably damaged.")

    def decode(self, source: Source) -> Decoded | Skipped:
        from ..io.read import read_mammogram

        path = info_of(source).path
        located = source if isinstance(source, Mammogram) else replace(source, path=str(self.folder / path))
        try:
            mammogram = read_mammogram(located, min_rows=max(map(rows_to_decode, self.specs)))
            inputs = {spec: prepare(mammogram, spec) for spec in self.specs}
            picture = _picture(mammogram) if self.previews else None
        except UnusableImageError as error:
            return Skipped(path, str(error))
        except MammoDensityError:
            raise
        except Exception as error:  # Whatever one odd file provokes, it must not end a night's run.
            return Skipped(path, f"The image could not be prepared ({error!r}).")
        info = replace(mammogram.info, path=path)
        return Decoded(info, mammogram.pixel_hash, inputs, mammogram.warnings, mammogram.window, picture)


def _picture(mammogram: Mammogram) -> np.ndarray:
    from ..preprocessing.preview import picture_of

    return picture_of(mammogram)
