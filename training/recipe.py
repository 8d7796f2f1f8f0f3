"""Recipes: TOML files that hold every choice of a run. Each key is declared once, with the rule for its value."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_args

from MammoDensityLib.categories import CATEGORIES
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.storage.documents import InvalidKeysError, build, to_plain
from MammoDensityLib.storage.rules import POSITIVE, TEXT, list_of, number, one_of, whole

RECIPES = Path(__file__).parent / "recipes"
SMALLEST_SIDE = 32
MAY_CHANGE = "A resumed run may change this key."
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
        try:
            return build(cls, keys, strict=True)
        except InvalidKeysError as error:
            lines = [f"The recipe {keys.get('name')} cannot be used:", *error.args]
            raise MammoDensityError("\n  ".join(lines)) from None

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
