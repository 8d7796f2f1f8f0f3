"""Packages that an installation may lack, and the one sentence that says how to get them."""

import sys
from importlib.util import find_spec

from .errors import MammoDensityError

_TARGETS = {"torch": ".[train]", "monai": ".[train]", "distributed": ".[dask]", "openpyxl": "."}
_NAMES = {"monai": "MONAI", "distributed": "Dask"}


class MissingExtraError(MammoDensityError, ImportError):
    """An ``ImportError`` too, since ``import MammoDensityLib.monai`` raises it."""


def require(module: str, purpose: str) -> None:
    """Call it before importing ``module``. It does not import it, which for torch takes seconds."""
    if not (sys.modules.get(module) or find_spec(module)):
        raise MissingExtraError(
            f"{purpose} needs {_NAMES.get(module, module)}: to install it, run "
            f'pip install "{_TARGETS[module]}" in your clone of MammoDensity.'
        )
