import numpy as np
import pytest
from scipy import optimize, special, stats

from MammoDensityLib.uncertainty.ordinal import HEIGHT_BOUNDS, LOWER_EDGES, distribution_free, logistic
from MammoDensityLib.uncertainty.vas_estimates import BINS


def ideal(centres, sds):
    """The logits of a head that knows a logistic distribution exactly."""
    return (np.c_[centres] - (BINS - 0.5)) * np.pi / (3**0.5 * np.c_[sds])


def test_every_labels_own_target_reads_back_as_that_label():
    targets = np.where(BINS[:, None] >= BINS, 30.0, -30.0)
    for readout in (distribution_free, logistic):
        np.testing.assert_allclose(readout(targets).mean, BINS)
    assert logistic(targets).fell_back.all()


def test_both_ends_of_the_scale():
    assert distribution_free(np.array([[-5.0] * 100, [5.0] * 100])).mean.tolist() == [1, 100]


def test_the_first_crossing_counts_in_a_non_monotone_output():
    outputs = np.repeat([0.9, 0.6, 0.4, 0.8, 0.1], 20)
    estimates = distribution_free(special.logit(outputs)[None])
    assert (estimates.mean[0], estimates.uncertainty[0]) == (40, 81 - 21)
    masses = dict(zip(BINS, estimates.distribution[0], strict=True))
    assert [masses[score] for score in (1, 20, 40, 60, 80, 100)] == pytest.approx([0.1, 0.3, 0.2, 0, 0.3, 0.1])


def test_the_papers_span_is_narrower_than_one_sd_each_way():
    estimates = distribution_free(special.logit(stats.norm.sf(BINS - 0.5, 50, 8))[None])
    assert estimates.sd[0] == pytest.approx(8, abs=0.02)
    assert estimates.uncertainty[0] == pytest.approx(8 * (stats.norm.ppf(0.68) - stats.norm.ppf(0.32)), abs=1)


def test_the_logistic_is_recovered_and_the_two_readouts_agree():
    random = np.random.default_rng(0)
    centres, sds = random.uniform(1, 100, 600), random.uniform(1, 25, 600)
    fitted, free = logistic(ideal(centres, sds)), distribution_free(ideal(centres, sds))
    np.testing.assert_allclose([fitted.mean, fitted.sd], [centres, sds], atol=0.01)
    np.testing.assert_array_equal(free.mean, np.rint(centres))


@pytest.mark.parametrize("seed", range(12))
def test_the_fit_equals_scipys(seed):
    random = np.random.default_rng(seed)
    centre, sd, floor = random.uniform(5, 95), random.uniform(3, 15), random.choice([0.01, 0.05, 0.2])
    outputs = floor + (1 - floor) * special.expit(ideal([centre], [sd])[0] + random.normal(0, 0.5, 100))
    (height, slope, middle), _ = optimize.curve_fit(
        lambda x, height, slope, middle: height * special.expit(slope * (x - middle)),
        LOWER_EDGES,
        1 - outputs,
        p0=(1, 0.2, centre),
        bounds=([HEIGHT_BOUNDS[0], 0, -50], [HEIGHT_BOUNDS[1], 10, 150]),
    )
    crossing = stats.logistic.ppf(0.5 / height, middle, 1 / slope)
    estimates = logistic(special.logit(outputs)[None])
    assert not estimates.fell_back[0]
    assert (estimates.mean[0], estimates.sd[0]) == pytest.approx((crossing, stats.logistic.std(0, 1 / slope)), abs=0.01)


@pytest.mark.parametrize(
    "logits", [0 * BINS, 0 * BINS + 4, 0 * BINS - 4, BINS / 10 - 5], ids=["flat", "high", "low", "rising"]
)
def test_an_output_with_no_logistic_in_it_falls_back_and_says_so(logits):
    fitted, free = logistic(logits[None]), distribution_free(logits[None])
    assert fitted.fell_back[0]
    assert (fitted.mean, fitted.sd, fitted.uncertainty) == (free.mean, free.sd, free.uncertainty)
