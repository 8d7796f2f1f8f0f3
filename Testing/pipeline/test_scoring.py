import json

import numpy as np
import pytest

from MammoDensityLib import MammoDensityError, Result
from MammoDensityLib.pipeline.scoring import Scorer
from MammoDensityLib.profile.corrections import LastLayer, VasScale
from MammoDensityLib.profile.site_profile import BiradsAdaptation, SiteProfile, VasAdaptation
from MammoDensityLib.results import ModelSummary
from MammoDensityLib.uncertainty.conformal import Calibration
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
    exam = score(image_with(B, implant=True), image_with(C, side="R", doubts=ODD))
    assert exam.birads.probabilities["b"] == pytest.approx(0.9)
    assert exam.review[0] == "Unfamiliar image R CC: no breast was found; left out of the exam's result"
    assert [breast.laterality for breast in exam.breasts] == ["L"]


def test_an_exam_of_unfamiliar_images_rules_nothing_out():
    exam = score(image_with(doubts=ODD))
    assert (exam.birads.prediction_set, exam.birads.calibrated_on) == (("a", "b", "c", "d"), None)
    assert (exam.vas.interval, exam.vas.calibrated_on) == ((0, 100), None)


@pytest.mark.parametrize(
    ("images", "reason"),
    [
        ([image_with((0.01, 0.5, 0.48, 0.01))], "spans dense and not dense (b, c)"),
        ([image_with(B), image_with(C, side="R")], "The breasts disagree: categories b and c"),
        ([image_with(B), image_with(C, view="MLO")], "The views of the left breast disagree"),
        ([image_with(B), image_with(C, side=None)], "The views disagree"),
        ([image_with(vas=20), image_with(vas=45, side="R")], "The breasts disagree: VAS 20% and 45%"),
        ([image_with(implant=True)], "implant"),
        ([image_with(view="XCCL")], "XCCL is not a standard view"),
        ([image_with(warnings=("no window",)), image_with(side="R", warnings=("no window",))], "window (L CC, R CC)"),
        ([image_with(kind="synthetic")], "trained on no synthetic 2D images"),
    ],
)
def test_reasons_for_review(images, reason):
    assert any(reason in line for line in score(*images).review)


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
