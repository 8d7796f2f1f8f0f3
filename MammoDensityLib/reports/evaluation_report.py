"""``report.html``: an evaluation's tables and plots in one file."""

import math
import os
from collections.abc import Sequence
from operator import attrgetter

from matplotlib.figure import Figure

from ..evaluation.breakdown import Breakdown, Group
from ..evaluation.metrics import Evaluation
from ..results import ExamResult
from ..statistics.bootstrap import DRAWS
from .discordance import Labelled
from .evaluation_birads import birads_plots
from .evaluation_percent_dense import percent_dense_plots
from .evaluation_style import GUIDE, PAGE_INCHES, colour, columns_of, plot
from .evaluation_vas import MOST_POINTS, measured_differences, vas_plots
from .html_report import Illustrate, illustrated
from .page import write_page
from .thumbnails import thumbnails

_MOST_DISCORDANT, _MOST_PICTURED = 20, 4
_MOST_SKIPPED_LISTED = 200
_MOST_GROUPS_PLOTTED = 25
_LONGEST_NAME = 28
_PANELS = (
    ("birads", "linear_kappa", "Linear kappa"),
    ("birads", "accuracy", "Accuracy"),
    ("birads", "coverage", "Coverage of the sets"),
    ("vas", "rmse", "VAS RMSE (points)"),
    ("vas", "coverage", "Coverage of the VAS intervals"),
    ("percent_dense", "rmse", "Percent dense RMSE"),
)


def write_report(
    evaluation: Evaluation,
    path: str | os.PathLike[str],
    exams: Sequence[ExamResult] = (),
    order: Sequence[Labelled] = (),
    illustrate: Illustrate | None = None,
) -> None:
    """``order`` puts the most discordant of ``exams`` first, and ``illustrate`` gives their pictures."""
    discordant = [
        (each, illustrated(exams[each.index], illustrate if place < _MOST_PICTURED else None))
        for place, each in enumerate(order[:_MOST_DISCORDANT])
    ]
    write_page(
        "evaluation.html",
        path,
        **vars(evaluation),
        birads_plots=birads_plots(evaluation.birads, evaluation.level) if evaluation.birads else {},
        vas_plots=vas_plots(evaluation.vas) if evaluation.vas else {},
        percent_dense_plots=percent_dense_plots(evaluation.percent_dense) if evaluation.percent_dense else {},
        forests=[_forest_plot(evaluation, breakdown) for breakdown in evaluation.by],
        differences=measured_differences(evaluation.vas.readouts) if evaluation.vas else {},
        discordant=discordant,
        thumbnails=thumbnails,
        draws=DRAWS,
        most_points=MOST_POINTS,
        most_groups=_MOST_GROUPS_PLOTTED,
        most_skipped=_MOST_SKIPPED_LISTED,
        shown=_shown,
        p_value=_p_value,
    )


def _shown(number: float, spec: str) -> str:
    return format(number, spec) if math.isfinite(number) else "undefined"


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else "> 0.999" if p > 0.999 else _shown(p, ".3f")


def _forest_plot(evaluation: Evaluation, breakdown: Breakdown) -> str:
    largest = sorted(breakdown.groups, key=attrgetter("exams"), reverse=True)[:_MOST_GROUPS_PLOTTED]
    groups = [group for group in breakdown.groups if group in largest]
    return plot(_forest, evaluation, groups, inches=(PAGE_INCHES, 0.75 + 0.24 * len(groups))) if groups else ""


def _forest(figure: Figure, evaluation: Evaluation, groups: list[Group]) -> None:
    panels = [panel for panel in _PANELS if getattr(evaluation, panel[0])]
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (head, name, title) in zip(grid, panels, strict=True):
        overall = getattr(getattr(evaluation, head), name).value
        axes.axvline(evaluation.level if name == "coverage" else overall, **GUIDE)
        for row, group in enumerate(groups):
            if figures := getattr(group, head):
                values, lows, highs = columns_of([getattr(figures, name)])
                axes.hlines(row, lows, highs, color=colour(0), linewidth=1)
                axes.plot(values, row, "o", color=colour(0))
        axes.set_xlabel(title)
        axes.locator_params("x", nbins=4)
        axes.tick_params(axis="y", length=0)
    grid[0].set_yticks(range(len(groups)), [f"{_short(group.name)} ({group.exams:,})" for group in groups])
    grid[0].set_ylim(len(groups) - 0.4, -0.6)


def _short(name: str) -> str:
    """A control character would make the SVG unreadable."""
    printable = "".join(filter(str.isprintable, name))
    return printable if len(printable) <= _LONGEST_NAME else f"{printable[: _LONGEST_NAME - 1]}…"
