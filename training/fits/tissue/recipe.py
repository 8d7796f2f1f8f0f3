"""The keys of a recipe with ``fit = "tissue"``. recipes/tissue.toml explains them."""

from dataclasses import dataclass
from typing import Annotated

from MammoDensityLib.preprocessing.spec import Preprocessing
from MammoDensityLib.storage.rules import FLAG, TEXT, Rule, list_of, number
from MammoDensityLib.tissue.field import UNMARKED

from ...recipe import HELD_OUT_SHARE, PERCENTAGES, EpochRecipe

_STRIDE = 32  # The network halves its input five times.
_SIDES = range(2 * _STRIDE, 1025, _STRIDE)
_SIDE = Rule(
    f"a multiple of {_STRIDE} from {_SIDES[0]} to {_SIDES[-1]}", lambda value: type(value) is int and value in _SIDES
)


@dataclass(frozen=True, kw_only=True)
class TissueRecipe(EpochRecipe):
    size: Annotated[tuple[int, int], list_of(2, _SIDE)]
    validation_share: Annotated[float, HELD_OUT_SHARE]
    density_model: Annotated[str, TEXT]
    vas_medians: Annotated[tuple[float, ...], PERCENTAGES]
    refine_released: Annotated[bool, FLAG]
    composites: Annotated[float, number("a share from 0 to 0.75", lambda value: 0 <= value <= 0.75)] = 0
    start: Annotated[str | None, TEXT] = None

    @property
    def spec(self) -> Preprocessing:
        return Preprocessing(UNMARKED, *self.size)
