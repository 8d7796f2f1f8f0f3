"""Files that wait in the store. One counts only once a row names it, and is then on the disk for sure."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4


class Spool:
    """The names are ours and random, so nothing that a sender says becomes a path."""

    def __init__(self, folder: Path, named: Iterable[str]) -> None:
        """Deletes what a kill left: the files that are not ``named``."""
        self.folder, kept = folder, {*named}
        folder.mkdir(0o700, exist_ok=True)
        self.delete(
            path.name for path in folder.iterdir() if re.fullmatch(r"\w{32}\.dcm", path.name) and path.name not in kept
        )

    def write(self, *parts: bytes | memoryview) -> str:
        path = self.folder / f"{uuid4().hex}.dcm"
        try:
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            if os.name != "nt":  # There, a folder cannot be opened, and needs no flushing.
                folder = os.open(self.folder, os.O_RDONLY)
                try:
                    os.fsync(folder)
                finally:
                    os.close(folder)
        except OSError:
            self.delete([path.name])
            raise
        return path.name

    def delete(self, names: Iterable[str]) -> None:
        for name in names:
            (self.folder / name).unlink(missing_ok=True)
