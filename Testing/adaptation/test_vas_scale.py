import numpy as np
import pytest
from scipy.stats import linregress, norm

from MammoDensityLib.adaptation.figures import calibration_of
from MammoDensityLib.adaptation.sample import sample_of
from MammoDensityLib.adaptation.vas_scale import adapt_vas, exam_estimates
from MammoDensityLib.profile.corrections import VasScale
from MammoDensityLib.statistics.vas_errors import covered, rmse
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.readouts import read_out
from MammoDensityLib.uncertainty.vas_estimates import BINS, intervals
from Testing.adaptation.simulated import site


def estimates_of(logits):
    return read_out(logits, Head("classification"), "distribution-free")


def vas_sample(patients, **options):
    sample = sample_of(site(patients, **options), "vas")
    return sample, estimates_of(sample.logits)


def test_many_patients_give_the_least_squares_line_and_the_size_of_the_errors():
    sample, images = vas_sample(600, vas=(15, 0.7))
    scale = adapt_vas(sample, images)[0].fitted
    line = linregress(sample.mixing @ images.mean, sample.labels)
    assert (scale.offset, scale.slope) == pytest.approx((line.intercept, line.slope), rel=0.01)
    assert scale.spread == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize(("vas", "most_rmse"), [((0, 1), 6.5), ((25, 0.7), 6.9)])
def test_intervals_cover_new_patients_whether_the_model_is_sure_or_not(vas, most_rmse):
    test, test_images = vas_sample(1000, seed=1000, vas=vas)
    sure = test.mixing @ test_images.sd < 4
    outcomes = []
    for seed in range(20):
        sample, images = vas_sample(30, seed=seed, vas=vas)
        validated, scores = adapt_vas(sample, images)
        exams = exam_estimates(test, test_images, validated.fitted)
        inside = covered(test.labels, intervals(exams, 0.9, calibration_of(sample, scores, "").threshold(0.9)))
        outcomes.append((rmse(test.labels, exams.mean), inside[sure].mean(), inside[~sure].mean()))
    error, *coverages = np.mean(outcomes, axis=0)
    assert error < most_rmse  # The readers' own noise is 6.2.
    assert coverages == pytest.approx([0.91, 0.91], abs=0.04)


def test_a_corrected_distribution_has_the_corrected_mean_and_sd():
    corrected = VasScale(10, 1.2, 1.5).correct(estimates_of(norm.logpdf(BINS, 30, 5)[None]))
    assert (corrected.mean[0], corrected.sd[0]) == pytest.approx((46, 7.5), abs=1e-3)
    assert corrected.distribution[0] == pytest.approx(norm.pdf(BINS, 46, 7.5), abs=3e-3)


def test_what_is_pushed_off_the_scale_stays_in_its_last_bin():
    corrected = VasScale(60, 1, 2).correct(estimates_of(norm.logpdf(BINS, 60, 5)[None]))
    assert corrected.mean[0] == 100
    assert corrected.distribution.sum() == pytest.approx(1)
    assert corrected.distribution[0, -1] > 0.5
