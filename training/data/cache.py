"""Preprocessed images on disk, so that memory stays flat and only the first epoch of the first run decodes."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

import MammoDensityLib
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import ImageInfo, Labels
from MammoDensityLib.pipeline.decode import Decoder
from MammoDensityLib.pipeline.local import ahead
from MammoDensityLib.pipeline.process_pool import Workers
from MammoDensityLib.preprocessing.spec import Preprocessing
from MammoDensityLib.results import Skipped
from MammoDensityLib.storage.atomic import atomic_path
from MammoDensityLib.storage.digests import digest

LIBRARY = Path(MammoDensityLib.__file__).parent
_UNREADABLE = (OSError, SafetensorError, KeyError, TypeError, ValueError)
"""From an entry that is absent, cut short by a power failure, or another program's file."""

_MAKERS = (LIBRARY / "io", LIBRARY / "preprocessing", LIBRARY / "pipeline" / "decode.py", Path(__file__))
_PACKAGES = ("numpy", "scipy", "pillow", "pydicom", "SimpleITK", "imagecodecs", "pyjpegls")


@dataclass(frozen=True)
class Cached:
    """``name`` is the entry's place in the cache. ``unfamiliar``: preprocessing found it no ordinary mammogram."""

    name: str
    pixel_hash: str
    unfamiliar: bool


@cache
def code_key(*places: Path) -> str:
    """Stands for the code in these files and folders, and for the packages that it decodes and computes with."""
    files = [file for place in places for file in (sorted(place.rglob("*.py")) if place.is_dir() else [place])]
    return digest([file.read_text(encoding="utf-8") for file in files], [*map(version, _PACKAGES)])


def file_key(info: ImageInfo, *settings: object) -> str:
    """Changes with the file, its metadata, the code that prepares it, and ``settings``; not with labels or names.

    Size and time stand for the content, since hashing an archive at every start would take hours.
    """
    path = Path(info.path).resolve()
    status = path.stat()
    metadata = replace(info, path=str(path), patient_id=None, exam_id=None, labels=Labels(), columns={})
    return digest(code_key(*_MAKERS), repr((metadata, status.st_size, status.st_mtime_ns, settings)))


def reads_raw(spec: Preprocessing) -> bool:
    """Any other preprocessing gets a raw image converted, and prefers its processed twin."""
    return spec.name == "squires"


def fill_cache(
    folder: Path, infos: Sequence[ImageInfo], spec: Preprocessing, workers: int, progress: Callable[[int, int], None]
) -> list[Cached | Skipped]:
    """Decode what the cache lacks, in ``workers`` processes or, with none, in this one."""
    decoder = Decoder((), False, Path.cwd(), (spec,)) if reads_raw(spec) else Decoder((spec,), False, Path.cwd())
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
    except _UNREADABLE as error:
        raise MammoDensityError(f"The cache lost {file} during the run ({error}). The next run restores it.") from error


def read_entry(file: Path) -> dict[str, np.ndarray]:
    """Empty if the entry is absent or unreadable."""
    try:
        return load(file.read_bytes())
    except _UNREADABLE:
        return {}


def write_entry(file: Path, arrays: Mapping[str, np.ndarray], metadata: dict[str, str] | None = None) -> None:
    with atomic_path(file) as scratch:
        scratch.write_bytes(save({name: np.array(array, order="C") for name, array in arrays.items()}, metadata))


def cached(file: Path, compute: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    if not (arrays := read_entry(file)):
        write_entry(file, arrays := compute())
    return arrays


def _entry(folder: Path, info: ImageInfo, decoder: Decoder, processes: Workers | None) -> Cached | Skipped:
    (spec,) = decoder.specs or decoder.raw_specs
    try:
        key = file_key(info, spec)
    except OSError as error:
        return Skipped(info.path, f"cannot be read: {error.strerror}")
    name = f"{key[:2]}/{key}.safetensors"
    with suppress(*_UNREADABLE), safe_open(folder / name, "np") as file:
        metadata = file.metadata()
        return Cached(name, metadata["pixel_hash"], metadata["unfamiliar"] == "True")
    decoded = decoder.decode_in(processes, info)
    if isinstance(decoded, Skipped):
        return decoded
    prepared = (decoded.raw_inputs or decoded.inputs)[spec]
    unfamiliar = bool(prepared.ood_reasons)
    # Half precision keeps 2,048 grey levels or more, in half the space.
    arrays = {"array": prepared.array.astype(np.float16)}
    write_entry(folder / name, arrays, {"pixel_hash": decoded.pixel_hash, "unfamiliar": str(unfamiliar)})
    return Cached(name, decoded.pixel_hash, unfamiliar)
