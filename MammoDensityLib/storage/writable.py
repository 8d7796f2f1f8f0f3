"""Finding out before long work, and not after it, that an output cannot be written."""

from pathlib import Path

from ..errors import MammoDensityError
from .atomic import scratch_in, writing


def check_writable(path: Path) -> None:
    """Leaves nothing behind, not even the folders that ``path`` would need."""
    with writing(path):
        if path.exists():
            if not path.is_file():
                raise MammoDensityError(f"Cannot write {path}: expected a file name, found a folder or a device.")
            path.open("r+b").close()  # On Windows, this fails while Excel has the file open.
        probe_folder(next(folder for folder in path.absolute().parents if folder.exists()))


def probe_folder(folder: Path) -> None:
    """Raises ``OSError`` unless a file can be made in it."""
    probe = scratch_in(folder)
    probe.touch(exist_ok=False)
    probe.unlink()


def can_write(path: Path) -> bool:
    try:
        check_writable(path)
    except MammoDensityError:
        return False
    return True
