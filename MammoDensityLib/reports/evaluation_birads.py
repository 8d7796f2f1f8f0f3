"""The evaluation's plots of BI-RADS categories."""

import numpy as np
from matplotlib.figure import Figure

from ..categories import CATEGORIES
from ..evaluation.birads_assessment import BiradsAssessment
from .evaluation_style import GREY, GUIDE, colour, in_percent, line_style, plot, review_curve, with_limits

_POSITIONS = np.arange(len(CATEGORIES))


def birads_plots(birads: BiradsAssessment, level: float) -> dict[str, str]:
    return {
        "confusion": plot(_confusion, birads),
        "roc": plot(_roc, birads),
        "distributions": plot(_distributions, birads),
        "reliability": plot(_reliability, birads),
        "coverage": plot(_coverage, birads, level),
        "review": plot(_review, birads),
    }


def _confusion(figure: Figure, birads: BiradsAssessment) -> None:
    axes = figure.subplots()
    counts = np.array(birads.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(_POSITIONS, _POSITIONS, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    for (row, column), count in np.ndenumerate(counts):
        share = shares[row, column]
        text, ink = (f"{count:,}\n{share:.0%}", "white" if share > 0.55 else "black") if count else ("0", GREY)
        axes.text(column, row, text, color=ink, ha="center", va="center")
    axes.set_xticks(_POSITIONS, CATEGORIES)
    axes.set_yticks(_POSITIONS, CATEGORIES)
    axes.set(xlabel="Model", ylabel="Readers", aspect="equal", frame_on=False)
    axes.invert_yaxis()
    axes.tick_params(length=0)


def _roc(figure: Figure, birads: BiradsAssessment) -> None:
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], **GUIDE)
    aucs = {name: figures.auc for name, figures in birads.categories.items()} | {"dense": birads.dense.auc}
    for index, (name, curve) in enumerate(birads.roc.items()):
        if curve:
            style = {"color": "black"} if name == "dense" else line_style(index)
            rates = np.linspace(0, 1, len(curve))
            axes.plot([0, *rates], [0, *curve], label=f"{name}: {aucs[name].value:.2f}", clip_on=False, **style)
    if any(birads.roc.values()):
        axes.legend(loc="lower right", title="AUC", title_fontsize="small")
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")


def _distributions(figure: Figure, birads: BiradsAssessment) -> None:
    axes = figure.subplots()
    series = [("Readers", birads.distributions.readers, GREY), ("Model", birads.distributions.model, colour(0))]
    if birads.without_profile:
        series.append(("Without profile", birads.without_profile.distributions.model, colour(1)))
    width = 0.84 / len(series)
    for index, (name, counts, fill) in enumerate(series):
        positions = _POSITIONS + (index - (len(series) - 1) / 2) * width
        bars = axes.bar(positions, np.divide(counts, birads.exams), width * 0.92, label=name, color=fill)
        axes.bar_label(bars, fmt=lambda share: f"{100 * share:.0f}", fontsize=7, padding=1)
    axes.set_xticks(_POSITIONS, CATEGORIES)
    axes.set(xlabel="BI-RADS density", ylabel="Exams")
    in_percent(axes.yaxis)
    figure.legend(loc="outside upper center", ncols=len(series), handlelength=1, columnspacing=1.2)


def _reliability(figure: Figure, birads: BiradsAssessment) -> None:
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], **GUIDE)
    for index, (key, name) in enumerate((("category", "Category is right"), ("dense", "Breast is dense"))):
        bins = birads.reliability[key].bins
        observed = [item.observed for item in bins]
        with_limits(axes, [item.probability for item in bins], observed, index, label=name, linewidth=0.8)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Predicted probability", ylabel="Observed frequency")
    figure.legend(loc="outside upper center", ncols=2)


def _coverage(figure: Figure, birads: BiradsAssessment, level: float) -> None:
    coverage, size = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    positions = np.arange(len(CATEGORIES) + 1)
    series = [birads, birads.without_profile] if birads.without_profile else [birads]
    for index, figures in enumerate(series):
        shifted = positions + 0.2 * (index - (len(series) - 1) / 2)
        style = {"linestyle": "none", "label": "Without profile" if index else "Model"}
        each = figures.categories.values()
        with_limits(coverage, shifted, [figures.coverage, *(one.coverage for one in each)], index, **style)
        with_limits(size, shifted, [figures.set_size, *(one.set_size for one in each)], index, linestyle="none")
    coverage.axhline(level, label=f"Level, {100 * level:g}%", **GUIDE)
    coverage.set(ylabel="Coverage", ylim=(max(0, min(coverage.get_ylim()[0], level - 0.2)), 1))
    in_percent(coverage.yaxis)
    size.set_xticks(positions, ["All", *CATEGORIES])
    size.set(xlim=(-0.5, 4.5), ylim=(1, 4), yticks=(1, 2, 3, 4), xlabel="Readers' category", ylabel="Set size")
    figure.align_ylabels()
    figure.legend(loc="outside upper center", ncols=3, handlelength=1.4, columnspacing=1)


def _review(figure: Figure, birads: BiradsAssessment) -> None:
    axes = figure.subplots()
    review_curve(axes, birads.review["category"], 0, "Wrong category")
    review_curve(axes, birads.review["dense"], 1, "Wrong about dense")
    axes.set(ylim=(0, max(axes.get_ylim()[1], 0.1)), ylabel="Errors among the other exams")
    in_percent(axes.yaxis)
    figure.legend(loc="outside upper center", ncols=2)
