"""Recipes: TOML files that hold every choice of a run."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from MammoDensityLib.categories import CATEGORIES
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.preprocessing.spec import Preprocessing
from MammoDensityLib.uncertainty.head_kinds import OUTPUT_COUNTS

from .recipe_rules import FLAG, NOT_NEGATIVE, POSITIVE, TEXT, checked, list_of, number, one_of, whole

RECIPES = Path(__file__).parent / "recipes"
PRECISIONS = ("auto", "fp32", "fp16", "bf16")
SMALLEST_SIDE, LARGEST_SIDE = 32, 4096
_FROZEN_KEYS = {"folds", "ridge", "restyled", "exported", "vas_medians", "film", "non_commercial", "credits"}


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
    licence: str | None = None
    fit: str = "gradient"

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
    if base == "default" and (keys.get("fit") == "frozen" or keys.keys() & _FROZEN_KEYS - read_recipe(base).keys()):
        base = "default-1"  # The file was written when that was the default.
    return {**(read_recipe(base) if base else {}), "name": path.stem, **keys}


def gradient_recipe(keys: Mapping[str, Any]) -> Recipe:
    """Check every key, and name all that are wrong at once."""
    conflicts = []
    if keys.get("pretrained") and keys.get("architecture") != "resnet18":
        conflicts.append("only resnet18 has published weights; set pretrained = false")
    if "class_shares" in keys and keys.get("head") != "categories":
        conflicts.append("class_shares needs the head categories")
    return checked(Recipe, keys, _RULES, conflicts)


_RULES = {
    "name": TEXT,
    "fit": one_of("gradient"),
    "architecture": one_of("preact-resnet34-gn", "resnet18"),
    "head": one_of(*OUTPUT_COUNTS),
    "preprocessing": one_of("matthews", "squires"),
    "size": list_of(2, whole(SMALLEST_SIDE, LARGEST_SIDE)),
    "learning_rate": POSITIVE,
    "batch_size": whole(2),
    "epochs": whole(1),
    "pretrained": FLAG,
    "weight_decay": NOT_NEGATIVE,
    "micro_batch": whole(2),
    "epoch_images": whole(2),
    "class_shares": list_of(len(CATEGORIES), POSITIVE),
    "gradient_checkpointing": FLAG,
    "precision": one_of(*PRECISIONS),
    "validation_share": number("a number above 0 and under 0.5", lambda value: 0 < value < 0.5),
    "calibration_share": number("a number from 0 to under 0.5", lambda value: 0 <= value < 0.5),
    "seed": whole(0, 2**32 - 1),
    "licence": TEXT,
}
