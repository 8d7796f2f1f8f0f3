"""The ways to adapt BI-RADS that a user can ask for. Imports no numerical library, so that --help is instant."""

import math

from ..errors import MammoDensityError

METHODS = ("auto", "vector", "matrix", "finetune")
DEFAULT_RIDGE = 10.0


def check_method(method: str, ridge: float) -> None:
    if method not in METHODS:
        raise MammoDensityError(f"The method must be one of {', '.join(METHODS)}; found {method!r}.")
    if not 0 <= ridge < math.inf:
        raise MammoDensityError(f"The ridge must be zero or a positive number; found {ridge}.")
