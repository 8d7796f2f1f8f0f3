import numpy as np
import pytest

from experiments.out_of_distribution import other_pictures
from MammoDensityLib import ImageInfo, analyze
from MammoDensityLib.io.read import mammogram_from_array
from MammoDensityLib.uncertainty.unfamiliar import LEAST_IMAGES, fit_familiarity, unfamiliarity


def correlated(count, seed):
    """Sixty features that lie near a plane of three dimensions."""
    random, plane = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(3, 60))
    return random.normal(size=(count, 3)) @ plane + 0.1 * random.normal(size=(count, 60))


@pytest.fixture(scope="module")
def fitted():
    return fit_familiarity(correlated(2000, 0), np.arange(2000) // 4)


def test_few_new_images_of_the_same_kind_are_flagged(fitted):
    assert 0.001 < np.mean(unfamiliarity(fitted, correlated(10_000, 1)) > 1) < 0.015


def test_ordinary_values_in_a_new_combination_are_flagged(fitted):
    shuffled = np.random.default_rng(2).permuted(correlated(200, 1), axis=0)
    assert (unfamiliarity(fitted, shuffled) > 1).all()


def test_too_few_images_or_patients_give_no_detector():
    assert fit_familiarity(correlated(LEAST_IMAGES - 1, 0), np.arange(LEAST_IMAGES - 1)) == {}
    assert fit_familiarity(correlated(400, 0), np.arange(400) % 3) == {}
    assert not unfamiliarity({}, correlated(2, 0)).any()


def test_the_default_model_rules_nothing_out_for_a_picture_that_is_no_mammogram():
    pictures = [mammogram_from_array(picture, ImageInfo(name)) for name, picture in other_pictures()]
    result = analyze(pictures, workers=0)
    assert len(result.exams) + len(result.skipped) == len(pictures)
    assert [exam.images[0].path for exam in result.exams if not exam.unfamiliar] == []
    for exam in result.exams:
        assert (exam.birads.prediction_set, exam.birads.calibrated_on) == (tuple("abcd"), None)
        assert exam.vas.interval == (0, 100)
