"""One page for the radiologist: the numbers at the left, and the four views with their outlines at the right."""

from collections.abc import Iterator
from functools import cache

from PIL import Image, ImageDraw, ImageFont, ImageOps

from ..categories import (
    CATEGORIES,
    PRODUCT,
    RESEARCH_ONLY,
    VAS_SOURCE_WORDING,
    WORDING,
    calibration_wording,
    unfamiliar_wording,
)
from ..results import ExamResult, ImageResult, ModelSummary
from ..tissue.label_image import SEGMENTS
from ..version import __version__
from .hanging import hanging, outlined
from .names import printable
from .text_report import change_wording

Colour = tuple[int, int, int]
Paragraph = tuple[str, int, Colour]
"""Its text, its size in pixels and its colour."""

_WIDTH, _HEIGHT, _MARGIN = 1400, 1200, 30
_TEXT_WIDTH = 520
_CELL = 400, 535
_MOST_ROWS = 2
_WHITE, _GREY, _ORANGE = (235, 235, 235), (160, 166, 172), (255, 176, 60)
_GAP: Paragraph = "", 14, _GREY


def draw_page(exam: ExamResult, model: ModelSummary) -> Image.Image:
    page = Image.new("RGB", (_WIDTH, _HEIGHT))
    pen = ImageDraw.Draw(page)
    top = float(_MARGIN)
    for text, size, colour in paragraphs(exam, model):
        for line in _wrapped(text, size):
            full = top > _HEIGHT - 4 * _MARGIN
            if top < _HEIGHT:
                pen.text((_MARGIN, top), "More is in the structured report." if full else line, colour, _font(size))
            top = _HEIGHT if full else top + 1.25 * size
    rows = hanging([image for image in exam.images if image.preview])
    shown = _back_to_back(rows)
    for (row, column), image in shown.items():
        _hang(page, image, row, column)
    left = float(_WIDTH - _MARGIN - 2 * _CELL[0])
    legend = [(segment.name, segment.colour) for segment in SEGMENTS.values()]
    more = len(exam.images) - len(shown)
    for name, colour in legend + [(f"{more} more not shown", _GREY)] * bool(more):
        pen.text((left, _HEIGHT - 3 * _MARGIN), name, colour, _font(18))
        left += pen.textlength(name, _font(18)) + _MARGIN
    pen.text((_MARGIN, _HEIGHT - 1.7 * _MARGIN), f"{PRODUCT} {__version__}. {RESEARCH_ONLY}", _ORANGE, _font(24))
    return page


def paragraphs(exam: ExamResult, model: ModelSummary) -> Iterator[Paragraph]:
    """Warnings stand ahead of the numbers, and numbers that cannot be relied on are grey."""
    unfamiliar = sum(image.unfamiliar for image in exam.images)
    strong = _GREY if unfamiliar == len(exam.images) else _WHITE
    yield "Breast density", 34, _WHITE
    if unfamiliar:
        yield f"UNFAMILIAR: {unfamiliar_wording(unfamiliar, len(exam.images))}", 24, _ORANGE
    if birads := exam.birads:
        members = ", ".join(birads.prediction_set) + " (borderline)" * birads.borderline
        yield from (_GAP, (f"BI-RADS density {birads.category}", 44, strong))
        yield WORDING[birads.category].capitalize(), 24, strong
        yield f"{100 * birads.level:g}% prediction set: {members}", 24, strong
        yield "    ".join(f"{name} {birads.probabilities[name]:.2f}" for name in CATEGORIES), 20, _GREY
        yield f"The set is {calibration_wording(birads.calibrated_on)}.", 17, _GREY
    if vas := exam.vas:
        yield from (_GAP, (f"VAS {vas.mean:.0f}%", 36, strong))
        yield f"{100 * vas.level:g}% interval: {vas.interval[0]:.0f} to {vas.interval[1]:.0f}", 24, strong
        basis = f"It is {VAS_SOURCE_WORDING[vas.source]}. The interval is {calibration_wording(vas.calibrated_on)}."
        yield basis, 17, _GREY
    if area := exam.area:
        yield from (
            _GAP,
            (f"Dense area {area.percent_dense:.0f}%{' (edited)' * (area.source == 'edited')}", 36, strong),
        )
        if area.interval and area.level:
            yield f"{100 * area.level:g}% interval: {area.interval[0]:.0f} to {area.interval[1]:.0f}", 24, strong
        if area.breast_cm2 is not None:
            sizes = f"Dense {area.dense_cm2:.1f}, non-dense {area.non_dense_cm2:.1f}, breast {area.breast_cm2:.1f} cm2"
            yield sizes, 20, strong
    if exam.change:
        yield from (_GAP, (f"Change: {change_wording(exam.change, 'her prior exam')}", 20, strong))
    profile = f"site profile {model.profile}" if model.profile else "no site profile"
    yield from (_GAP, (f"Model {model.name} {model.version}, {profile}", 17, _GREY), _GAP)
    yield from ((f"Review: {reason}", 20, _ORANGE) for reason in exam.review)


def _back_to_back(groups: list[list[ImageResult]]) -> dict[tuple[int, int], ImageResult]:
    """By row and column. A repeat of a view hangs only where there is room left."""
    views = [group[0].view for group in groups]
    ordered = sorted(range(len(groups)), key=lambda index: bool(views[index]) and views[index] in views[:index])
    free = [(row, column) for row in range(_MOST_ROWS) for column in (0, 1)]
    cells = {}
    for row, index in enumerate(ordered):
        for image in groups[index]:
            own = {"R": (row, 0), "L": (row, 1)}.get(image.laterality or "", free[0] if free else None)
            if own in free:
                cells[own] = image
                free.remove(own)
    return cells


def _hang(page: Image.Image, image: ImageResult, row: int, column: int) -> None:
    assert image.preview
    picture = ImageOps.contain(outlined(image, image.preview), (_CELL[0] - 2, _CELL[1] - 4), Image.Resampling.LANCZOS)
    middle, top = _WIDTH - _MARGIN - _CELL[0], _MARGIN + row * _CELL[1]
    page.paste(picture, (middle + 2 if column else middle - 2 - picture.width, top))
    lines = [" ".join(filter(None, (image.laterality, image.likely_view)))]
    lines += [f"{image.area.percent_dense:.0f}% dense"] if image.area else []
    lines += ["unfamiliar"] * image.unfamiliar + ["picture not kept"] * (not image.preview.picture.any())
    corner = middle + (_CELL[0] - 6) * (1 if column else -1), top + _CELL[1] - 12
    ImageDraw.Draw(page).multiline_text(
        corner,
        "\n".join(map(printable, lines)),
        _WHITE,
        _font(20),
        anchor="rd" if column else "ld",
        align="right" if column else "left",
        stroke_width=2,
        stroke_fill=(0, 0, 0),
    )


def _wrapped(text: str, size: int) -> Iterator[str]:
    line, *words = printable(text).split(" ")
    for word in words:
        if _font(size).getlength(f"{line} {word}") > _TEXT_WIDTH:
            yield line
            line = word
        else:
            line += f" {word}"
    yield line


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
