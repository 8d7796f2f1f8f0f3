"""Mammographic density with calibrated uncertainty. Research software, not a medical device.

The names in ``__all__`` are the public API; every sub-module is internal. They load on first use, so that
importing the package needs nothing that 3D Slicer lacks and the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .version import __version__ as __version__

if TYPE_CHECKING:
    from .api import Analyzer, adapt, analyze, evaluate, report
    from .cohort.study import StudyResult as Result
    from .errors import MammoDensityError
    from .io.mammogram import ImageInfo, Mammogram

__all__ = [
    "Analyzer",
    "ImageInfo",
    "MammoDensityError",
    "Mammogram",
    "Result",
    "adapt",
    "analyze",
    "evaluate",
    "report",
]

_HOMES = {
    "Analyzer": "api",
    "ImageInfo": "io.mammogram",
    "MammoDensityError": "errors",
    "Mammogram": "io.mammogram",
    "Result": "cohort.study",
    "adapt": "api",
    "analyze": "api",
    "evaluate": "api",
    "report": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), "StudyResult" if name == "Result" else name)
