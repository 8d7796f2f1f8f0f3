import numpy as np
import pytest
from scipy import stats

from MammoDensityLib.uncertainty.classification import distribution_free, fit_gamma, gamma
from MammoDensityLib.uncertainty.vas_estimates import BINS


def sample(seed):
    """Whole scores of any skew, as SciPy takes them, and the logits of their histogram."""
    random = np.random.default_rng(seed)
    scores = np.ceil(100 * random.beta(*random.uniform(1, 12, 2), size=2000)).astype(int)
    counts = np.bincount(scores, minlength=101)[1:]
    return scores, np.log(np.maximum(counts, 1e-200))[None]


def test_expectation_and_sd_by_hand():
    logits = np.full((1, 100), -1e3)
    logits[0, [9, 29]] = np.log([0.75, 0.25])
    estimates = distribution_free(logits)
    assert (estimates.mean[0], estimates.sd[0]) == pytest.approx((15, 75**0.5))


def test_a_flat_output_is_the_uniform_distribution():
    estimates = distribution_free(np.zeros((1, 100)))
    assert (estimates.mean[0], estimates.sd[0]) == pytest.approx((50.5, stats.randint.std(1, 101)))


@pytest.mark.parametrize("seed", range(8))
def test_gamma_parameters_equal_scipys(seed):
    scores, logits = sample(seed)
    shape, _, scale = stats.gamma.fit(scores, floc=0)
    np.testing.assert_allclose(np.ravel(fit_gamma(distribution_free(logits).distribution)), [shape, scale], rtol=1e-8)


@pytest.mark.parametrize("seed", range(8))
def test_the_closer_of_scipys_direct_and_flipped_fits_is_kept(seed):
    scores, logits = sample(seed)

    def distance_and_sd(values):
        fit = stats.gamma(*stats.gamma.fit(values, floc=0))
        return np.abs(stats.ecdf(values).cdf.evaluate(BINS) - fit.cdf(BINS + 0.5)).max(), fit.std()

    _, sd = min(distance_and_sd(scores), distance_and_sd(101 - scores))
    estimates = gamma(logits)
    assert (estimates.mean[0], estimates.sd[0]) == pytest.approx((scores.mean(), sd))
    assert estimates.distribution[0] @ BINS == pytest.approx(scores.mean(), abs=0.3)


def test_a_mirrored_output_gives_the_mirrored_gamma():
    logits = stats.gamma.logpdf(BINS, 4, scale=4)
    estimates = gamma(np.stack([logits, logits[::-1]]))
    np.testing.assert_allclose([estimates.mean, estimates.sd], [[16, 85], [8, 8]], atol=0.01)
    np.testing.assert_allclose(estimates.distribution[0], estimates.distribution[1, ::-1], atol=1e-9)


def test_a_one_hot_output_falls_back_and_says_so():
    estimates = gamma(np.stack([1e3 * (BINS == 37), -abs(BINS - 37) / 5]))
    assert estimates.fell_back.tolist() == [True, False]
    assert (estimates.mean[0], estimates.sd[0]) == (37, 0)
