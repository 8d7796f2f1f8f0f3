"""The keys of a recipe for the tissue network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from MammoDensityLib.categories import CATEGORIES

from ..recipe_rules import FLAG, POSITIVE, TEXT, Rule, checked, list_of, number, one_of, whole

_STRIDE = 32  # The network halves its input five times.
_SIDES = range(2 * _STRIDE, 1025, _STRIDE)


@dataclass(frozen=True)
class TissueRecipe:
    """recipes/tissue.toml explains each key."""

    name: str
    fit: str
    size: tuple[int, int]
    epochs: int
    batch_size: int
    learning_rate: float
    validation_share: float
    density_model: str
    vas_medians: tuple[float, ...]
    refine_released: bool
    seed: int = 0
    licence: str | None = None


def tissue_recipe(keys: Mapping[str, Any]) -> TissueRecipe:
    return checked(TissueRecipe, keys, _RULES)


_SIDE = Rule(
    f"a multiple of {_STRIDE} from {_SIDES[0]} to {_SIDES[-1]}", lambda value: type(value) is int and value in _SIDES
)
_RULES = {
    "name": TEXT,
    "fit": one_of("tissue"),
    "size": list_of(2, _SIDE),
    "epochs": whole(1),
    "batch_size": whole(2),
    "learning_rate": POSITIVE,
    "validation_share": number("a number above 0 and under 0.5", lambda value: 0 < value < 0.5),
    "density_model": TEXT,
    "vas_medians": list_of(len(CATEGORIES), number("a percentage from 1 to 100", lambda value: 1 <= value <= 100)),
    "refine_released": FLAG,
    "seed": whole(0, 2**32 - 1),
    "licence": TEXT,
}
