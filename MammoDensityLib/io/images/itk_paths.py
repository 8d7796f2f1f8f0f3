"""Paths that SimpleITK can open. On Windows it fails on any letter outside ASCII, as in C:\\Users\\Müller."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...storage.atomic import scratch_in
from ..files import detached_pixels

_PIXEL_FILE = re.compile(rb"^(data ?file: *|ElementDataFile *= *)(?! |LOCAL\s)([^\r\n]+)", re.M | re.I)


@contextmanager
def ascii_folder() -> Iterator[Path]:
    """A private temporary folder. The user's own temporary files lie under her name, and the system's do not."""
    parent = Path(tempfile.gettempdir())
    if not str(parent).isascii():
        parent = Path(os.environ["SYSTEMROOT"], "Temp") if os.name == "nt" else Path("/tmp")
    folder = scratch_in(parent)
    folder.mkdir(0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def ascii_path(path: str) -> Iterator[str]:
    """The path itself, or else that of a copy. A link would need an administrator's rights on Windows."""
    file = Path(path).absolute()
    if str(file).isascii():
        yield path
        return
    with ascii_folder() as folder:

        def copied(source: Path) -> str:
            return str(shutil.copyfile(source, folder / re.sub(r"[^\w.]", "_", source.name, flags=re.A)))

        def with_copied_pixels(line: re.Match[bytes]) -> bytes:
            return line[1] + Path(copied(file.parent / os.fsdecode(line[2].strip()))).name.encode()

        copy = copied(file)
        if file.suffix.lower() in (".nhdr", ".mhd"):  # These name the file of their pixels.
            Path(copy).write_bytes(_PIXEL_FILE.sub(with_copied_pixels, file.read_bytes()))
        else:
            for pixels in detached_pixels(file):
                copied(pixels)
        yield copy
