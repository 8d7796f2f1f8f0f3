import pickle
from dataclasses import replace

import pytest

from MammoDensityLib.cohort.decisions import Decisions
from MammoDensityLib.cohort.study import StudyOptions, StudyResult, open_study
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.results import Result
from Testing.cohort.visits import study, visit
from Testing.reports.examples import MODEL, without

LATER = "2021-01-06"


def change(*exams):
    return study(*exams).exams[-1].change


def test_change_is_since_the_same_womans_latest_earlier_exam_in_any_order():
    exams = study(
        visit(day="2023-01-01"),
        visit(day=LATER, values=[28] * 4),
        visit(),
        visit("Q", "2022-01-01"),
        visit(day=None, name="undated"),
        visit(None, "2019-01-01"),
        visit(None, "2020-01-01"),
        visit(name="same day"),
    ).exams
    assert [exam.change and exam.change.days for exam in exams] == [725, 371, *[None] * 6]
    found = exams[1].change
    assert (found.vas, found.percent_dense, found.beyond_noise, found.note) == (-2, -1, False, None)


def test_from_c_to_a_is_beyond_noise_even_in_one_view():
    assert change(visit(values=[36, None, None, None]), visit(day=LATER, values=[12, None, None, None])).beyond_noise


def test_only_the_views_that_both_have_are_compared():
    found = change(visit(values=[20, 30, 70, None]), visit(day=LATER, values=[22, 34, None, 80]))
    assert (round(found.vas, 2), found.views) == (3, ("L CC", "L MLO"))
    assert found.vas_limit > change(visit(values=[20, 30] * 2), visit(day=LATER, values=[22, 34] * 2)).vas_limit


def test_an_exam_with_nothing_in_common_is_passed_over_or_gives_no_number():
    left, right = visit(day="2020-06-01", values=[30, 30, None, None]), visit(day=LATER, values=[None, None, 50, 50])
    assert change(visit(), left, right).prior_id == "2020-01-01"
    found = change(left, right)
    assert (found.vas, found.beyond_noise, found.note) == (None, None, "the exams have no side and view in common")


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"manufacturer": "Other"}, "the scanner changed"),
        ({"scanner_model": "Other"}, "the scanner changed"),
        ({"columns": {"Machine ID": "7"}}, "the scanner changed"),
        ({"kind": "synthetic"}, "the kind of image changed"),
        ({"unfamiliar": True}, "the images of an exam are unfamiliar"),
    ],
)
def test_the_limit_is_withheld_for_unlike_exams(fields, why):
    found = change(visit(), visit(day=LATER, values=[50] * 4, **fields))
    assert (found.vas, found.vas_limit, found.percent_dense_limit, found.beyond_noise) == (20, None, None, None)
    assert found.note == f"no limit: {why}"


def test_another_spelling_is_the_same_scanner():
    assert change(visit(manufacturer="HOLOGIC, Inc."), visit(day=LATER, manufacturer="Hologic Inc")).vas_limit


def test_an_edit_is_marked_and_a_model_without_vas_goes_by_percent_dense():
    later = visit(day=LATER, values=[80] * 4)
    images = tuple(replace(image, area=replace(image.area, source="edited")) for image in later.images)
    found = change(without("vas", visit()), without("vas", replace(later, images=images)))
    assert (found.vas, found.percent_dense, found.beyond_noise) == (None, 25, True)
    assert "edited" in found.note


def test_a_cohort_that_is_no_tuple_gives_the_same_and_survives_storing():
    exams = [visit(), visit(day=LATER, values=[50] * 4)]
    lazy, plain = open_study(StudyOptions()).finish(Result(MODEL, exams, ())), study(*exams)
    assert lazy == plain == StudyResult.from_dict(lazy.to_dict()) == pickle.loads(pickle.dumps(lazy))
    assert (lazy.exams[-1], lazy.exams[1:]) == (plain.exams[1], plain.exams[1:])
    assert lazy.to_dataframe("patient").equals(plain.to_dataframe("patient"))


def test_a_rejected_exam_is_no_prior(tmp_path):
    exams = [visit(), visit(day="2020-06-01", values=[70] * 4), visit(day=LATER, values=[32] * 4)]
    decisions = Decisions(tmp_path / "decisions.jsonl")
    decisions.record(replace(decisions.current(exams[1], "A"), verdict="rejected", reason="blurred"))
    for cohort in (tuple(exams), exams):
        result = open_study(StudyOptions(exam="last", decisions=decisions.path)).finish(Result(MODEL, cohort, ()))
        assert (result.exams[2].change.prior_id, result.exams[2].change.vas) == ("2020-01-01", 2)
        assert result.to_dataframe("patient").loc[0, "change_vas"] == 2
    assert study(*exams[1:], decisions=decisions.path).exams[1].change is None


def test_the_limit_is_that_of_the_model_that_ran():
    def limits(model):
        result = open_study(StudyOptions()).finish(Result(Pipeline(model).summary, (visit(), visit(day=LATER)), ()))
        found = result.exams[1].change
        return found.vas_limit, found.percent_dense_limit

    (first, areas), (second, same_areas) = limits("default-1"), limits("default-2")
    assert (first, second) == pytest.approx([1.96 * (0.84 * noise) ** 0.5 for noise in (12 + 39 / 4, 4 + 28 / 4)], 0.01)
    assert areas == same_areas
