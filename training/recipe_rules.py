"""Checking a recipe's keys, so that one message names all that are wrong."""

import difflib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any

from MammoDensityLib.errors import MammoDensityError


@dataclass(frozen=True)
class Rule:
    expected: str
    holds: Callable[[Any], bool]


def one_of(*choices: str) -> Rule:
    return Rule(f"one of {', '.join(choices)}", lambda value: value in choices)


def whole(least: int, most: int = 10**9) -> Rule:
    return Rule(f"a whole number from {least} to {most:,}", lambda value: type(value) is int and least <= value <= most)


def number(expected: str, holds: Callable[[float], bool]) -> Rule:
    return Rule(expected, lambda value: type(value) in (int, float) and math.isfinite(value) and holds(value))


def list_of(count: int, each: Rule) -> Rule:
    return Rule(
        f"{count} values, each {each.expected}",
        lambda value: isinstance(value, list | tuple) and len(value) == count and all(map(each.holds, value)),
    )


TEXT = Rule("text", lambda value: isinstance(value, str) and bool(value.strip()))
FLAG = Rule("true or false", lambda value: isinstance(value, bool))
POSITIVE = number("a number above 0", lambda value: value > 0)
NOT_NEGATIVE = number("a number of at least 0", lambda value: value >= 0)


def checked(kind: Any, keys: Mapping[str, Any], rules: Mapping[str, Rule], conflicts: Sequence[str] = ()) -> Any:
    """The dataclass ``kind``, built from ``keys``."""
    needed = (field.name for field in fields(kind) if field.default is field.default_factory is MISSING)
    problems = [f"{name} is missing" for name in needed if name not in keys]
    for key, value in keys.items():
        if key not in rules:
            close = difflib.get_close_matches(key, rules, n=1)
            hint = f"did you mean {close[0]}?" if close else f"the keys are base, {', '.join(rules)}"
            problems.append(f"unknown key {key!r}; {hint}")
        elif not rules[key].holds(value):
            problems.append(f"{key} must be {rules[key].expected}; found {value!r}")
    if problems or conflicts:
        raise MammoDensityError("\n  ".join([f"The recipe {keys.get('name')} cannot be used:", *problems, *conflicts]))
    return kind(**{key: tuple(value) if isinstance(value, list) else value for key, value in keys.items()})
