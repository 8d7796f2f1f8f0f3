"""The keys of a recipe with ``fit = "finetune"``. recipes/default.toml explains them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from MammoDensityLib.models.tuned import BLOCKS
from MammoDensityLib.preprocessing.spec import Preprocessing

from ..links import SHARED_RULES
from ..recipe import PRECISIONS
from ..recipe_rules import NOT_NEGATIVE, POSITIVE, TEXT, checked, one_of, whole


@dataclass(frozen=True)
class FinetuneRecipe:
    name: str
    fit: str
    size: tuple[int, int]
    members: int
    epochs: int
    batch_size: int
    learning_rate: float
    rank: int
    tuned_blocks: int
    patches: int
    copies_agree: float
    views_agree: float
    class_shares: tuple[float, ...]
    vas_medians: tuple[float, ...]
    micro_batch: int | None = None
    precision: str = "auto"
    seed: int = 0
    version: str = "1"
    licence: str | None = None

    @property
    def spec(self) -> Preprocessing:
        return Preprocessing("upright", *self.size)


def finetune_recipe(keys: Mapping[str, Any]) -> FinetuneRecipe:
    return checked(FinetuneRecipe, keys, _RULES)


_RULES = {
    **SHARED_RULES,
    **dict.fromkeys(("name", "version", "licence"), TEXT),
    **dict.fromkeys(("copies_agree", "views_agree"), NOT_NEGATIVE),
    **dict.fromkeys(("batch_size", "micro_batch", "patches"), whole(2, 10_000)),
    "fit": one_of("finetune"),
    "members": whole(2, 20),
    "epochs": whole(1, 10_000),
    "learning_rate": POSITIVE,
    "rank": whole(1, 128),
    "tuned_blocks": whole(1, BLOCKS),
    "precision": one_of(*PRECISIONS),
    "seed": whole(0),
}
