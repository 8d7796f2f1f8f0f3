"""Finding out before long work, and not after it, that an output cannot be written."""

from pathlib import Path
from tempfile import TemporaryFile

from ..errors import MammoDensityError


def check_writable(path: Path) -> None:
    """Leaves nothing behind, not even the folders that ``path`` would need."""
    try:
        if path.exists():
            if not path.is_file():
                raise MammoDensityError(f"Cannot write {path}: expected a file name, found a folder or a device.")
            path.open("r+b").close()  # On Windows, this fails while Excel has the file open.
        TemporaryFile(dir=next(folder for folder in path.absolute().parents if folder.exists())).close()
    except OSError as error:
        raise MammoDensityError(f"Cannot write {path}: {error.strerror or error}") from error


def can_write(path: Path) -> bool:
    try:
        check_writable(path)
    except MammoDensityError:
        return False
    return True
