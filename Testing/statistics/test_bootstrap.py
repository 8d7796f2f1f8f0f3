import math

import numpy as np
import pytest
from scipy import stats

from MammoDensityLib.statistics.arrays import json_ready
from MammoDensityLib.statistics.bootstrap import (
    Estimate,
    bootstrap,
    bootstrap_each,
    bootstrap_mean,
    bootstrap_share,
    percentile_limits,
    resamples,
)

VALUES = np.random.default_rng(0).gamma(2, size=80)
PATIENTS = np.arange(80)


def test_the_limits_are_scipys_percentile_limits():
    expected = stats.bootstrap([VALUES], np.mean, method="percentile", rng=0).confidence_interval
    for estimate in (bootstrap(lambda rows: VALUES[rows].mean(), PATIENTS), bootstrap_mean(VALUES, PATIENTS)):
        assert estimate.value == pytest.approx(VALUES.mean())
        assert (estimate.low, estimate.high) == pytest.approx(expected, abs=0.04)


def test_copies_of_a_patients_rows_do_not_narrow_the_limits():
    copies = bootstrap_mean(np.tile(VALUES, 4), np.tile(PATIENTS, 4))
    assert vars(copies) == pytest.approx(vars(bootstrap_mean(VALUES, PATIENTS)))


def test_a_draw_takes_whole_patients_and_keeps_the_order():
    for rows in resamples(["x", "y", "x", "z", "x"], draws=30):
        times = np.bincount(rows, minlength=5)
        assert times[0] == times[2] == times[4]
        assert times[0] + times[1] + times[3] == 3
        assert (np.diff(rows) >= 0).all()


def test_the_seed_decides_the_draws():
    first, again, other = (bootstrap(lambda rows: VALUES[rows].std(), PATIENTS, draws=50, seed=s) for s in (0, 0, 1))
    assert first == again != other


def test_figures_share_their_draws():
    both = bootstrap_each(lambda rows: {"x": VALUES[rows].mean(), "y": VALUES[rows].mean() + 1}, PATIENTS, draws=50)
    assert both["y"].low - both["x"].low == pytest.approx(1)


def test_the_limits_cover_the_truth_when_a_patients_rows_are_correlated():
    random = np.random.default_rng(1)
    patients = np.repeat(np.arange(60), random.integers(1, 6, 60))
    samples = (random.normal(size=60)[patients] + random.normal(0, 0.3, len(patients)) for _ in range(200))
    estimates = [bootstrap_mean(values, patients) for values in samples]
    assert 0.89 <= np.mean([estimate.low <= 0 <= estimate.high for estimate in estimates]) <= 0.98


@pytest.mark.parametrize("hit", [True, False])
def test_a_share_of_all_or_none_gets_exact_limits_by_patient(hit):
    estimate = bootstrap_share(np.full(12, hit), np.arange(12) // 4)
    assert (estimate.low, estimate.high) == pytest.approx(stats.binomtest(3 * hit, 3).proportion_ci())


def test_there_are_no_limits_without_variation():
    assert f"{bootstrap_mean(VALUES, np.zeros(80)):.0f}" == "2"
    assert f"{bootstrap(lambda rows: 1.0, PATIENTS, draws=20):.1f}" == "1.0"
    assert f"{percentile_limits(1.0, [0, 2, math.nan, math.nan, math.nan]):.1f}" == "1.0"
    assert f"{bootstrap_share(np.array([], dtype=bool), []):.1f}" == "undefined"


def test_infinite_draws_make_an_infinite_limit_which_json_gives_as_null():
    estimate = percentile_limits(1.0, [*np.linspace(0.5, 2, 9), math.inf])
    assert estimate == Estimate(1.0, 0.5, math.inf)
    assert json_ready({"kl": estimate, "name": "NaN"}) == {"kl": {"value": 1, "low": 0.5, "high": None}, "name": "NaN"}


def test_an_estimate_formats_with_its_limits():
    assert f"{Estimate(0.641, 0.52, 0.749):.2f}" == "0.64 (0.52 to 0.75)"
