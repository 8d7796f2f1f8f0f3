"""The look that the evaluation's plots share: vector graphics at the size of a journal's column."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..statistics.bootstrap import Estimate
from ..statistics.triage import Triage
from .page import data_uri

# Okabe and Ito's colours stay apart for colour-blind readers, and markers and dashes do so in grey print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
PAGE_INCHES = 11.8
GREY = "#8a949e"
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.8, "zorder": 1}
_MARKERS = "osD^vP"
_DASHES = ("-", "--", "-.", ":")
_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "text.parse_math": False,  # A group's name may hold dollar signs.
    "svg.fonttype": "none",
    "svg.hashsalt": "mammodensity",
}


def plot(draw: Callable[..., None], *arguments: Any, inches: tuple[float, float] = (3.5, 3.1)) -> str:
    """The data URI of the SVG that ``draw(figure, *arguments)`` makes."""
    with matplotlib.rc_context(matplotlib.rcParamsDefault), matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, with its own fonts.
        figure = Figure(figsize=inches, layout="constrained")
        draw(figure, *arguments)
        content = io.BytesIO()
        figure.savefig(content, format="svg", dpi=250, metadata={"Date": None})
    return data_uri(content.getvalue(), "image/svg+xml")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def line_style(index: int) -> dict[str, Any]:
    return {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)]}


def columns_of(estimates: Sequence[Estimate]) -> np.ndarray:
    """Values, lower limits and upper limits."""
    return np.array([(estimate.value, estimate.low, estimate.high) for estimate in estimates]).T


def with_limits(axes: Axes, positions: Any, estimates: Sequence[Estimate], index: int = 0, **line: Any) -> None:
    values, lows, highs = columns_of(estimates)
    axes.vlines(positions, lows, highs, color=colour(index), linewidth=0.9, alpha=0.6, clip_on=False)
    axes.plot(positions, values, color=colour(index), marker=_MARKERS[index % len(_MARKERS)], clip_on=False, **line)


def in_percent(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def review_curve(axes: Axes, triage: Triage, index: int, label: str) -> None:
    """The curve with its band, and a star where the reasons that ``analyze`` gives would lead."""
    shares = [point.share for point in triage.curve]
    values, lows, highs = columns_of([point.error for point in triage.curve])
    axes.fill_between(shares, lows, highs, color=colour(index), alpha=0.15, linewidth=0)
    axes.plot(shares, values, label=label, **line_style(index))
    axes.plot(triage.flagged.value, triage.error_unflagged.value, "*", color=colour(index), markersize=9, clip_on=False)
    axes.set(xlim=(0, 1), xlabel="Exams sent to review")
    in_percent(axes.xaxis)
