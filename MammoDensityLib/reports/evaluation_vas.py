"""The evaluation's plots of the VAS, after the figures of Squires et al."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..evaluation.vas_assessment import ReadoutAssessment, VasAssessment
from ..statistics.vas_errors import WINDOW_POINTS
from .evaluation_style import GREY, GUIDE, PAGE_INCHES, colour, line_style, plot, review_curve, with_limits

_DIFFERENCES = {
    "label": "Model to label",
    "between_readers": "Reader to reader",
    "regression": "Model to regression",
    "other_views": "View to other views",
}
MOST_POINTS = 5000
_FEWEST_IN_A_WINDOW = 5
_Readouts = Sequence[ReadoutAssessment]


def vas_plots(vas: VasAssessment) -> dict[str, str]:
    plots = {"review": plot(_review, vas)}
    if readouts := vas.readouts:
        plots |= {"labels": plot(_against_labels, readouts[0]), "window": plot(_window, readouts)}
        if others := sum(not readout.with_profile for readout in readouts) - 1:
            plots["each_other"] = _wide(_each_other, readouts, max(others, 2), 5.8 if others > 1 else 3.2)
        if uncertain := _with_uncertainty(readouts):
            plots["uncertainty"] = _wide(_uncertainty, readouts, len(uncertain) + 1, 2.9)
            plots["trends"] = _wide(_trends, readouts, len(measured_differences(readouts)), 5)
    return plots


def measured_differences(readouts: _Readouts) -> dict[str, str]:
    """The titles of the differences that the data allow, by key."""
    return {key: title for key, title in _DIFFERENCES.items() if any(key in r.uncertainty_against for r in readouts)}


def _wide(draw: Callable[[Figure, _Readouts], None], readouts: _Readouts, panels: int, height: float) -> str:
    return plot(draw, readouts, inches=(min(3.6 * panels, PAGE_INCHES), height))


def scatter(axes: Axes, across: np.ndarray, up: np.ndarray, index: int) -> None:
    shown = np.random.default_rng(0).permutation(len(across))[:MOST_POINTS]
    size, alpha = (9, 0.6) if len(shown) < 500 else (3, 0.35)
    axes.scatter(across[shown], up[shown], s=size, color=colour(index), alpha=alpha, linewidths=0, rasterized=True)


def against_identity(axes: Axes, across: np.ndarray, up: np.ndarray, index: int, top: float) -> None:
    axes.plot([0, top], [0, top], **GUIDE)
    scatter(axes, across, up, index)
    axes.set(xlim=(0, top), ylim=(0, top), aspect="equal")


def _against_labels(figure: Figure, readout: ReadoutAssessment) -> None:
    axes = figure.subplots()
    against_identity(axes, readout.points.labels, readout.points.means, 0, 100)
    figures = readout.by_image
    spearman = "" if np.isnan(figures.spearman.value) else f"\nSpearman {figures.spearman.value:.2f}"
    axes.text(4, 98, f"RMSE {figures.rmse.value:.1f}{spearman}", va="top")
    axes.set(xlabel="Readers' VAS (%)", ylabel="Model's VAS (%)")


def _window(figure: Figure, readouts: _Readouts) -> None:
    errors, counts = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    centres = [window.start + WINDOW_POINTS / 2 for window in readouts[0].sliding_rmse]
    sizes = [window.count for window in readouts[0].sliding_rmse]
    fewest = min(_FEWEST_IN_A_WINDOW, max(sizes))
    for index, readout in enumerate(readouts):
        values = [window.rmse if window.count >= fewest else np.nan for window in readout.sliding_rmse]
        errors.plot(centres, values, label=readout.name, **line_style(index))
    errors.set(ylim=(0, errors.get_ylim()[1] * (1 + 0.12 * len(readouts))), ylabel="RMSE (points)")
    errors.legend(loc="upper left", fontsize=6.5, labelspacing=0.2, borderaxespad=0.1)
    counts.fill_between(centres, sizes, color=GREY, linewidth=0)
    counts.set(xlim=(0, 100), ylim=0, xlabel="Readers' VAS (%), centre of the window", ylabel="Images")
    figure.align_ylabels()


def _review(figure: Figure, vas: VasAssessment) -> None:
    axes = figure.subplots()
    review_curve(axes, vas.review, 0, "")
    axes.set(ylim=0, ylabel="Absolute error of the other exams (points)")


def _with_uncertainty(readouts: _Readouts) -> list[tuple[int, ReadoutAssessment]]:
    """A read-out keeps its index, and so its colour, in every plot."""
    return [(index, readout) for index, readout in enumerate(readouts) if readout.error_ranking]


def _title(readout: ReadoutAssessment) -> str:
    return readout.name.replace(", ", ",\n")


def _uncertainty(figure: Figure, readouts: _Readouts) -> None:
    shown = _with_uncertainty(readouts)
    histogram, *panels = figure.subplots(1, len(shown) + 1)
    top = 1.05 * max(1, *(readout.points.uncertainties.max() for _, readout in shown))
    for axes, (index, readout) in zip(panels, shown, strict=True):
        points = readout.points
        histogram.hist(points.uncertainties, bins=np.arange(-0.5, top + 1), histtype="step", **line_style(index))
        scatter(axes, points.means, points.uncertainties, index)
        axes.set(xlim=(0, 100), ylim=(0, top), xlabel="Model's VAS (%)", ylabel="Uncertainty (points)")
        axes.set_title(_title(readout), color=colour(index))
    histogram.set(xlim=(0, top), xlabel="Uncertainty (points)", ylabel="Images")


def _trends(figure: Figure, readouts: _Readouts) -> None:
    titles = measured_differences(readouts)
    grid = figure.subplots(2, len(titles), sharex="col", squeeze=False)
    for (key, title), (boxes, means) in zip(titles.items(), grid.T, strict=True):
        shown = [(index, readout) for index, readout in enumerate(readouts) if key in readout.uncertainty_against]
        first_index, first = shown[0]
        bins = first.uncertainty_against[key].bins
        boxes.bxp(
            [dict(zip(("whislo", "q1", "med", "q3", "whishi"), item.box, strict=True)) for item in bins],
            showfliers=False,
            patch_artist=True,
            manage_ticks=False,
            widths=0.55,
            boxprops={"facecolor": (colour(first_index), 0.3), "linewidth": 0.7},
            whiskerprops={"linewidth": 0.7},
            capprops={"linewidth": 0.7},
            medianprops={"color": "black"},
        )
        for place, (index, readout) in enumerate(shown):
            bins = readout.uncertainty_against[key].bins
            positions = np.arange(1, len(bins) + 1) + 0.1 * (place - (len(shown) - 1) / 2)
            label = readout.name if key == "label" else None
            with_limits(means, positions, [item.mean for item in bins], index, label=label, linewidth=0.8)
        boxes.set(title=title, ylim=0)
        means.set(xlim=(0.4, 6.6), xticks=range(1, 7), ylim=0, xlabel="Uncertainty bin, low to high")
    grid[0, 0].set_ylabel("Absolute difference (points)")
    grid[1, 0].set_ylabel("Mean difference (points)")
    figure.legend(loc="outside lower center", ncols=len(titles) + len(titles) // 4)


def _each_other(figure: Figure, readouts: _Readouts) -> None:
    (_, first), *others = ((index, one) for index, one in enumerate(readouts) if not one.with_profile)
    grid = figure.subplots(2, len(others)) if len(others) > 1 else figure.subplots(1, 2, squeeze=False).T
    for (index, other), (means, uncertainties) in zip(others, grid.T, strict=True):
        against_identity(means, first.points.means, other.points.means, index, 100)
        means.set(title="VAS (%)", xlabel=first.name, ylabel=other.name)
        if first.error_ranking and other.error_ranking:
            pair = first.points.uncertainties, other.points.uncertainties
            against_identity(uncertainties, *pair, index, 1.05 * max(1, np.max(pair)))
            uncertainties.set(title="Uncertainty (points)", xlabel=first.name, ylabel=other.name)
        else:
            uncertainties.set_axis_off()
