"""The evaluation's plots of percent dense against a user's own figures."""

from matplotlib.figure import Figure

from ..evaluation.percent_dense import PercentDenseAssessment
from .evaluation_style import GUIDE, plot
from .evaluation_vas import against_identity, scatter


def percent_dense_plots(assessment: PercentDenseAssessment) -> dict[str, str]:
    return {"figures": plot(_against_figures, assessment), "differences": plot(_bland_altman, assessment)}


def _against_figures(figure: Figure, assessment: PercentDenseAssessment) -> None:
    axes, (theirs, ours) = figure.subplots(), assessment.points.T
    against_identity(axes, theirs, ours, 0, 100)
    axes.set(xlabel="Your percent dense", ylabel="Measured percent dense")


def _bland_altman(figure: Figure, assessment: PercentDenseAssessment) -> None:
    axes, (theirs, ours), figures = figure.subplots(), assessment.points.T, assessment.by_image
    scatter(axes, (theirs + ours) / 2, ours - theirs, 0)
    axes.axhline(figures.bias.value, **GUIDE).set_linestyle("-")
    for limit in (figures.lower_limit, figures.upper_limit):
        axes.axhline(limit.value, **GUIDE)
    axes.set(xlabel="Mean of the two (%)", ylabel="Measured minus yours (points)")
