"""The keys of a recipe with ``fit = "frozen"``. recipes/default-1.toml explains them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from MammoDensityLib.preprocessing.spec import Preprocessing

from ..links import SHARED_RULES
from ..recipe_rules import NOT_NEGATIVE, TEXT, Rule, checked, number, one_of, whole


@dataclass(frozen=True)
class FrozenRecipe:
    """``film``, ``non_commercial`` and ``credits`` name tables' folders, and add to what is known of their images."""

    name: str
    fit: str
    size: tuple[int, int]
    folds: int
    ridge: float
    restyled: float
    exported: float
    class_shares: tuple[float, ...]
    vas_medians: tuple[float, ...]
    film: tuple[str, ...] = ()
    non_commercial: tuple[str, ...] = ()
    credits: Mapping[str, str] = field(default_factory=dict)
    version: str = "1"
    licence: str | None = None

    @property
    def spec(self) -> Preprocessing:
        return Preprocessing("breast", *self.size)


def frozen_recipe(keys: Mapping[str, Any]) -> FrozenRecipe:
    return checked(FrozenRecipe, keys, _RULES)


_NAMES = Rule("a list of folders' names", lambda value: isinstance(value, list) and all(map(TEXT.holds, value)))
_RULES = {
    **SHARED_RULES,
    **dict.fromkeys(("name", "version", "licence"), TEXT),
    **dict.fromkeys(("restyled", "exported"), NOT_NEGATIVE),
    **dict.fromkeys(("film", "non_commercial"), _NAMES),
    "fit": one_of("frozen"),
    "folds": whole(2, 100),
    "ridge": number("a number of at least 0.01", lambda value: value >= 0.01),
    "credits": Rule("a table of texts", lambda value: isinstance(value, dict) and all(map(TEXT.holds, value.values()))),
}
