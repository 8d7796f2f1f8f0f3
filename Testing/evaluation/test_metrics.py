import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.evaluation.metrics import Counts, Overlap
from MammoDensityLib.io.mammogram import Labels
from MammoDensityLib.profile.site_appearance import SiteAppearance
from MammoDensityLib.results import Skipped
from MammoDensityLib.storage.documents import write_json
from MammoDensityLib.uncertainty.unfamiliar import UNLIKE_TRAINING
from Testing.evaluation.simulated import (
    SHIFT,
    evaluation_of,
    full_evaluation,
    scorer_of,
    simulated_exams,
    simulated_model,
    simulated_profile,
    with_images,
    with_info,
)

pytestmark = pytest.mark.usefixtures("few_draws")
EXAMS = list(simulated_exams(12))
BIRADS_ONLY = simulated_model(["birads"])


def written(evaluation, folder):
    write_json(folder / "metrics.json", evaluation.to_dict())
    return json.loads((folder / "metrics.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)


def key_paths(value, path=()):
    """Lists add nothing to a path."""
    if isinstance(value, dict):
        return {path}.union(*(key_paths(item, (*path, key)) for key, item in value.items()))
    return {path}.union(*(key_paths(item, path) for item in value)) if isinstance(value, list) else {path}


def test_every_key_of_format_1_is_still_written(tmp_path):
    """The sample is a file of the first release, with its long lists cut to one item."""
    sample = json.loads((Path(__file__).parent / "metrics-1.json").read_text(encoding="utf-8"))
    document = written(full_evaluation(), tmp_path)
    assert sample["format_version"] == document["format_version"] == 1
    assert key_paths(sample) <= key_paths(document)


def test_the_docs_define_every_key(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))
    assert {key for path in key_paths(written(full_evaluation(), tmp_path)) for key in path} - documented == set()


def test_the_same_exams_give_the_same_file(tmp_path):
    assert written(evaluation_of(EXAMS), tmp_path) == written(evaluation_of(EXAMS), tmp_path)


def test_a_profile_is_set_against_the_model_without_it():
    evaluation, plain = full_evaluation(), evaluation_of(simulated_exams(100))
    for head in ("birads", "vas"):
        adapted, expected = getattr(evaluation, head), getattr(plain, head)
        for name, change in adapted.without_profile.change.items():
            before = getattr(expected, name).value
            assert getattr(adapted.without_profile, name).value == before
            assert change.value == pytest.approx(getattr(adapted, name).value - before)
        assert (adapted.calibrated_on, expected.without_profile) == ("simulated labels", None)
    assert evaluation.vas.without_profile.change["bias"].value == pytest.approx(-SHIFT, abs=0.1)
    before = evaluation.birads.without_profile
    assert before.distributions.p_overestimates < 0.001 < evaluation.birads.distributions.p_overestimates
    assert before.kl_t_test.statistic > 0


def test_a_profile_of_one_head_is_compared_on_that_head():
    evaluation = evaluation_of(EXAMS, profile=replace(simulated_profile(), vas=None))
    assert evaluation.birads.without_profile and not evaluation.vas.without_profile
    assert not any(readout.with_profile for readout in evaluation.vas.readouts)


def test_squires_assessments_cover_every_readout():
    vas = full_evaluation().vas
    everything = {"label", "regression", "other_views", "between_readers"}
    assert {readout.name: set(readout.uncertainty_against) for readout in vas.readouts} == {
        "classification, distribution-free, with profile": everything - {"regression"},
        "classification, distribution-free": everything,
        "classification, gamma": everything,
        "ordinal, distribution-free": everything,
        "ordinal, logistic": everything,
        "regression": set(),
    }
    assert vas.readouts[0].by_exam.rmse.value == vas.rmse.value
    assert (len(vas.predictions_against_each_other), len(vas.uncertainties_against_each_other)) == (10, 6)


def test_each_difference_is_the_papers():
    exams = list(simulated_exams(100))
    images = [image.vas for exam in exams for image in scorer_of().score(exam).images]
    means, uncertainties = np.array([(image.mean, image.uncertainty) for image in images]).T
    readers = np.array([image.info.labels.vas_readers for exam in exams for image in exam.images])
    regression = [image.logits["vas"][0] for exam in simulated_exams(100, "regression") for image in exam.images]
    differences = {
        "label": means - readers.mean(axis=1),
        "regression": means - np.clip(regression, 1, 100),
        "other_views": means - (means.reshape(-1, 4).sum(axis=1).repeat(4) - means) / 3,
        "between_readers": readers[:, 0] - readers[:, 1],
    }
    trends = full_evaluation().vas.readouts[1].uncertainty_against
    for name, difference in differences.items():
        expected = stats.spearmanr(uncertainties, np.abs(difference)).statistic
        assert trends[name].spearman.value == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("usable", "assessed", "warning"), [(5, [20] * 3, "28 of 48"), (0, [48] * 2, "it is left out")]
)
def test_images_that_a_compared_model_cannot_use_are_warned_of(usable, assessed, warning):
    evaluation = evaluation_of(EXAMS, compare=[("regression", simulated_exams(usable, "regression"))])
    assert [readout.by_image.count for readout in evaluation.vas.readouts] == assessed
    assert evaluation.vas.count == 12
    assert warning in evaluation.warnings[0]


def test_images_that_were_fitted_on_are_counted_and_warned_of_first():
    hashes = tuple(image.pixel_hash for exam in EXAMS[:2] for image in exam.images)
    evaluation = evaluation_of(EXAMS, simulated_model(fitted_on=hashes), simulated_profile(hashes[:3]))
    assert evaluation.fitted_on == (Overlap("model", "toy", 8), Overlap("profile", "Our site", 3))
    assert evaluation.warnings[0].startswith("The model toy was fitted on 8 of these 48 images")
    assert evaluation.warnings[1].startswith("The profile Our site was fitted on 3 of these 48 images")


def test_a_manufacturer_that_the_profile_did_not_see_is_warned_of():
    evaluation = evaluation_of([with_info(EXAMS[0], manufacturer="Acme")], profile=simulated_profile())
    assert "manufacturer Acme" in evaluation.warnings[0]


def test_coverage_that_is_surely_too_low_is_warned_of():
    def shortfalls(exams):
        return [warning for warning in evaluation_of(exams, BIRADS_ONLY).warnings if "falls short" in warning]

    assert not shortfalls(EXAMS)
    [warning] = shortfalls([with_info(exam, labels=Labels(0)) for exam in EXAMS])
    assert warning.startswith("The BI-RADS coverage")


def test_images_that_a_profile_recognises_are_familiar_in_the_heads_that_it_adapts():
    def new_if_cc(image):
        return replace(image, ood_reasons=(UNLIKE_TRAINING,)) if image.info.view == "CC" else image

    exams = [with_images(exam, new_if_cc) for exam in EXAMS]
    exams[0] = with_images(EXAMS[0], lambda image: replace(image, ood_reasons=(UNLIKE_TRAINING,)))
    evaluation = evaluation_of(
        exams, profile=replace(simulated_profile(), vas=None, look=SiteAppearance("birads", (0,), (1,)))
    )
    first = evaluation.vas.readouts[0]
    assert (evaluation.counts.unfamiliar_images, first.by_image.count) == (0, 26)
    assert first.by_exam.rmse == evaluation.vas.rmse
    assert evaluation.warnings[0].startswith("Do not rely on the VAS")


def test_every_image_is_accounted_for():
    lost = Skipped("lost.png", "it is damaged")
    exams = [
        *EXAMS[:3],
        with_images(EXAMS[3], lambda image: replace(image, ood_reasons=("odd",))),
        replace(with_info(EXAMS[4], labels=Labels()), skipped=(lost,)),
        replace(EXAMS[5], images=(), skipped=(lost,)),
    ]
    evaluation = evaluation_of(exams, BIRADS_ONLY)
    assert evaluation.counts == Counts(4, 4, 16, 1, 4, unlabelled_images=4, skipped_images=2)
    assert evaluation.warnings[0].startswith("Unfamiliar images: 4 of 16")
    assert [(group.name, group.exams) for group in evaluation.by[0].groups] == [
        ("familiar", 3),
        ("with an unfamiliar image", 1),
    ]
    with pytest.raises(MammoDensityError, match=r"lost\.png: it is damaged"):
        evaluation_of(exams[4:], BIRADS_ONLY)


def test_each_head_uses_the_exams_that_have_its_label():
    one_view = with_images(EXAMS[0], lambda image: image if image.info.view == "CC" else unlabelled(image))
    exams = [one_view, *(with_info(exam, labels=Labels(1)) for exam in EXAMS[1:4])]
    evaluation = evaluation_of([*exams, *(with_info(exam, labels=Labels(vas=20)) for exam in EXAMS[4:6])])
    assert (evaluation.birads.exams, evaluation.vas.count, evaluation.vas.readouts[0].by_image.count) == (4, 3, 10)
    assert sum(item.count for item in evaluation.vas.readouts[0].uncertainty_against["other_views"].bins) == 12


def unlabelled(image):
    return replace(image, info=replace(image.info, labels=Labels()))


def test_what_is_undefined_is_null(tmp_path):
    document = written(evaluation_of([with_info(exam, labels=Labels(1)) for exam in EXAMS]), tmp_path)
    birads = document["birads"]
    for figure in (birads["linear_kappa"], birads["macro_auc"], birads["categories"]["d"]["recall"]):
        assert figure == {"value": None, "low": None, "high": None}
    assert 0 < birads["accuracy"]["value"] < 1
    assert document["vas"] is None
    assert "no exam in category a or c or d: kappa and AUC are undefined" in document["warnings"][-1]
