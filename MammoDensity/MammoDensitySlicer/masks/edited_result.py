"""A stored result with the areas of its edited masks. The result without them is kept beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from slicer.i18n import tr as _

from MammoDensityLib.results import Area, ExamResult, ImageResult, Result
from MammoDensityLib.tissue.areas import mean_area

from ..scene.results import StoredResult, update_result
from ..scene.stored import Node, from_text, to_text

_UNEDITED = "MammoDensity.Unedited"
_NO_BREAST = "an edited tissue mask marks no breast, so its image has no areas"


@dataclass(frozen=True)
class _Unedited:
    result: Mapping[str, Any]


def has_edits(table: Node) -> bool:
    return bool(table.GetAttribute(_UNEDITED))


def unedited(stored: StoredResult) -> Result:
    text = stored.table.GetAttribute(_UNEDITED)
    return Result.from_dict(from_text(_Unedited, text, _("The result in the scene")).result) if text else stored.result


def apply_edits(stored: StoredResult, edits: Mapping[int, Area | None]) -> None:
    """``edits`` are all that there are, keyed by the image's place in the exam."""
    if not (edits or has_edits(stored.table)):
        return
    base = unedited(stored)
    result = replace(base, exams=(_with_edits(base.exams[0], edits),))
    if edits:
        stored.table.SetAttribute(_UNEDITED, to_text(_Unedited(base.to_dict())))
    else:
        stored.table.RemoveAttribute(_UNEDITED)
    if result.to_dict() != stored.result.to_dict():
        update_result(stored, result)


def _with_edits(exam: ExamResult, edits: Mapping[int, Area | None]) -> ExamResult:
    images = list(exam.images)
    for index, area in edits.items():
        notes = (*images[index].notes, *(() if area else (_NO_BREAST,)))
        images[index] = replace(images[index], area=area, mask=None, notes=notes)

    def mean(members: Sequence[int], before: Area | None) -> Area | None:
        own = [images[index] for index in members]
        weights = _weights(own)
        if not any(weight and index in edits for index, weight in zip(members, weights, strict=True)):
            return before
        area = mean_area([image.area for image in own], weights)
        return area and replace(area, source="edited")  # An emptied mask changes the mean too.

    def side(laterality: str) -> list[int]:
        return [index for index, image in enumerate(images) if image.laterality == laterality]

    breasts = tuple(replace(breast, area=mean(side(breast.laterality), breast.area)) for breast in exam.breasts)
    return replace(exam, images=tuple(images), breasts=breasts, area=mean(range(len(images)), exam.area))


def _weights(images: Sequence[ImageResult]) -> list[float]:
    """A breast of unfamiliar images has no weight in its exam, and rests on them, with the same say for each view."""
    if any(image.weight for image in images):
        return [image.weight for image in images]
    return [1 / sum(other.view == image.view for other in images) if image.view else 1 for image in images]
