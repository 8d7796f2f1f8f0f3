from dataclasses import replace

import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.evaluation.breakdown import MOST_GROUPS, Column, check_group_count, find_columns
from MammoDensityLib.evaluation.headline import headline_figures
from MammoDensityLib.io.mammogram import Exam, ImageInfo
from Testing.evaluation.simulated import evaluation_of, scorer_of, simulated_exams, simulated_model, with_info

pytestmark = pytest.mark.usefixtures("few_draws")
EXAMS = list(simulated_exams(12))
BIRADS_ONLY = simulated_model(["birads"])


@pytest.mark.parametrize("typed", ["Machine ID", "machine_id", "MACHINE-ID", " machineid "])
def test_a_column_is_found_however_it_is_typed(typed):
    assert find_columns([typed, "machine id"], ["Machine ID"]) == (Column("Machine ID", True),)


def test_the_table_comes_before_the_headers():
    assert find_columns(["Scanner", "View"], []) == (Column("manufacturer", False), Column("view", False))
    assert find_columns(["scanner", "manufacturer"], ["Scanner", "Manufacturer"]) == (
        Column("Scanner", True),
        Column("Manufacturer", True),
    )


@pytest.mark.parametrize("typed", ["machine", ""])
def test_an_unknown_column_lists_the_known_ones(typed):
    with pytest.raises(MammoDensityError, match=f"by '{typed}'.*laterality, Machine ID, manufacturer"):
        find_columns([typed], ["Machine ID"])


def test_too_many_groups_are_refused():
    exams = [Exam("e", str(n), (ImageInfo("x.png", str(n)),)) for n in range(MOST_GROUPS + 1)]
    check_group_count(Column("patient_id", False), exams[1:])
    with pytest.raises(MammoDensityError, match="201 different values, and --by takes at most 200"):
        check_group_count(Column("patient_id", False), exams)


def test_spellings_of_a_value_are_one_group_and_numbers_are_in_order():
    cells = ["Room 10", "room  10 ", "Room 9", "", "N/A", "ROOM 9"] * 2
    exams = [with_info(exam, columns={"Room Name": cell}) for exam, cell in zip(EXAMS, cells, strict=True)]
    [breakdown] = evaluation_of(exams, BIRADS_ONLY, by=["room_name"]).by
    assert [(group.name, group.exams) for group in breakdown.groups] == [("Room 9", 4), ("Room 10", 4), ("(blank)", 4)]
    assert breakdown.whole_exams


def test_a_view_is_scored_as_an_exam_of_that_view_alone():
    [breakdown] = evaluation_of(EXAMS, by=["view"]).by
    alone = [replace(exam, images=tuple(i for i in exam.images if i.info.view == "MLO")) for exam in EXAMS]
    expected = headline_figures(alone, scorer_of())
    assert [group.name for group in breakdown.groups] == ["CC", "MLO"]
    assert breakdown.groups[1].birads.log_loss == expected.birads.log_loss
    assert breakdown.groups[1].vas.rmse == expected.vas.rmse
    assert not breakdown.whole_exams
