"""Calibration to a site's known shares, without labels."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from MammoDensityLib.adaptation.methods import parse_mix
from MammoDensityLib.adaptation.mix import expected_calibration
from MammoDensityLib.adaptation.unlabelled import fit_mix, sample_exams
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.exams.scan import Inventory
from MammoDensityLib.pipeline.scoring import Scorer
from MammoDensityLib.profile.site_profile import read_profile, write_profile
from MammoDensityLib.uncertainty.sets import prediction_sets
from MammoDensityLib.uncertainty.unfamiliar import UNLIKE_TRAINING
from Testing.adaptation.simulated import FakeModel, changed, fitted, site
from Testing.builders import bundle_with

USUAL = (0.1, 0.4, 0.4, 0.1)


def unlabelled(patients, **options):
    return [changed(exam, density=None) for exam in site(patients, **options)]


def placed(exams, shares=USUAL):
    return fit_mix(exams, FakeModel(), shares, name="Clinic")


def analysed(exams, profile):
    scorer = Scorer({"birads": bundle_with()}, profile, 0.9)
    return [scorer.score(exam) for exam in exams]


def counts(exams, profile):
    categories = [exam.birads.category for exam in analysed(exams, profile)]
    return [*map(categories.count, "abcd")]


def with_logits(exams, change):
    def image_with(image):
        return replace(image, logits={"birads": change(image.logits["birads"])})

    return [replace(exam, images=tuple(map(image_with, exam.images))) for exam in exams]


def warned(fit, text):
    return any(text in warning for warning in fit.warnings)


@pytest.mark.parametrize(
    "mix",
    [
        *("10/40/35/15", " 10 / 40 / 35 / 15 ", "10%/40%/35%/15%", "10,40,35,15", "10, 40, 35, 15", "10 40 35 15"),
        *("10:40:35:15", "10-40-35-15", "10;40;35;15", "0.1/0.4/0.35/0.15", "0,1/0,4/0,35/0,15", ".1,.4,.35,.15"),
        *("10,0 %; 40,0 %; 35,0 %; 15,0 %", "d=15, c=35, b=40, a=10", "A:10 B:40 C:35 D:15", "[10, 40, 35, 15]"),
        *([10, 40, 35, 15], np.array([0.1, 0.4, 0.35, 0.15]), {"d": 15, "a": 10, "B": 40, "c": 35}),
    ],
)
def test_shares_are_read_as_people_type_them(mix):
    assert parse_mix(mix) == pytest.approx((0.1, 0.4, 0.35, 0.15))


def test_rounded_percentages_need_not_add_up_exactly():
    assert parse_mix("33/33/33/0") == pytest.approx((1 / 3, 1 / 3, 1 / 3, 0))


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        *((mix, "four percentages of a") for mix in ("", "50/50", "10/40/40/5/5", "-10/60/40/10", "10/-40/40/10", 10)),
        *((mix, "four percentages of a") for mix in ("a=10 a=40 c=40 d=10", "a=10 40 40 10", [np.nan] * 4, [None] * 4)),
        ("10/40/4/10", "adds up to 64"),
        ("0/0/0/0", "adds up to 0"),
        ("0/100/0/0", "single category"),
    ],
)
def test_other_shares_are_refused(mix, message):
    with pytest.raises(MammoDensityError, match=message):
        parse_mix(mix)


@pytest.mark.parametrize("wanted", [(5, 20, 20, 5), (1, 2, 32, 15), (0, 30, 20, 0), (0, 0, 25, 25), (20, 0, 25, 5)])
@pytest.mark.parametrize("scale", [0.001, 1, 30])
def test_the_sample_comes_out_in_the_shares_whatever_the_scale_of_the_logits(wanted, scale):
    random = np.random.default_rng(0)
    exams = with_logits(unlabelled(50), lambda logits: scale * (logits + random.normal(size=4)))
    assert counts(exams, placed(exams, np.divide(wanted, 50)).profile) == pytest.approx(wanted, abs=1)


def test_a_shifted_site_gains_kappa_and_its_sets_cover_without_claiming_to():
    exams = site(600, seed=1, shift=2.5)
    labels = ["abcd"[exam.images[0].info.labels.density] for exam in exams]
    fit = placed(unlabelled(150, shift=2.5), [labels.count(category) / 600 for category in "abcd"])
    before, after = (analysed(exams, profile) for profile in (None, fit.profile))
    kappas = [cohen_kappa_score(labels, [e.birads.category for e in run], weights="linear") for run in (before, after)]
    assert kappas[1] > kappas[0] + 0.15
    assert np.mean([label in exam.birads.prediction_set for label, exam in zip(labels, after, strict=True)]) > 0.85
    assert {exam.birads.calibrated_on for exam in after} == {None}
    assert "uncalibrated_level" not in after[0].review_codes
    assert "probably better than none" in fit.verdicts["birads"].text


def test_the_sets_miss_half_as_often_as_the_level_allows_if_the_probabilities_are_right():
    probabilities = np.random.default_rng(0).dirichlet([1, 4, 4, 1], 500)
    sets = prediction_sets(probabilities, 0.9, expected_calibration(probabilities).threshold(0.9))
    assert (probabilities * sets).sum(axis=1).mean() == pytest.approx(0.95, abs=0.001)


def test_a_model_that_tells_nothing_apart_stays_unsure():
    exams = with_logits(unlabelled(20), lambda logits: logits / 1000)
    assert np.mean([len(exam.birads.prediction_set) for exam in analysed(exams, placed(exams).profile)]) > 3.5


def test_a_profile_is_read_as_it_was_written(tmp_path):
    profile = placed(unlabelled(20)).profile
    for each in (fitted(site(4)).profile, profile):
        write_profile(tmp_path / "site.json", each)
        assert json.loads((tmp_path / "site.json").read_text())["format_version"] == 3
        assert read_profile(tmp_path / "site.json") == each
    assert "20 unlabelled exams of Clinic come out as 10/40/40/10" in profile.notes[0]


def test_labels_and_patients_change_no_threshold():
    exams = site(20)
    nameless = placed([replace(exam, patient_id=None) for exam in unlabelled(20)])
    assert placed(exams).profile == nameless.profile
    assert warned(nameless, "20 of 20 exams name no patient")


def test_a_large_representative_sample_gets_no_warning_and_no_promise():
    exams = unlabelled(120)
    fit = placed(exams, np.divide(counts(exams, None), 120))
    assert fit.warnings == ()
    assert "probably no better than none" in fit.verdicts["birads"].text


def test_a_small_sample_is_counted_by_patient():
    fit = placed(unlabelled(12, visits=10))
    assert warned(fit, "The sample is small: with 12 patients")
    assert "too few to tell" in fit.verdicts["birads"].text


def test_an_enriched_sample_warns_by_its_scores_and_by_its_labels():
    dense = [exam for exam in site(120) if exam.images[0].info.labels.density > 1]
    assert warned(placed([changed(exam, density=None) for exam in dense]), "may be enriched")
    assert warned(placed(dense), "labels in the table come out as 0/0/")
    assert warned(placed(dense, (0.4, 0.1, 0.1, 0.4)), "is unusual")


def test_unfamiliar_exams_count_in_the_shares_and_stay_flagged():
    first, *others = unlabelled(21)
    exams = [changed(exam, ood_reasons=(UNLIKE_TRAINING,)) for exam in others]
    fit = placed([changed(first, ood_reasons=("no breast was found",)), *exams, exams[0]])
    assert (fit.mix.exams, len(fit.skipped), counts(exams, fit.profile)) == (20, 4, [2, 8, 8, 2])
    assert all(exam.unfamiliar for exam in analysed(exams, fit.profile))


def test_what_places_no_threshold_is_refused():
    with pytest.raises(MammoDensityError, match="at least 4 patients"):
        placed(unlabelled(3, visits=4))
    with pytest.raises(MammoDensityError, match="the same score"):
        placed(with_logits(unlabelled(5), np.zeros_like))
    with pytest.raises(MammoDensityError, match="no BI-RADS head"):
        sample_exams(Inventory((), ()), ["vas"])
