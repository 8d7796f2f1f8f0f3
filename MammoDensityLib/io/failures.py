"""What the decoding libraries raise and warn of, as one reason for one file."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

from ..errors import UnusableImageError

_IGNORE = ("ignore", None, Warning, re.compile(r"pydicom\.|PIL\."), 0)


class NoImageError(UnusableImageError):
    """The file is sound and is something else, such as a report. No exam has lost a view by it."""


class UnknownFormatError(UnusableImageError):
    """The file is empty or of no known format: a stray, or an image that was overwritten."""


class OtherFileError(UnusableImageError):
    """The image is made of several files, and the one at ``path`` is at fault, for ``reason``."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"cannot be used without {PurePath(self.path).name}, which {self.reason}"


@contextmanager
def quietly() -> Iterator[None]:
    """Real headers break the standard in many harmless ways, and this package has its own limit on size.

    ``warnings.catch_warnings`` restores the whole list of filters, and so leaves some behind when threads overlap.
    """
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE)
    try:
        yield
    finally:
        if _IGNORE in filters:
            filters.remove(_IGNORE)


@contextmanager
def as_reason() -> Iterator[None]:
    """Turn whatever a damaged file makes a library raise into that file's reason."""
    try:
        with quietly():
            yield
    except UnusableImageError:
        raise
    except FileNotFoundError as error:
        raise UnusableImageError("does not exist") from error
    except MemoryError as error:
        raise UnusableImageError("cannot be decoded in the memory that is free") from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise UnusableImageError(f"cannot be read: {error.strerror}") from error
        cause = (str(error).strip() or type(error).__name__).splitlines()[-1].strip()
        # ITK's messages name memory addresses and its own source files, and seldom the fault.
        detail = "" if "ITK" in str(error) else f" ({cause[:200]})"
        raise UnusableImageError(f"is damaged, truncated or cannot be decoded{detail}") from error


@contextmanager
def blaming(part: object, image_path: str) -> Iterator[None]:
    """Name the file that is being read, where that is not the one by which its image goes."""
    if not isinstance(part, str) or part == image_path:
        yield
        return
    try:
        with as_reason():
            yield
    except UnusableImageError as error:
        raise OtherFileError(part, str(error)) from error
