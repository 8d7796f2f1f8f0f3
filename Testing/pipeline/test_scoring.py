import json
from dataclasses import replace

import numpy as np
import pytest

from MammoDensityLib import MammoDensityError, Result
from MammoDensityLib.pipeline.scoring import Scorer
from MammoDensityLib.profile.corrections import LastLayer, VasScale
from MammoDensityLib.profile.site_appearance import SiteAppearance
from MammoDensityLib.profile.site_profile import BiradsAdaptation, SiteProfile, VasAdaptation
from MammoDensityLib.reasons import Reason
from MammoDensityLib.results import ModelSummary
from MammoDensityLib.uncertainty.conformal import Calibration
from MammoDensityLib.uncertainty.unfamiliar import UNLIKE_TRAINING
from Testing.builders import bundle_with, exam_of, image_with

B, C = (0.02, 0.9, 0.06, 0.02), (0.02, 0.06, 0.9, 0.02)
ODD = ("no breast was found",)


def score(*images, bundle=None, profile=None, level=0.9, readout=None):
    bundle = bundle or bundle_with()
    return Scorer(dict.fromkeys(bundle.heads, bundle), profile, level, readout).score(exam_of(*images))


def profile_with(patients=30, **seen):
    calibration = Calibration("the site's labels", (0.5,) * patients)
    birads = BiradsAdaptation("", "vector", LastLayer(bias=(0, 0, np.log(15), 0)), calibration)
    return SiteProfile("site", birads, VasAdaptation("", "distribution-free", VasScale(10), calibration), **seen)


def test_repeats_are_averaged_within_their_view_first():
    exam = score(image_with(B), image_with(B), image_with(B), image_with(C, view="MLO"))
    assert exam.birads.probabilities == pytest.approx({"a": 0.02, "b": 0.48, "c": 0.48, "d": 0.02})


def test_unknown_views_are_never_merged():
    exam = score(image_with(B, view=None), image_with(B, view=None), image_with(C, view="MLO"))
    assert [image.weight for image in exam.images] == pytest.approx([1 / 3] * 3)


def test_four_views_do_not_narrow_the_interval():
    four = score(*(image_with(side=side, view=view) for side in "LR" for view in ("CC", "MLO")))
    assert four.vas.interval == score(image_with()).vas.interval == pytest.approx((26, 34), abs=0.01)
    assert four.review == ()


def test_the_vas_is_a_mixture():
    vas = score(image_with(vas=30), image_with(vas=54, view="MLO")).vas
    assert (vas.mean, vas.sd) == pytest.approx((42, 13), abs=0.01)
    assert np.dot(vas.distribution, np.arange(1, 101)) == pytest.approx(42, abs=0.01)


def test_only_the_exam_claims_calibration():
    exam = score(image_with())
    assert exam.birads.calibrated_on == exam.vas.calibrated_on == "the test's labels"
    assert {p.birads.calibrated_on or p.vas.calibrated_on for p in (*exam.images, *exam.breasts)} == {None}


def test_an_unfamiliar_image_is_left_out_and_comes_first():
    exam = score(image_with(B, implant=True), image_with(C, side="R", ood_reasons=ODD))
    assert exam.birads.probabilities["b"] == pytest.approx(0.9)
    assert exam.review[0] == "Unfamiliar image R CC: no breast was found; left out of the exam's result"
    assert [breast.laterality for breast in exam.breasts] == ["L"]


def test_an_exam_of_unfamiliar_images_rules_nothing_out():
    exam = score(image_with(ood_reasons=ODD))
    assert (exam.birads.prediction_set, exam.birads.calibrated_on) == (("a", "b", "c", "d"), None)
    assert (exam.vas.interval, exam.vas.calibrated_on) == ((0, 100), None)


NO_WINDOW = (Reason("no_window", "no window"),)


@pytest.mark.parametrize(
    ("images", "code", "reason"),
    [
        ([image_with(B), image_with(C, side="R")], "breasts_disagree", "The breasts disagree: categories b and c"),
        ([image_with(B), image_with(C, view="MLO")], "views_disagree", "The views of the left breast disagree"),
        ([image_with(B), image_with(C, side=None)], "views_disagree", "The views disagree"),
        ([image_with(vas=20), image_with(vas=45, side="R")], "breasts_disagree", "breasts disagree: VAS 20% and 45%"),
        ([image_with(implant=True)], "implant", "implant"),
        ([image_with(view="XCCL")], "nonstandard_view", "XCCL is not a standard view"),
        ([image_with(view="IT IS (ODD)")], "nonstandard_view", "is not a standard view"),
        ([image_with(side=side, warnings=NO_WINDOW) for side in "LR"], "no_window", "No window (L CC, R CC)"),
        ([image_with(kind="synthetic")], "unseen_kind", "trained on no synthetic 2D images"),
    ],
)
def test_reasons_for_review(images, code, reason):
    exam = score(*images)
    assert reason in exam.review[exam.review_codes.index(code)]


@pytest.mark.parametrize(("odds", "borderline"), [((0.01, 0.5, 0.48, 0.01), True), ((0.5, 0.48, 0.01, 0.01), False)])
def test_a_set_across_the_dense_line_is_borderline_and_no_reason_for_review(odds, borderline):
    exam = score(image_with(odds))
    assert (exam.birads.borderline, exam.review) == (borderline, ())


def test_a_hair_across_a_boundary_is_no_disagreement():
    exam = score(image_with((0.51, 0.47, 0.01, 0.01)), image_with((0.47, 0.51, 0.01, 0.01), side="R"))
    assert exam.review == ()


def test_a_profile_calibrates_each_image_before_the_mean():
    exam = score(image_with(B), image_with(C, view="MLO"), profile=profile_with())
    assert exam.birads.probabilities["b"] == pytest.approx((0.9 / 1.84 + 0.06 / 13.6) / 2)
    assert (exam.vas.mean, exam.vas.source, exam.vas.calibrated_on) == (40, "readers", "the site's labels")


def test_a_profile_warns_of_what_it_did_not_see():
    profile = profile_with(kinds=("synthetic",), manufacturers=("Acme",))
    assert score(image_with(C, kind="synthetic", manufacturer="ACME"), profile=profile).review == ()
    review = " ".join(score(image_with(C, kind="ffdm", manufacturer="Other"), profile=profile).review)
    assert "digital" in review
    assert "manufacturer Other" in review


def test_too_few_patients_leave_the_sets_uncalibrated():
    exam = score(image_with(C), profile=profile_with(patients=8))
    assert exam.birads.calibrated_on is exam.vas.calibrated_on is None
    assert "needs 9 labelled patients, and the calibration has 8" in exam.review[0]


@pytest.mark.parametrize("head", ["birads", "vas"])
def test_a_missing_head_is_null_and_the_result_survives_json(head):
    exam = score(image_with(), bundle=bundle_with([head]))
    assert [name for name in ("birads", "vas") if getattr(exam, name)] == [head]
    result = Result(ModelSummary("toy", "1"), (exam,), ())
    assert Result.from_dict(json.loads(json.dumps(result.to_dict()))) == result


def test_a_readout_must_suit_the_head_and_the_profile():
    with pytest.raises(MammoDensityError, match="'logistic' does not suit this model's classification head"):
        score(image_with(), readout="logistic")
    with pytest.raises(MammoDensityError, match="calibrates the distribution-free read-out"):
        score(image_with(), profile=profile_with(), readout="gamma")


def profile_knowing(head):
    """A profile with labels for one head, which knows the images that the model finds unlike its own."""
    other = "vas" if head == "birads" else "birads"
    return replace(profile_with(look=SiteAppearance(head, (0,) * 3, (1,) * 3)), **{other: None})


@pytest.mark.parametrize("side", ["L", "R"])
@pytest.mark.parametrize(("labelled", "other"), [("vas", "birads"), ("birads", "vas")])
def test_a_profile_of_one_head_leaves_the_images_that_count_in_the_other(labelled, other, side):
    images = image_with(B), image_with(C, vas=60, side=side, view="MLO", ood_reasons=(UNLIKE_TRAINING,))
    plain, exam = score(*images), score(*images, profile=profile_knowing(labelled))
    assert getattr(exam, other) == getattr(plain, other)
    assert getattr(exam.breasts[-1], other) == getattr(plain.breasts[-1], other)
    assert getattr(exam, labelled) != getattr(score(images[0], profile=profile_knowing(labelled)), labelled)


def test_a_breast_that_only_another_head_knows_rules_nothing_out():
    exam = score(image_with(B), image_with(C, side="R", ood_reasons=(UNLIKE_TRAINING,)), profile=profile_knowing("vas"))
    assert exam.breasts[0].birads.prediction_set == ("a", "b", "c", "d")


@pytest.mark.parametrize(("patients", "source"), [(5, "categories"), (30, "readers")])
def test_the_source_of_the_vas_is_the_same_at_every_level(patients, source):
    exams = (score(image_with(), profile=profile_with(patients), level=level) for level in (0.5, 0.9, 0.99))
    assert {exam.vas.source for exam in exams} == {source}


@pytest.mark.parametrize("kind", ["raw", "projection"])
def test_raw_images_and_projections_are_uncalibrated_until_a_head_has_seen_them(kind):
    def calibrated(**options):
        exam = score(image_with(kind="ffdm"), image_with(kind=kind, side="R"), **options)
        return [head for head in ("birads", "vas") if getattr(exam, head).calibrated_on]

    seen = profile_with(kinds=("ffdm", kind))
    assert calibrated() == calibrated(profile=profile_with(kinds=("ffdm",))) == []
    assert calibrated(profile=seen) == calibrated(bundle=bundle_with(kinds=(kind,))) == ["birads", "vas"]
    assert calibrated(profile=replace(seen, vas=None)) == ["birads"]
    assert calibrated(profile=replace(seen, birads=replace(seen.birads, kinds=("ffdm",)))) == ["vas"]


def test_a_raw_image_that_does_not_count_takes_no_calibration_away():
    assert score(image_with(), image_with(kind="raw", side="R", ood_reasons=ODD)).birads.calibrated_on


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vas": replace(profile_with().vas, readout="best")}, "'best' does not suit"),
        ({"birads": replace(profile_with().birads, layer=LastLayer(feature_weight=((1, 2),) * 4))}, "has 2 features"),
        ({"look": SiteAppearance("vas", (0, 0), (1, 1))}, "has 2 features"),
    ],
)
def test_a_profile_that_does_not_fit_its_model_is_refused(change, message):
    with pytest.raises(MammoDensityError, match=message):
        score(image_with(ood_reasons=(UNLIKE_TRAINING,)), profile=replace(profile_with(), **change))
