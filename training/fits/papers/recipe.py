"""The keys of a recipe with ``fit = "gradient"``. docs/training.md explains them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from MammoDensityLib.preprocessing.spec import Preprocessing
from MammoDensityLib.storage.rules import FLAG, NOT_NEGATIVE, list_of, number, one_of, whole
from MammoDensityLib.uncertainty.head_kinds import OUTPUT_COUNTS

from ...recipe import CLASS_SHARES, HELD_OUT_SHARE, MAY_CHANGE, PRECISION, SMALLEST_SIDE, EpochRecipe

_SHARE_OR_NONE = number("a number from 0 to under 0.5", lambda value: 0 <= value < 0.5)


@dataclass(frozen=True, kw_only=True)
class PaperRecipe(EpochRecipe):
    architecture: Annotated[str, one_of("preact-resnet34-gn", "resnet18")]
    head: Annotated[str, one_of(*OUTPUT_COUNTS)]
    preprocessing: Annotated[str, one_of("matthews", "squires")]
    size: Annotated[tuple[int, int], list_of(2, whole(SMALLEST_SIDE, 4096))]
    pretrained: Annotated[bool, FLAG] = False
    weight_decay: Annotated[float, NOT_NEGATIVE] = 0.0
    micro_batch: Annotated[int, whole(2), MAY_CHANGE] = 32
    epoch_images: Annotated[int | None, whole(2)] = None
    class_shares: Annotated[tuple[float, ...] | None, CLASS_SHARES] = None
    gradient_checkpointing: Annotated[bool, FLAG, MAY_CHANGE] = False
    precision: Annotated[str, PRECISION, MAY_CHANGE] = "auto"
    validation_share: Annotated[float, HELD_OUT_SHARE] = 0.1
    calibration_share: Annotated[float, _SHARE_OR_NONE] = 0.15

    multi_process = True

    @staticmethod
    def conflicts(keys: Mapping[str, Any]) -> Iterator[str]:
        if keys.get("pretrained") and keys.get("architecture") != "resnet18":
            yield "only resnet18 has published weights; set pretrained = false"
        if "class_shares" in keys and keys.get("head") != "categories":
            yield "class_shares needs the head categories"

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
