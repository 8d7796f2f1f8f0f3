"""Recipes: TOML files that hold every choice of a run. Each key is declared once, with the rule for its value."""

import difflib
import math
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_args

from MammoDensityLib.categories import CATEGORIES
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.storage.documents import to_plain

RECIPES = Path(__file__).parent / "recipes"
SMALLEST_SIDE = 32
MAY_CHANGE = "A resumed run may change this key."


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
PRECISION = one_of("auto", "fp32", "fp16", "bf16")
HELD_OUT_SHARE = number("a number above 0 and under 0.5", lambda value: 0 < value < 0.5)
CLASS_SHARES = list_of(len(CATEGORIES), POSITIVE)
PERCENTAGES = list_of(len(CATEGORIES), number("a percentage from 1 to 100", lambda value: 1 <= value <= 100))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The keys that every fit has. With ``multi_process``, the fit can run under torchrun."""

    name: Annotated[str, TEXT, MAY_CHANGE]
    fit: Annotated[str, TEXT] = "gradient"
    licence: Annotated[str | None, TEXT, MAY_CHANGE] = None

    multi_process: ClassVar[bool] = False

    @classmethod
    def checked(cls, keys: Mapping[str, Any]) -> Self:
        """Check every key, and name all that are wrong at once."""
        rules = {field.name: get_args(field.type)[1] for field in fields(cls)}
        needed = (field.name for field in fields(cls) if field.default is MISSING)
        problems = [f"{name} is missing" for name in needed if name not in keys]
        for key, value in keys.items():
            if key not in rules:
                close = difflib.get_close_matches(key, rules, n=1)
                hint = f"did you mean {close[0]}?" if close else f"the keys are base, {', '.join(rules)}"
                problems.append(f"unknown key {key!r}; {hint}")
            elif not rules[key].holds(value):
                problems.append(f"{key} must be {rules[key].expected}; found {value!r}")
        if problems := [*problems, *cls.conflicts(keys)]:
            raise MammoDensityError("\n  ".join([f"The recipe {keys.get('name')} cannot be used:", *problems]))
        values: dict[str, Any] = {key: tuple(own) if isinstance(own, list) else own for key, own in keys.items()}
        return cls(**values)

    @staticmethod
    def conflicts(keys: Mapping[str, Any]) -> Iterator[str]:
        """Keys that are each valid, and cannot go together."""
        return iter(())

    def fixed_settings(self) -> dict[str, Any]:
        """The keys that a resumed run may not change, as JSON gives them back."""
        fixed = (field.name for field in fields(self) if MAY_CHANGE not in get_args(field.type))
        return {name: to_plain(getattr(self, name)) for name in fixed}


@dataclass(frozen=True, kw_only=True)
class EpochRecipe(Recipe):
    """The keys of every fit that runs the epoch loop."""

    epochs: Annotated[int, whole(1), MAY_CHANGE]
    batch_size: Annotated[int, whole(2)]
    learning_rate: Annotated[float, POSITIVE]
    seed: Annotated[int, whole(0, 2**32 - 1)] = 0


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def read_recipe(name_or_file: str) -> dict[str, Any]:
    """The keys of a recipe, laid over those of the named recipe that it gives as its ``base``."""
    path = RECIPES / f"{name_or_file}.toml" if name_or_file in recipe_names() else Path(name_or_file)
    if not path.is_file():
        raise MammoDensityError(f"No recipe {name_or_file!r}: give a TOML file or one of {', '.join(recipe_names())}.")
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise MammoDensityError(f"Cannot read the recipe {path} as TOML: {error}") from error
    base = keys.pop("base", None)
    if base is not None and base not in recipe_names():
        raise MammoDensityError(f"The base of {path} must be one of {', '.join(recipe_names())}; found {base!r}.")
    return {**(read_recipe(base) if base else {}), "name": path.stem, **keys}
