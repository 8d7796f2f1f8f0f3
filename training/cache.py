"""Preprocessed images on disk, so that memory stays flat and only the first epoch of the first run decodes."""

import hashlib
import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.pipeline.decode import Decoder
from MammoDensityLib.pipeline.local import ahead
from MammoDensityLib.pipeline.process_pool import Workers
from MammoDensityLib.preprocessing.spec import Preprocessing
from MammoDensityLib.results import Skipped
from MammoDensityLib.storage.atomic import atomic_path
from MammoDensityLib.version import __version__

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Cached:
    """``name`` is the entry's place in the cache. ``doubts`` are those of its preprocessing."""

    name: str
    pixel_hash: str
    doubts: tuple[str, ...]


def file_key(info: ImageInfo, *settings: object) -> str:
    """Changes with the file, with the metadata that preprocessing reads, and with ``settings``; not with labels.

    Size and time stand for the content, since hashing an archive at every start would take hours.
    """
    path = Path(info.path).resolve()
    status = path.stat()
    file = (str(path), status.st_size, status.st_mtime_ns)
    metadata = (info.kind, info.laterality, info.view, info.spacing_mm)
    return hashlib.sha256(repr((_FORMAT_VERSION, __version__, file, metadata, settings)).encode()).hexdigest()


def fill_cache(
    folder: Path, infos: Sequence[ImageInfo], spec: Preprocessing, workers: int, progress: Callable[[int, int], None]
) -> list[Cached | Skipped]:
    """Decode what the cache lacks, in ``workers`` processes or, with none, in this one."""
    decoder = Decoder((spec,), False, Path.cwd())
    outcomes = []
    with ThreadPoolExecutor(workers or 1) as threads, closing(Workers()) as processes:
        jobs = (threads.submit(_entry, folder, info, decoder, processes if workers else None) for info in infos)
        for job in ahead(jobs, 4 * workers + 1):
            outcomes.append(job.result())
            progress(len(outcomes), len(infos))
    return outcomes


def read_array(file: Path) -> np.ndarray:
    try:
        return load(file.read_bytes())["array"]
    except (OSError, SafetensorError) as error:
        raise MammoDensityError(f"The cache lost {file} during the run ({error}). The next run restores it.") from error


def _entry(folder: Path, info: ImageInfo, decoder: Decoder, processes: Workers | None) -> Cached | Skipped:
    (spec,) = decoder.specs
    try:
        key = file_key(info, spec)
    except OSError as error:
        return Skipped(info.path, f"cannot be read: {error.strerror}")
    name = f"{key[:2]}/{key}.safetensors"
    try:
        with safe_open(folder / name, "np") as file:
            metadata = file.metadata()
    except (OSError, SafetensorError):  # Absent, or cut short by a power failure.
        decoded = decoder.decode_in(processes, info)
        if isinstance(decoded, Skipped):
            return decoded
        prepared = decoded.inputs[spec]
        metadata = {"pixel_hash": decoded.pixel_hash, "doubts": json.dumps(prepared.doubts)}
        # Half precision keeps 2,048 grey levels or more, in half the space.
        with atomic_path(folder / name) as scratch:
            scratch.write_bytes(save({"array": np.ascontiguousarray(prepared.array, dtype=np.float16)}, metadata))
    return Cached(name, metadata["pixel_hash"], tuple(json.loads(metadata["doubts"])))
