"""A site whose images are all unlike the model's training images."""

from dataclasses import replace

import numpy as np
import pytest

from MammoDensityLib.pipeline.scoring import Scorer
from MammoDensityLib.profile.site_profile import read_profile, write_profile
from MammoDensityLib.uncertainty.unfamiliar import UNLIKE_TRAINING
from Testing.adaptation.simulated import changed, fitted, site
from Testing.builders import bundle_with

FAR = dict.fromkeys(("birads", "vas"), np.full(8, 6.0))


def unlike(exams):
    return [changed(exam, ood_reasons=(UNLIKE_TRAINING,)) for exam in exams]


@pytest.fixture(scope="module")
def fit():
    return fitted([*unlike(site(20)), replace(changed(unlike(site(1, seed=5))[0], features=FAR), patient_id="chest")])


@pytest.fixture
def score(fit, tmp_path):
    write_profile(tmp_path / "site.json", fit.profile)
    return Scorer(dict.fromkeys(("birads", "vas"), bundle_with()), read_profile(tmp_path / "site.json"), 0.9).score


def test_the_odd_one_out_is_not_fitted_on_and_the_site_is_told(fit):
    assert [item.reason for item in fit.skipped].count(f"unfamiliar: {UNLIKE_TRAINING}") >= 2
    assert 17 <= fit.heads["birads"].patients <= 20
    assert any("no longer flagged as unfamiliar" in warning for warning in fit.warnings)


def test_new_exams_of_the_site_get_calibrated_sets(score):
    results = [score(exam) for exam in unlike(site(100, seed=1))]
    # Distances in 8 features scatter far more than in a real model's hundreds.
    assert sum(bool(result.birads.calibrated_on) and not result.unfamiliar for result in results) >= 75


def test_a_head_without_labels_still_rules_nothing_out(score):
    result = score(changed(unlike(site(1))[0], features=dict.fromkeys(FAR, np.zeros(8))))
    assert result.birads.calibrated_on
    assert (result.vas.interval, result.vas.calibrated_on) == ((0, 100), None)
    assert any("no VAS labels" in reason for reason in result.review)


def test_other_pictures_and_other_reasons_stay_flagged(score):
    [exam] = unlike(site(1))
    for result in map(score, (changed(exam, features=FAR), changed(exam, ood_reasons=("no breast", UNLIKE_TRAINING)))):
        assert result.unfamiliar
        assert result.birads.calibrated_on is None


def test_a_familiar_site_or_a_tiny_one_stores_no_look():
    assert fitted(site(10)).profile.look is None
    assert fitted(unlike(site(8))).profile.look is None
