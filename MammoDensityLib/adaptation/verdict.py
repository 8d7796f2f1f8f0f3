"""The plain answer that ends every fit: is the profile better than none, by how much, and would more labels help?"""

import math
from dataclasses import dataclass

from ..models.folders import LABEL_WORDING
from ..statistics.bootstrap import Estimate
from ..uncertainty.conformal import patients_needed
from .figures import HeadFit

_LEAST_TO_JUDGE, _LEAST_TO_DISMISS = 9, 100
_MILESTONES = (30, 100, 300)  # Of patients: a large shift is repaired, a small one, and then gains level off.
_LOSSES = {"birads": "log_loss", "vas": "rmse", "area": "rmse"}
_NEGLIGIBLE, _WORTH_HAVING = 0.01, 0.03  # As shares of the loss.


@dataclass(frozen=True)
class Verdict:
    """``better`` than no profile is ``None`` when the data cannot tell. ``more_patients`` are worth labelling."""

    better: bool | None
    more_patients: int
    text: str


def judge(head: str, fit: HeadFit, level: float, *, auto: bool) -> Verdict:
    """``auto`` says that cross-validation chose the method."""
    more, why = _more_patients(fit.patients, level)
    advice = f"Labelling about {more} more patients would {why}." if more else "More labels would add little."
    if fit.patients < _LEAST_TO_JUDGE:
        return Verdict(None, more, f"{_subject(head)}: {_too_few(fit)}. {advice}")
    better, opening = _finding(head, fit, level, auto)
    if better is False and not auto:
        advice += " Or try the method auto, which changes the model only on evidence."
    return Verdict(better, more, f"{_subject(head)}: {opening}. {_amounts(head, fit)} {advice}")


def _subject(head: str) -> str:
    return LABEL_WORDING[head][0].upper() + LABEL_WORDING[head][1:]


def _finding(head: str, fit: HeadFit, level: float, auto: bool) -> tuple[bool | None, str]:
    """The loss decides. Where it cannot, sets or intervals that now hold, or hold and are narrower, are a gain.

    Cross-validation on a small sample is too gloomy exactly when the sample is untypical, so it takes many patients to
    say that a cautious fit does no good.
    """
    loss, coverage = fit.figures[_LOSSES[head]], fit.figures["coverage"]
    size = fit.figures["set_size" if head == "birads" else "width"]
    regions = "sets" if head == "birads" else "intervals"
    # A fold may have chosen a change that the whole sample did not. The profile then holds none of it.
    negligible = fit.method == "none" or abs(loss.change.value) < _NEGLIGIBLE * loss.before.value
    if not negligible and loss.change.high < 0:
        return True, "the profile is better than none"
    many = fit.patients >= _LEAST_TO_DISMISS
    if not negligible and loss.change.low > 0 and (many or not auto):
        return False, "the profile is worse than none, so do not use it"
    if fit.patients >= patients_needed(level) and not _falls_short(coverage.after, level):
        if _falls_short(coverage.before, level) or (coverage.before.value < level and coverage.change.low > 0):
            return True, f"the profile is better than none in its {regions}, which were too narrow without it"
        if head == "area" and negligible:
            return True, "the profile is better than none in giving intervals; these labels show no scale to correct"
        if head != "area" and size.change.high < 0:
            return True, f"the profile is better than none in its {regions}, which are narrower and still hold"
    if not negligible and loss.change.value < 0:
        return None, "the profile is probably better than none, but the gain could be chance"
    if many and loss.change.low > -_WORTH_HAVING * loss.before.value:
        return False, "the profile is no better than none: these labels show nothing to correct"
    return None, _too_few(fit)


def _too_few(fit: HeadFit) -> str:
    return f"{fit.patients} patients are too few to tell whether the profile is better than none"


def _falls_short(coverage: Estimate, level: float) -> bool:
    return (coverage.high if math.isfinite(coverage.high) else coverage.value) < level


def _amounts(head: str, fit: HeadFit) -> str:
    def moves(name: str, spec: str) -> str:
        before, after = (Estimate(figure.value) for figure in (fit.figures[name].before, fit.figures[name].after))
        return f"from {before:z{spec}} to {after:z{spec}}"

    if head == "birads":
        agreement = f"Kappa goes {moves('linear_kappa', '.2f')}, log loss {moves('log_loss', '.2f')}"
        size = f"a set {moves('set_size', '.1f')} categories"
    else:
        agreement = f"The error (RMSE) goes {moves('rmse', '.1f')} points"
        size = f"an interval {moves('width', '.0f')} points"
    if head == "area":
        covers, width = (fit.figures[name].after.value for name in ("coverage", "width"))
        error = (
            f"The error (RMSE) stays {fit.figures['rmse'].before.value:.1f} points"
            if fit.method == "none"
            else agreement
        )
        return error + (f"; an interval covers {covers:.0%}, and is {width:.0f} points wide." if width < 100 else ".")
    if fit.method == "none":
        unchanged = "categories stay" if head == "birads" else "VAS stays"
        return f"The {unchanged} unadjusted; coverage goes {moves('coverage', '.0%')}, and {size}."
    return f"{agreement}, coverage {moves('coverage', '.0%')}, and {size}."


def _more_patients(patients: int, level: float) -> tuple[int, str]:
    """The way to the next milestone that is worth the work, and what it buys."""
    needed = patients_needed(level)
    goal = next((milestone for milestone in _MILESTONES if milestone >= 1.25 * patients), patients)
    if patients < needed:
        return max(goal, needed) - patients, f"calibrate it at the level {level:g}, which needs {needed} in all"
    now, then = (196 * math.sqrt(level * (1 - level) / (count + 2)) for count in (patients, goal))
    return goal - patients, f"steady the fit, and hold its coverage to {then:.0f} points either way, not {now:.0f}"
