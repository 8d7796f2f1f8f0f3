"""Outputs appear whole or not at all, and what two programs append to one file does not overlap."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from ..errors import MammoDensityError

_LOCK_SECONDS = 60


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns the system's refusal into an error for the user."""
    try:
        yield
    except OSError as error:
        raise MammoDensityError(f"Cannot write {path}: {error.strerror or error}") from error


@contextmanager
def atomic_path(path: str | os.PathLike[str], workshop: Path | None = None) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` when the block succeeds. It lies beside it, or in ``workshop``."""
    target = Path(path)
    scratch = scratch_in(workshop or target.parent, target.suffix)
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def scratch_in(folder: Path, suffix: str = "") -> Path:
    """A new name. On Windows, ``tempfile`` would try names for a day in a folder that refuses new files."""
    return folder / f".{uuid4().hex}.partial{suffix}"


def append(path: Path, content: bytes, *, durable: bool = False) -> None:
    """With ``durable``, the content is on the disk when this returns.

    It takes a lock, because Windows and network drives append in two steps: they find the end, and then write there.
    """
    from filelock import FileLock  # In Slicer, it is installed with the first analysis.

    lock = path.with_name(f".{path.name}.lock")
    with writing(path), FileLock(lock, timeout=_LOCK_SECONDS):
        try:
            with path.open("ab") as file:
                file.write(content)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
        finally:
            if os.name != "nt":  # There, filelock removes it.
                lock.unlink(missing_ok=True)
