from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import Ridge

from MammoDensityLib.uncertainty.vas_estimates import BINS
from training.data.rows import DENSITY, exam_means, vas_logit
from training.fits.dinov2.frozen import Sample, fit_heads, fit_score
from training.fits.dinov2.recipes import FrozenRecipe
from training.heads.distributions import balanced, category_limits, fit_categories, fit_vas
from training.heads.links import threshold_rows
from training.recipe import read_recipe

RECIPE = FrozenRecipe.checked(read_recipe("default-1"))
RIDGE_ALONE = replace(RECIPE, restyled=0, exported=0)


def sample_with(patients=120, views=2):
    """Features 0 and 1 both show the density; the rest are noise."""
    random, exam = np.random.default_rng(0), np.repeat(np.arange(patients), views)
    density = random.integers(0, 4, patients)[exam].astype(float)
    features = random.normal(size=(len(exam), 8)).astype(np.float32)
    features[:, :2] = density[:, None] + 0.4 * features[:, :2]
    nothing, zeros = np.full(len(exam), np.nan), np.zeros(len(exam), dtype=int)
    return Sample(nothing, zeros, exam.astype(str), exam, zeros > 0, density, nothing, features, features, features)


def test_without_the_other_penalties_the_score_is_scikit_learns_ridge():
    sample = sample_with()
    standard = sample.original / sample.original.std(axis=0)
    expected = Ridge(RECIPE.ridge * len(sample)).fit(standard, sample.density).predict(standard)
    assert fit_score(sample, DENSITY, RIDGE_ALONE)(sample.original)[:, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("copy", ["restyled", "exported"])
def test_the_score_drops_a_feature_that_changes_in_copies_even_of_unlabelled_images(copy):
    sample = sample_with()
    unlabelled = sample.exam >= 60
    augmented = sample.original.copy()
    augmented[unlabelled, 0] += 10
    sample = replace(sample, **{copy: augmented}, density=np.where(unlabelled, np.nan, sample.density))
    unsteady, steady = fit_score(sample, DENSITY, RECIPE).weight[0, :2]
    assert abs(unsteady) < 0.1 * steady


def test_exam_means_and_balanced_weights():
    assert exam_means(np.array([1.0, 5.0, 3.0]), np.array([7, 2, 7])).tolist() == [5, 2]
    assert balanced(np.array([0, 0, 1]), np.array([1.0, 3.0, 5.0]), np.array([0.4, 0.6])) == pytest.approx(
        [0.1, 0.3, 0.6]
    )


def test_the_category_head_recovers_the_model_that_drew_the_labels():
    random = np.random.default_rng(0)
    scores = random.uniform(0, 3, (20_000, 1))
    logits = 3 * scores * np.arange(4) + [0, -2, -6.5, -14]
    head = fit_categories(scores, (logits + random.gumbel(size=logits.shape)).argmax(axis=1), np.ones(len(scores)))
    assert special.softmax(head(scores), axis=1) == pytest.approx(special.softmax(logits, axis=1), abs=0.02)


def test_a_missing_category_leaves_the_head_finite():
    head = fit_categories(np.array([[1.0], [1.2], [2.0]]), np.array([1, 1, 2]), np.ones(3))
    assert np.isfinite(head.bias).all()
    assert head(np.array([[1.0], [2.0]])).argmax(axis=1).tolist() == [1, 2]


def test_the_vas_head_recovers_a_logit_normal_distribution_from_its_categories_alone():
    random, limits = np.random.default_rng(0), category_limits(np.array(RECIPE.vas_medians))
    assert 101 * special.expit(limits[1:, 0]) == pytest.approx([9.6, 30.0, 65.7], abs=0.1)
    scores = random.uniform(0, 3, (20_000, 1))
    categories = np.searchsorted(limits[1:, 0], random.normal(1.2 * scores[:, 0] - 2.5, 0.5))
    head = fit_vas(scores, limits[categories], np.ones(len(scores)))
    found = special.softmax(head(np.array([[1.5]]))[0]).cumsum()
    assert found[:-1] == pytest.approx(stats.norm(-0.7, 0.5).cdf(vas_logit(BINS[:-1] + 0.5)), abs=0.02)


def test_with_readers_scores_the_vas_head_is_least_squares_despite_a_far_outlier():
    random = np.random.default_rng(0)
    scores = random.uniform(-2, 1, (2000, 1))
    logits = np.append(4.5, random.normal(scores[1:, 0], 0.15))
    line = stats.linregress(scores[:, 0], logits)
    expected = stats.norm(line.intercept, np.std(logits - line.slope * scores[:, 0]))
    found = special.softmax(fit_vas(scores, logits[:, None] + (-0.02, 0.02), np.ones(2000)).bias).cumsum()
    assert found[:-1] == pytest.approx(expected.cdf(vas_logit(BINS[:-1] + 0.5)), abs=0.005)


@pytest.mark.parametrize("folds", [2, 5])
@pytest.mark.parametrize("head", ["birads", "vas"])
def test_a_patients_label_reaches_her_held_out_logits_neither_through_the_score_nor_through_the_link(head, folds):
    sample = sample_with(patients=40)
    own = sample.patient == "0"
    changed = replace(sample, density=np.where(own, 3 - sample.density, sample.density))
    first, second = (fit_heads(each, replace(RECIPE, folds=folds))[head] for each in (sample, changed))
    assert np.array_equal(first.held_out[own], second.held_out[own])
    assert not np.allclose(first.layer.weight, second.layer.weight)


def test_an_exam_takes_the_category_of_its_denser_breast():
    """Every exam with a breast of c has one of a, so their mean is b, and no exam is."""
    sample = sample_with()
    sample = sample[sample.density != 1]
    uneven = sample.density == 2
    sample = replace(sample, density=np.where(uneven & (np.arange(len(sample)) % 2 == 0), 0, sample.density))
    categories = fit_heads(sample, RECIPE)["birads"].layer(sample.original[uneven]).argmax(axis=1)
    assert np.mean(categories == 2) > 0.7


def test_film_sets_the_thresholds_only_when_there_is_nothing_else():
    sample = sample_with(patients=6, views=1)
    everything, film = np.ones(6, dtype=bool), sample.exam < 4
    assert threshold_rows(replace(sample, film=film)).tolist() == (~film).tolist()
    assert threshold_rows(replace(sample, film=everything)).all()
