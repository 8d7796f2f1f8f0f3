"""What an output may replace. Never an image, a table of labels, or an input that is not an earlier output."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..errors import MammoDensityError, UnusableImageError
from ..io.files import format_of
from ..storage.writable import check_writable

_START_BYTES = 1 << 14
_OWN_START = re.compile(
    rb'\s*\Z|\{\s*"format_version"'
    rb"|\xef\xbb\xbf(path,reason\r|patient_id,exam_id,|[^\r]*,(mammodensity_)?model_version,)"
    rb"|<!DOCTYPE html>.*? MammoDensity</title>",
    re.S,
)
_LABELS = re.compile(rb'(?:\A(?:\xef\xbb\xbf)?|[,;\t\n])"?(density|vas(_\d+)?) *"?(?=[,;\t\r\n])', re.I)
_JOINED = "--csv-patients"  # The only output that repeats a user's own labels.


class Outputs:
    """The files that a workflow will write, by the names that a message gives them."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self._files = files
        self._existing = {identity: name for name, path in files.items() if (identity := _identity(path))}

    def check(self, inputs: Iterable[Path]) -> None:
        """Before any work. ``inputs`` are needed as they are, even those that an earlier run wrote."""
        for path in inputs:
            self.keep(path)
        for name, path in self._files.items():
            check_writable(path)
            if path.is_file() and (what := _precious(path, name)):
                raise MammoDensityError(f"{name} would overwrite {path}, which is {what}. Name a new file.")

    def keep(self, path: Path) -> None:
        if name := self._writer_of(path):
            raise MammoDensityError(f"{name} would overwrite the input {path}. Name a new file.")

    def replaces(self, path: Path) -> bool:
        """For a file that lies among the inputs: whether it is an earlier output that this run writes again."""
        name = self._writer_of(path)
        if name and not _OWN_START.match(_start(path)):
            self.keep(path)
        return bool(name)

    def _writer_of(self, path: Path) -> str | None:
        return self._existing.get(identity) if self._existing and (identity := _identity(path)) else None


def _precious(path: Path, name: str) -> str | None:
    """Catches ``--json *.dcm``, where the shell puts the first image in the place of the forgotten name."""
    start = _start(path)
    if b"\0" in start[:1024] and name != "the journal":  # A power cut can leave zeros in that.
        return "not a text file"
    with suppress(UnusableImageError):
        if not _OWN_START.match(start) and format_of(str(path)):
            return "an image"
    if _LABELS.search(start.partition(b"\n")[0] + b"\n" if _OWN_START.match(start) else start):
        return None if name == _JOINED and _OWN_START.match(start) else "a table of labels"
    return None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file: through a link, or in another letter case."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino or hash(path.resolve())  # Some network drives number no file.
