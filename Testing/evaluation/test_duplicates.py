from dataclasses import replace

import pytest

from MammoDensityLib.io.mammogram import Labels
from Testing.evaluation.simulated import evaluation_of, simulated_exams, with_images, with_info

pytestmark = pytest.mark.usefixtures("few_draws")
EXAMS = list(simulated_exams(5))


def renamed(exam):
    return with_images(exam, lambda image: replace(image, info=replace(image.info, path=f"copy of {image.info.path}")))


@pytest.mark.parametrize("where", [{"id": "another"}, {"patient_id": "another"}])
def test_a_picture_under_another_exam_or_patient_counts_once(where):
    copy = replace(renamed(EXAMS[0]), **where)
    once, twice = evaluation_of(EXAMS), evaluation_of([*EXAMS, copy])
    assert [twice.to_dict()[head] for head in ("birads", "vas")] == [once.to_dict()[head] for head in ("birads", "vas")]
    assert twice.counts == replace(once.counts, skipped_images=4)
    assert twice.skipped[0].reason == "is a duplicate of 0-LCC.png: the pixels are the same"
    assert twice.warnings[0].startswith("Duplicate images: 4")
    assert ("different patients" in twice.warnings[1]) == ("patient_id" in where)


def test_within_an_exam_the_labelled_copy_stays():
    both = replace(EXAMS[0], images=with_info(EXAMS[0], labels=Labels()).images + renamed(EXAMS[0]).images)
    evaluation = evaluation_of([both])
    assert (evaluation.counts.images, evaluation.birads.exams, evaluation.skipped[0].path) == (4, 1, "0-LCC.png")


def test_copies_with_other_labels_are_warned_of():
    copy = replace(with_info(renamed(EXAMS[0]), labels=Labels(vas=99)), id="another")
    assert "different labels (4 in all)" in evaluation_of([*EXAMS, copy]).warnings[1]


def test_a_compared_model_counts_them_once_too():
    def with_copy(exams):
        return [*exams, replace(renamed(exams[0]), id="another")]

    evaluation = evaluation_of(
        with_copy(EXAMS), compare=[("regression", with_copy([*simulated_exams(5, "regression")]))]
    )
    assert {readout.by_exam.count for readout in evaluation.vas.readouts} == {5}
