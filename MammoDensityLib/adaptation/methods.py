"""What a user can ask of a fit: a method, or a mix. Imports no numerical library, so that --help is instant."""

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from unicodedata import normalize

from ..categories import CATEGORIES
from ..errors import MammoDensityError

METHODS = ("auto", "vector", "matrix", "finetune")
DEFAULT_RIDGE = 10.0
_ROUNDING = 0.021  # Four percentages, each rounded, can add up to 98 or 102.


def check_method(method: str, ridge: float) -> None:
    if method not in METHODS:
        raise MammoDensityError(f"The method must be one of {', '.join(METHODS)}; found {method!r}.")
    if not (isinstance(ridge, Real) and 0 <= float(ridge) < math.inf):
        raise MammoDensityError(f"The ridge must be zero or a positive number; found {ridge!r}.")


def check_options(method: str, ridge: float, *, warm_start: bool, with_mix: bool) -> None:
    check_method(method, ridge)
    if warm_start and method != "finetune":
        raise MammoDensityError("--warm-start goes with --method finetune.")
    if with_mix and method != "auto":
        raise MammoDensityError(f"--method {method} fits labels, and --mix needs none. Give one or the other.")


def parse_mix(mix: str | Iterable[float] | Mapping[str, float]) -> tuple[float, ...]:
    """The shares of a, b, c and d, summing to 1, from percentages or fractions.

    Text may be ``10/40/40/10``, ``10, 40, 40, 10``, ``9,5% / 40,5% / 40% / 10%`` or ``a=10 b=40 c=40 d=10``.
    """
    try:
        if isinstance(mix, str):
            numbers = _typed_numbers(normalize("NFKC", mix).strip().strip("()[]").lower())
        elif isinstance(mix, Mapping):
            numbers = _in_order([(str(name).lower(), float(number)) for name, number in mix.items()])
        else:
            numbers = [*map(float, mix)]
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) != len(CATEGORIES) or not all(0 <= number < math.inf for number in numbers):
        raise MammoDensityError(
            f"The mix must be your site's four percentages of a, b, c and d, such as 10/40/40/10; found {mix!r}."
        )
    total = sum(numbers)
    if not any(abs(total / whole - 1) <= _ROUNDING for whole in (1, 100)):
        raise MammoDensityError(f"The four percentages of the mix must add up to 100; {mix!r} adds up to {total:g}.")
    if max(numbers) == total:
        raise MammoDensityError(f"The mix {mix!r} has a single category, which places no threshold.")
    return tuple(number / total for number in numbers)


def _typed_numbers(text: str) -> list[float]:
    """A comma is a decimal mark only where something else separates four numbers."""
    for number in (r"\d+(?:[.,]\d+)?|\.\d+", r"\d+(?:\.\d+)?|\.\d+"):
        share = rf"(?:([a-d])\s*[=:]?\s*)?({number})\s*%?"
        separator = r"(?:\s*[/:;|]\s*|[\u2013-]|\s+[\u2013-]\s+|\s*,\s+|\s+)" if "," in number else r"\s*,\s*"
        if match := re.fullmatch(separator.join([share] * len(CATEGORIES)), text):
            names, numbers = match.groups()[::2], [float(part.replace(",", ".")) for part in match.groups()[1::2]]
            return _in_order([*zip(names, numbers, strict=True)]) if any(names) else numbers
    return []


def _in_order(named: list[tuple[str, float]]) -> list[float]:
    return [number for _, number in sorted(named)] if sorted(name for name, _ in named) == [*CATEGORIES] else []
