import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, log_loss

from MammoDensityLib.adaptation import birads
from MammoDensityLib.adaptation.methods import METHODS
from MammoDensityLib.adaptation.sample import sample_of
from MammoDensityLib.adaptation.summary import outcome_of, summarise_fit
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.pipeline.scoring import Scorer
from MammoDensityLib.profile.site_profile import read_profile, write_profile
from MammoDensityLib.uncertainty.site_spread import widened
from Testing.adaptation.simulated import FakeModel, changed, fitted, site
from Testing.builders import bundle_with

BUNDLES = dict.fromkeys(("birads", "vas"), bundle_with())


def warned(fit, text):
    return any(text in warning for warning in fit.warnings)


@pytest.fixture(scope="module")
def shifted():
    exams = site(40, shift=3, vas=(20, 0.8))
    return exams, fitted(exams)


def test_the_figures_before_are_those_of_an_analysis_and_those_after_are_better(shifted):
    exams, fit = shifted
    results = [Scorer(BUNDLES, None, 0.9).score(exam) for exam in exams]
    labels = [exam.images[0].info.labels for exam in exams]
    categories = ["abcd".index(result.birads.category) for result in results]
    kappa = cohen_kappa_score([label.density for label in labels], categories, labels=range(4), weights="linear")
    errors = [result.vas.mean - label.vas for result, label in zip(results, labels, strict=True)]
    birads, vas = fit.heads["birads"].figures, fit.heads["vas"].figures
    assert birads["linear_kappa"].before.value == pytest.approx(kappa)
    assert vas["bias"].before.value == pytest.approx(np.mean(errors), abs=1e-3)
    assert birads["log_loss"].change.high < 0
    assert vas["rmse"].change.high < 0


def test_the_figures_before_carry_the_models_spread_between_sites():
    exams, bundle = site(4, vas=(0, 1)), with_spread()
    figures = fitted(exams, FakeModel(bundle)).heads["birads"].figures
    images = np.array([[image.logits["birads"] for image in exam.images] for exam in exams])
    wide = [np.exp(widened(logits, bundle.heads["birads"])).mean(axis=0) for logits in images]
    labels = [exam.images[0].info.labels.density for exam in exams]
    assert figures["log_loss"].before.value == pytest.approx(log_loss(labels, wide, labels=range(4)))


def with_spread():
    bundle = bundle_with()
    return replace(bundle, heads={name: replace(head, site_spread=3.0) for name, head in bundle.heads.items()})


def test_a_small_profile_that_changes_nothing_reports_no_change():
    """Four patients are too few to choose a correction, and an analysis under their profile stays widened."""
    fit = fitted(site(4, vas=(0, 1)), FakeModel(with_spread()))
    assert fit.heads["birads"].figures["log_loss"].change.value == pytest.approx(0)
    assert fit.heads["vas"].figures["rmse"].change.value == pytest.approx(0)


@pytest.mark.parametrize("patients", [2, 8, 9])
def test_a_profile_is_fitted_on_the_logits_that_an_analysis_applies_it_to(patients):
    exams, bundle = site(patients, seed=1, shift=2, vas=(20, 0.8)), with_spread()
    profile = fitted(exams, FakeModel(bundle), method="vector").profile
    scorer = Scorer(dict.fromkeys(bundle.heads, bundle), profile, 0.9)

    def as_analysed(image):
        return replace(image, logits={head: scorer.logits(head, [image])[0] for head in bundle.heads})

    analysed = [replace(exam, images=tuple(map(as_analysed, exam.images))) for exam in exams]
    expected = fitted(analysed, method="vector").profile
    assert (profile.birads.layer, profile.vas.scale) == (expected.birads.layer, expected.vas.scale)


def test_a_written_profile_calibrates_an_analysis_at_any_level(shifted, tmp_path):
    exams, fit = shifted
    write_profile(tmp_path / "site.json", fit.profile)
    profile = read_profile(tmp_path / "site.json")
    assert profile == fit.profile
    narrow, wide, beyond = (Scorer(BUNDLES, profile, level).score(exams[0]) for level in (0.5, 0.95, 0.99))
    assert narrow.birads.calibrated_on == wide.vas.calibrated_on == "40 patients of Clinic"
    assert np.ptp(narrow.vas.interval) < np.ptp(wide.vas.interval)
    assert beyond.birads.calibrated_on is None


def test_a_profile_holds_no_identifier_and_no_path(shifted, tmp_path):
    write_profile(tmp_path / "site.json", shifted[1].profile)
    text = (tmp_path / "site.json").read_text()
    assert not any(word in text for word in ("woman", "visit", "secret", ".png"))
    profile = shifted[1].profile
    assert (profile.kinds, profile.manufacturers, len(profile.pixel_hashes)) == (("ffdm",), ("Acme",), 80)


def test_the_order_of_the_table_and_the_patients_names_change_nothing(shifted):
    exams, fit = shifted
    other = [replace(exam, patient_id=exam.patient_id[::-1], images=exam.images[::-1]) for exam in reversed(exams)]
    assert fitted(other).profile == fit.profile


def test_the_summary_is_plain_text_in_json(shifted):
    summary = json.loads(json.dumps(summarise_fit(outcome_of(shifted[1], Path())), allow_nan=False))
    birads, vas = summary["tables"]
    assert birads["rows"][0][:2] == ["Linear kappa", f"{shifted[1].heads['birads'].figures['linear_kappa'].before:.2f}"]
    assert "Sets: calibrated on 40 patients of Clinic." in birads["notes"]
    assert vas["title"] == "VAS: put on your readers' scale"
    assert [line.split(":")[0] for line in summary["verdict"]] == ["BI-RADS", "VAS"]


def test_python_gets_the_verdict_and_the_figures_as_plain_values(shifted):
    outcome = outcome_of(shifted[1], Path("site.json"), ["A note."])
    assert (outcome.better, outcome.more_patients, outcome.warnings[0]) == (True, 60, "A note.")
    assert outcome.figures["vas"]["rmse"]["after"] == vars(shifted[1].heads["vas"].figures["rmse"].after)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("patients", [2, 3])
def test_a_handful_of_patients_fit_and_are_told_how_many_are_needed(method, patients):
    exams = [changed(exam, density=1 + index % 2) for index, exam in enumerate(site(patients, vas=(0, 1)))]
    fit = fitted(exams, method=method, ridge=0)
    assert fit.profile.birads.method == ("none" if method == "auto" else method)
    assert warned(
        fit, f"sets are uncalibrated at the level 0.9: that needs 9 labelled patients, and there are {patients}"
    )
    assert warned(fit, "No exam has the category a or d")
    assert "not calibrated" in outcome_of(fit, Path()).tables[1]["notes"][1]


def test_a_patient_has_one_score_however_many_exams():
    fit = fitted(site(9, vas=(0, 1), visits=3))
    assert len(fit.profile.birads.calibration.scores) == len(fit.profile.vas.calibration.scores) == 9
    assert (fit.heads["vas"].patients, fit.heads["vas"].exams, fit.heads["vas"].images) == (9, 27, 54)
    assert not warned(fit, "uncalibrated")


def test_each_head_is_fitted_on_the_exams_that_have_its_label():
    exams = site(14, vas=(0, 1))
    partial = [changed(exam, **{"density" if index < 4 else "vas": None}) for index, exam in enumerate(exams)]
    assert {head: part.patients for head, part in fitted(partial).heads.items()} == {"birads": 10, "vas": 4}
    one_score = fitted(partial[3:])
    assert one_score.profile.vas is None
    assert warned(one_score, "VAS labels were not used: they cover fewer than 2 patients")
    assert warned(fitted(exams, heads=["vas"]), "BI-RADS labels were not used: the model has no such head")


def test_an_image_without_a_label_takes_its_breasts_and_then_its_exams():
    [exam] = site(1)
    left, right = changed(changed(exam, [0], density=1), [1], density=2).images
    blank = changed(exam, density=None).images[0]
    extra = [replace(blank, info=replace(blank.info, laterality=side, view="MLO")) for side in ("L", None)]
    images = [replace(image, pixel_hash=str(index)) for index, image in enumerate([left, right, *extra])]
    sample = sample_of([replace(exam, images=tuple(images))], "birads")
    assert (sample.image_labels.tolist(), sample.labels.tolist()) == ([1, 2, 1, 2], [2])


def test_unfamiliar_images_have_no_say():
    exams, wild = site(12), {"birads": np.array([50.0, 0, 0, 0])}
    odd = [changed(exams[0], [0], ood_reasons=("odd",)), changed(exams[1], ood_reasons=("odd",)), *exams[2:]]
    fit = fitted(odd, method="vector")
    assert (fit.heads["birads"].patients, fit.heads["birads"].images) == (11, 21)
    assert [item.reason for item in fit.skipped] == ["unfamiliar: odd"] * 2
    assert warned(fit, "Unfamiliar images were left out")
    assert fitted([changed(odd[0], [0], logits=wild), *odd[1:]], method="vector").profile == fit.profile


def test_a_site_that_is_unfamiliar_as_a_whole_is_fitted_with_a_warning():
    fit = fitted([changed(exam, ood_reasons=("odd",)) for exam in site(10)])
    assert fit.heads["birads"].patients == 10
    assert warned(fit, "In 10 of 10 exams every image is unfamiliar")


def test_images_that_the_model_was_trained_on_are_named_wherever_the_profile_is():
    exams, bundle = site(10), bundle_with()
    known = replace(bundle.training_data, pixel_hashes=tuple(exam.images[0].pixel_hash for exam in exams[:3]))
    fit = fitted(exams, FakeModel(replace(bundle, training_data=known)))
    assert warned(fit, "trained on images of 3 of these patients")
    assert fit.profile.birads.calibration.calibrated_on == "10 patients of Clinic, 3 of whom the model was trained on"


def test_a_sound_site_gets_no_warning():
    assert fitted(site(60, shift=1, vas=(20, 0.8))).warnings == ()


def test_one_picture_under_two_patients_counts_once_and_warns():
    exams = site(4)
    fit = fitted([*exams, replace(exams[0], patient_id="twin")])
    assert warned(fit, "listed under different patients (2 in all)")
    assert fit.profile == fitted(exams).profile
    assert ["is a duplicate of" in item.reason for item in fit.skipped] == [True, True]


@pytest.mark.parametrize("method", ["vector", "matrix"])
def test_many_images_of_few_patients_are_too_few_for_vector_and_matrix_calibration(method):
    assert warned(fitted(site(10, visits=6), method=method), "needs about 100 patients, however many images")


def test_auto_counts_neither_images_nor_copies_towards_vector_and_matrix_calibration(monkeypatch):
    monkeypatch.setattr(birads, "fit_calibration", lambda *_, **__: pytest.fail("it competed"))
    exams = site(10, visits=6)
    copies = [replace(exam, patient_id=f"copy {index}") for index, exam in enumerate(exams * 2)]
    assert fitted([*exams, *copies]).heads["birads"].patients == 10


def test_each_head_remembers_the_kinds_that_it_had_labels_for():
    exams = site(6, vas=(0, 1))
    raw = [changed(exam, density=None) for exam in site(2, seed=1, vas=(0, 1))]
    raw = [replace(e, images=tuple(replace(i, info=replace(i.info, kind="raw")) for i in e.images)) for e in raw]
    profile = fitted([*exams, *raw]).profile
    assert (profile.kinds_in("birads"), profile.kinds_in("vas")) == (("ffdm",), ("ffdm", "raw"))


def test_a_reversed_scale_warns():
    exams = [changed(exam, density=3 - exam.images[0].info.labels.density) for exam in site(20, vas=(100, -1))]
    fit = fitted(exams)
    assert warned(fit, "BI-RADS labels do not rise")
    assert warned(fit, "VAS labels do not rise")


def test_the_verdict_on_a_shifted_site_gives_the_gain_and_the_labels_to_add(shifted):
    fit = shifted[1]
    kappa, verdict = fit.heads["birads"].figures["linear_kappa"], fit.verdicts["birads"]
    assert (verdict.better, verdict.more_patients, fit.verdicts["vas"].better) == (True, 60, True)
    assert f"is better than none. Kappa goes from {kappa.before.value:.2f} to {kappa.after.value:.2f}" in verdict.text


def test_a_method_that_did_harm_says_so():
    verdict = fitted(site(12), method="finetune").verdicts["birads"]
    assert verdict.better is False
    assert "worse than none" in verdict.text
    assert "try the method auto" in verdict.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "one of auto"),
        ({"ridge": float("nan")}, "ridge must be"),
        ({"ridge": "ten"}, "ridge must be"),
        ({"level": 90}, "between 0"),
        ({"readout": "best"}, "'best' does not suit"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(MammoDensityError, match=message):
        fitted(site(5, vas=(0, 1)), **options)


def test_fitting_needs_only_what_slicer_ships():
    heavy = {"torch", "sklearn", "matplotlib", "pandas"}
    code = f"import sys, MammoDensityLib.adaptation.unlabelled; sys.exit(bool({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
