"""What a key of a document may hold. A dataclass declares it as ``epochs: Annotated[int, whole(1)]``."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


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
