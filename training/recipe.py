"""Recipes: TOML files that hold every choice of a run."""

import difflib
import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any

from MammoDensityLib.categories import CATEGORIES
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.bundle import OUTPUT_COUNTS
from MammoDensityLib.preprocessing.spec import Preprocessing

RECIPES = Path(__file__).parent / "recipes"
PRECISIONS = ("auto", "fp32", "fp16", "bf16")
SMALLEST_SIDE, LARGEST_SIDE = 32, 4096


@dataclass(frozen=True)
class Recipe:
    """A recipe that trains a network by gradient. docs/training.md explains each key."""

    name: str
    architecture: str
    head: str
    preprocessing: str
    size: tuple[int, int]
    learning_rate: float
    batch_size: int
    epochs: int
    pretrained: bool = False
    weight_decay: float = 0.0
    micro_batch: int = 32
    epoch_images: int | None = None
    class_shares: tuple[float, ...] | None = None
    gradient_checkpointing: bool = False
    precision: str = "auto"
    validation_share: float = 0.1
    calibration_share: float = 0.15
    seed: int = 0
    licence: str = "Not stated. The terms of its training data apply."

    @property
    def head_name(self) -> str:
        return "birads" if self.head == "categories" else "vas"

    @property
    def label(self) -> str:
        """The manifest's column that the head is fitted to."""
        return "density" if self.head == "categories" else "vas"

    @property
    def spec(self) -> Preprocessing:
        return Preprocessing(self.preprocessing, *self.size)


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


def gradient_recipe(keys: Mapping[str, Any]) -> Recipe:
    """Check every key, and name all that are wrong at once."""
    required = [field.name for field in fields(Recipe) if field.default is MISSING]
    problems = [f"{key} is missing" for key in required if key not in keys]
    for key, value in keys.items():
        if key not in _RULES:
            close = difflib.get_close_matches(key, _RULES, n=1)
            hint = f"did you mean {close[0]}?" if close else f"the keys are base, {', '.join(_RULES)}"
            problems.append(f"unknown key {key!r}; {hint}")
        elif not _RULES[key].holds(value):
            problems.append(f"{key} must be {_RULES[key].expected}; found {value!r}")
    if keys.get("pretrained") and keys.get("architecture") != "resnet18":
        problems.append("only resnet18 has published weights; set pretrained = false")
    if "class_shares" in keys and keys.get("head") != "categories":
        problems.append("class_shares needs the head categories")
    if problems:
        raise MammoDensityError("\n  ".join([f"The recipe {keys.get('name')} cannot be used:", *problems]))
    frozen: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in keys.items()}
    return Recipe(**frozen)


@dataclass(frozen=True)
class _Rule:
    expected: str
    holds: Callable[[Any], bool]


def _one_of(*choices: str) -> _Rule:
    return _Rule(f"one of {', '.join(choices)}", lambda value: value in choices)


def _whole(least: int, most: int = 10**9) -> _Rule:
    return _Rule(
        f"a whole number from {least} to {most:,}", lambda value: type(value) is int and least <= value <= most
    )


def _number(expected: str, holds: Callable[[float], bool]) -> _Rule:
    return _Rule(expected, lambda value: type(value) in (int, float) and math.isfinite(value) and holds(value))


def _list_of(count: int, each: _Rule) -> _Rule:
    return _Rule(
        f"{count} values, each {each.expected}",
        lambda value: isinstance(value, list | tuple) and len(value) == count and all(map(each.holds, value)),
    )


_TEXT = _Rule("text", lambda value: isinstance(value, str) and bool(value.strip()))
_FLAG = _Rule("true or false", lambda value: isinstance(value, bool))
_POSITIVE = _number("a number above 0", lambda value: value > 0)

_RULES = {
    "name": _TEXT,
    "architecture": _one_of("preact-resnet34-gn", "resnet18"),
    "head": _one_of(*OUTPUT_COUNTS),
    "preprocessing": _one_of("matthews", "squires"),
    "size": _list_of(2, _whole(SMALLEST_SIDE, LARGEST_SIDE)),
    "learning_rate": _POSITIVE,
    "batch_size": _whole(2),
    "epochs": _whole(1),
    "pretrained": _FLAG,
    "weight_decay": _number("a number of at least 0", lambda value: value >= 0),
    "micro_batch": _whole(2),
    "epoch_images": _whole(2),
    "class_shares": _list_of(len(CATEGORIES), _POSITIVE),
    "gradient_checkpointing": _FLAG,
    "precision": _one_of(*PRECISIONS),
    "validation_share": _number("a number above 0 and under 0.5", lambda value: 0 < value < 0.5),
    "calibration_share": _number("a number from 0 to under 0.5", lambda value: 0 <= value < 0.5),
    "seed": _whole(0, 2**32 - 1),
    "licence": _TEXT,
}
