"""The keys of the recipes on DINOv2. recipes/default.toml and recipes/default-1.toml explain them."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from MammoDensityLib.models.tuned import BLOCKS
from MammoDensityLib.preprocessing.spec import Preprocessing
from MammoDensityLib.storage.rules import FLAG, NOT_NEGATIVE, TEXT, Rule, list_of, number, whole

from ...recipe import CLASS_SHARES, MAY_CHANGE, PERCENTAGES, PRECISION, SMALLEST_SIDE, EpochRecipe, Recipe

_LARGEST_SIDE = 1036  # Attention takes memory by the square of the patches.
_RISING = Rule("four rising percentages from 1 to 100", lambda own: PERCENTAGES.holds(own) and own == sorted({*own}))
_RIDGE = number("a number of at least 0.01", lambda value: value >= 0.01)


@dataclass(frozen=True, kw_only=True)
class Dinov2Recipe(Recipe):
    size: Annotated[tuple[int, int], list_of(2, whole(SMALLEST_SIDE, _LARGEST_SIDE))]
    class_shares: Annotated[tuple[float, ...], CLASS_SHARES, MAY_CHANGE]
    vas_medians: Annotated[tuple[float, ...], _RISING, MAY_CHANGE]
    version: Annotated[str, TEXT, MAY_CHANGE] = "1"

    network_terms: ClassVar[str]

    @property
    def architecture(self) -> str:
        raise NotImplementedError

    @property
    def preprocessing(self) -> str:
        raise NotImplementedError

    @property
    def spec(self) -> Preprocessing:
        return Preprocessing(self.preprocessing, *self.size)


@dataclass(frozen=True, kw_only=True)
class FrozenRecipe(Dinov2Recipe):
    folds: Annotated[int, whole(2, 100)]
    ridge: Annotated[float, _RIDGE]
    restyled: Annotated[float, NOT_NEGATIVE]
    exported: Annotated[float, NOT_NEGATIVE]

    architecture, preprocessing = "dinov2-pooled", "breast"
    network_terms = "The frozen network is DINOv2, under Apache-2.0."


@dataclass(frozen=True, kw_only=True)
class FinetuneRecipe(Dinov2Recipe, EpochRecipe):
    members: Annotated[int, whole(2, 20)]
    rank: Annotated[int, whole(1, 128)]
    tuned_blocks: Annotated[int, whole(1, BLOCKS)]
    patches: Annotated[int, whole(2, 10_000)]
    copies_agree: Annotated[float, NOT_NEGATIVE]
    views_agree: Annotated[float, NOT_NEGATIVE]
    twins: Annotated[float, number("a share from 0 to 1", lambda value: 0 <= value <= 1)] = 0
    unmarked: Annotated[bool, FLAG] = False
    int8: Annotated[bool, FLAG] = False
    start: Annotated[str | None, TEXT] = None
    brake: Annotated[float, NOT_NEGATIVE] = 100
    micro_batch: Annotated[int | None, whole(2), MAY_CHANGE] = None
    precision: Annotated[str, PRECISION, MAY_CHANGE] = "auto"

    network_terms = "The network is DINOv2, under Apache-2.0, with fine-tuned adapters."

    @property
    def architecture(self) -> str:
        return "dinov2-int8" if self.int8 else "dinov2-tuned"

    @property
    def preprocessing(self) -> str:
        return "unmarked" if self.unmarked else "upright"
