"""Numbers and names as the panel and the result table both write them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath

from slicer.i18n import tr as _

from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.results import Area, BreastResult, ExamResult, ImageResult, Skipped

_BREASTS = {"R": _("Right breast"), "L": _("Left breast")}
_KINDS = {"raw": " " + _("raw"), "projection": " " + _("projection")}
_MOST_LISTED = 8


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def share(probability: float) -> str:
    """Rounding must not turn a probability into a certainty."""
    return "<1%" if probability < 0.005 else ">99%" if probability > 0.995 else f"{probability:.0%}"


def area_cells(area: Area | None) -> list[str]:
    """Breast, dense and non-dense cm2, and percent dense."""
    figures = (area.breast_cm2, area.dense_cm2, area.non_dense_cm2, area.percent_dense) if area else (None,) * 4
    return ["" if figure is None else f"{figure:.1f}" for figure in figures]


def file_name(path: str) -> str:
    return PureWindowsPath(path).name or path  # Splits at either kind of slash, whichever system saved the scene.


def image_name(image: ImageInfo | ImageResult) -> str:
    """Only harmless characters, since Slicer shows a node's name as markup and a table's cells reach spreadsheets."""
    guess = image.inferred_view if isinstance(image, ImageResult) and not image.view else None
    view, inferred = image.view or guess, " " + _("(inferred)") if guess else ""
    detail = view if image.laterality and view else file_name(image.path)
    detail += _KINDS.get(image.kind, "") + (f" {guess}" if guess and not image.laterality else "")
    return (re.sub(r"^\W+|[^\w .()-]", "", f"{image.laterality or ''} {detail}") or _("Mammogram")) + inferred


def for_the_panel(message: str) -> str:
    """Without the library's advice for the command line, which runs to the end of its line."""
    return re.sub(r"[ ;]*\b[Oo]n the command line,.*", "", message)


def skip_line(item: Skipped) -> str:
    return f"{file_name(item.path)} {for_the_panel(item.reason)}"


def skip_lines(skipped: Sequence[Skipped]) -> str:
    more = [_("and {count:,} more").format(count=len(skipped) - _MOST_LISTED)] if len(skipped) > _MOST_LISTED else []
    lines = [*map(skip_line, skipped[:_MOST_LISTED]), *more]
    return "\n• ".join([_("Skipped files: {count:,}").format(count=len(skipped)), *lines]) if skipped else ""


def breakdown(exam: ExamResult) -> Iterator[tuple[str, BreastResult | ImageResult]]:
    """Each breast followed by its views, the right one first, as they hang."""
    for side in (*_BREASTS, None):
        yield from ((_BREASTS[breast.laterality], breast) for breast in exam.breasts if breast.laterality == side)
        yield from sorted(
            ((image_name(image), image) for image in exam.images if image.laterality == side), key=lambda row: row[0]
        )
