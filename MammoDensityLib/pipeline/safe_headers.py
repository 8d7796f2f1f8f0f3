"""Reading a header without risking the run."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import UnusableImageError
from ..io.files import format_of
from ..io.mammogram import ImageInfo
from ..io.read import read_info
from .process_pool import WorkerLostError, Workers

_PARSED_IN_PYTHON = ("dicom", "picture")


def read_info_safely(path: str) -> ImageInfo:
    """ITK parses NRRD, NIfTI and MHA headers in C++, and some damaged ones crash it, so a worker reads those."""
    risky = False
    with suppress(OSError, ValueError):  # read_info words the reason.
        risky = format_of(path) not in _PARSED_IN_PYTHON
    if not risky:
        return read_info(path)
    try:
        with closing(Workers()) as workers:
            return replace(workers.call(partial(read_info, Path(path).absolute())), path=path)
    except WorkerLostError as error:
        raise UnusableImageError(f"could not be decoded: the decoder {error}") from error
