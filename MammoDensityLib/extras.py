"""Packages that an installation may lack, and the one sentence that says how to get them."""

import sys
from importlib.util import find_spec

from .errors import MammoDensityError

_PACKAGES = {  # By module: the package's name, and what pip needs to install it.
    "torch": ("torch", ".[train]"),
    "monai": ("MONAI", ".[train]"),
    "sklearn": ("scikit-learn", ".[train]"),
    "distributed": ("Dask", ".[dask]"),
    "pynetdicom": ("pynetdicom", ".[pacs]"),
    "openpyxl": ("openpyxl", "."),
}


class MissingExtraError(MammoDensityError, ImportError):
    """An ``ImportError`` too, since ``import MammoDensityLib.monai`` raises it."""


def require(module: str, purpose: str) -> None:
    """Call it before importing ``module``. It does not import it, which for torch takes seconds."""
    if not (sys.modules.get(module) or find_spec(module)):
        name, target = _PACKAGES[module]
        raise MissingExtraError(
            f'{purpose} needs {name}. On the command line, run pip install "{target}" in your clone of MammoDensity.'
        )
