import pytest

from MammoDensityLib.adaptation.figures import Comparison, HeadFit
from MammoDensityLib.adaptation.verdict import judge
from MammoDensityLib.statistics.bootstrap import Estimate


def fit_with(loss=0.0, reach=0.1, covered=0.9, size=0.0, patients=50, method="thresholds"):
    """``loss`` and ``size`` are changes, and ``covered`` is the coverage without the profile."""

    def figure(before, change, reach):
        return Comparison(
            *(Estimate(value, value - reach, value + reach) for value in (before, before + change, change))
        )

    figures = {
        "linear_kappa": figure(0.5, 0.1, 0.1),
        "log_loss": figure(0.8, loss, reach),
        "coverage": figure(covered, 0.9 - covered, 0.08),
        "set_size": figure(2, size, 0.1),
    }
    return HeadFit(method, patients, patients, patients, figures)


@pytest.mark.parametrize(
    ("fit", "better", "words"),
    [
        (fit_with(-0.2), True, "is better than none. Kappa goes from 0.50 to 0.60, log loss from 0.80 to 0.60"),
        (fit_with(-0.05), None, "could be chance"),
        (fit_with(0.05), None, "50 patients are too few to tell"),
        (fit_with(0.2), None, "too few to tell"),
        (fit_with(patients=150), None, "too few to tell"),
        (fit_with(0.2, covered=0.7, patients=150), False, "worse than none, so do not use it"),
        (fit_with(reach=0.02, patients=150), False, "nothing to correct"),
        (
            fit_with(0.2, method="none", patients=150),
            False,
            "nothing to correct. The categories stay unadjusted; coverage",
        ),
        (fit_with(covered=0.7), True, "too narrow without it"),
        (fit_with(size=-0.4), True, "narrower and still hold"),
        (fit_with(-0.2, patients=5), None, "too few to tell"),
    ],
)
def test_the_verdict_follows_the_figures_and_never_advises_auto_to_its_user(fit, better, words):
    verdict = judge("birads", fit, 0.9, auto=True)
    assert verdict.better is better
    assert words in verdict.text
    assert "auto" not in verdict.text


@pytest.mark.parametrize(("patients", "level", "more"), [(5, 0.9, 25), (28, 0.9, 72), (12, 0.99, 87), (260, 0.9, 0)])
def test_it_says_how_many_more_labels_would_help(patients, level, more):
    verdict = judge("birads", fit_with(patients=patients), level, auto=True)
    assert verdict.more_patients == more
    assert (f"about {more} more patients" if more else "would add little") in verdict.text
