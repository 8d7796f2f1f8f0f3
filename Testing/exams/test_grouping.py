import pytest

from MammoDensityLib.exams.grouping import grouping_notes, grouping_reasons
from MammoDensityLib.io.mammogram import Exam, ImageInfo
from MammoDensityLib.reasons import Reason


def images(field, *values):
    return [ImageInfo("a", **{field: value}) for value in values]


@pytest.mark.parametrize(
    ("infos", "conflict"),
    [
        (images("view", *[None] * 20), "there are 20 of them"),
        ([ImageInfo("a", laterality="L", view="CC")] * 5, "5 of them are L CC views"),
        (images("patient_name_hash", "a", "b", None), "they bear 2 different patients' names"),
        (images("study_date", "2020-01-01", "2022-01-01"), "they have 2 different dates"),
        (images("columns", {"Study Date": "1/2/20"}, {"Study Date": "1/2/22"}), "they have 2 different dates"),
        (images("age_years", 50, 61), "the ages run from 50 to 61"),
    ],
)
def test_an_impossible_exam_is_flagged_and_named(infos, conflict):
    assert grouping_reasons(infos) == [Reason("grouping", f"The images may not be one exam: {conflict}")]
    assert f"exam 1 of patient P: {conflict}" in grouping_notes([Exam("1", "P", tuple(infos))])[0]


def test_implant_views_and_missing_headers_are_no_conflict():
    views = [ImageInfo("a", laterality=side, view=view) for side in "LR" for view in ("CC", "MLO")]
    assert (
        grouping_reasons([*views, *views, *images("patient_name_hash", "a", "a"), *images("age_years", 50, 51)]) == []
    )


def test_one_id_with_two_names_in_different_exams_is_noted():
    exams = [Exam(name, "P", (info,)) for name, info in zip("12", images("patient_name_hash", "a", "b"), strict=True)]
    assert "patient P bear different patients' names" in grouping_notes(exams)[0]
