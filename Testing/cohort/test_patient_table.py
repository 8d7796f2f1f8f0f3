import csv
from dataclasses import replace

import pandas as pd
import pytest

from MammoDensityLib.cohort.patient_table import unmatched_path
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.reports.csv_report import write_csv
from MammoDensityLib.results import Skipped
from Testing.cohort.visits import study, visit

THREE_VISITS = [
    visit(day=f"{year}-01-01", values=[x, x + 4, x + 20, x + 28]) for year, x in enumerate((20, 22, 30), 2020)
]


def rows_in(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, strict=True))


def row_of(*exams, dx=None, side=None, **options):
    sheet = pd.DataFrame({"patient_id": ["P"], "Dx": [dx], "Side": [side]})
    return study(*exams, join=sheet, **options).to_dataframe("patient").iloc[0]


def test_every_woman_keeps_her_row_and_her_columns_and_every_exam_is_accounted_for(tmp_path):
    sheet, table = tmp_path / "women.csv", tmp_path / "out.csv"
    rows = ["007 ,Fatty,case,-,1.50", "8,=1+1,,+,", "", "9,II,,,", "10,,,,", ",Total,,,"]
    sheet.write_text("\n".join(["My study", "Study No,Density,category,ER,Dose", *rows]))
    result = study(
        *(visit("007"), visit("008"), visit("stranger"), visit(None, name="loose")),
        **{"skipped": [Skipped("a/x.png", "is damaged")], "images": [ImageInfo("a/x.png", "10")]},
        **{"join": sheet, "join_on": "Study No"},
    )
    notes = result.write_patients(table)
    found = rows_in(table)
    assert [list(row.values())[:5] for row in found[:2]] == [
        ["007", "Fatty", "case", "-", "1.50"],
        ["8", "'=1+1", "", "+", ""],
    ]
    assert list(found[0])[:6] == ["Study No", "Density", "sheet_category", "ER", "Dose", "exam_id"]
    assert [(row["patient_id"], row["category"], row["missing_reason"]) for row in found] == [
        ("007", "b", ""),
        ("008", "b", ""),
        ("9", "", "no analysed image has this ID"),
        ("10", "", "all her images were skipped: x.png is damaged"),
        ("", "", "the row has no ID"),
    ]
    assert found[1]["selection"] == "only exam; both breasts; ID 8 taken for 008"
    assert [row["patient_id"] for row in rows_in(unmatched_path(table))] == ["stranger"] * 4 + [""] * 4
    assert len(result.to_dataframe("unmatched")) == 8
    assert rows_in(tmp_path / "out.skipped.csv") == [{"path": "a/x.png", "reason": "is damaged"}]
    assert [note.split(": ")[1][:15] for note in notes] == ["1 woman matched", "3 women without", "2 of the exams,"]
    study(visit("007"), join=sheet, join_on="Study No").write_patients(table)
    assert rows_in(unmatched_path(table)) == []


def test_without_a_sheet_a_womans_row_is_her_exams(tmp_path):
    result = study(*THREE_VISITS, visit(None, name="loose", columns={"selection": "mine"}), exam="last")
    exams, patients = result.to_dataframe(), result.to_dataframe("patient")
    pd.testing.assert_frame_equal(patients[exams.columns], exams.iloc[2:].reset_index(drop=True))
    assert patients["mammodensity_selection"].tolist() == ["last of 3 exams; both breasts", "only exam; both breasts"]


@pytest.mark.parametrize(
    ("options", "year", "words"),
    [
        ({}, "2020", "first of 3 exams"),
        ({"exam": "Last"}, "2022", "last of 3 exams"),
        ({"before": "Dx", "dx": "2022-01-01"}, "2021", "nearest exam before Dx, by 365 days"),
        ({"before": "Dx", "dx": "2022-01-02", "exam": "first"}, "2022", "by 1 day;"),
        ({"before": "Dx", "exam": "last"}, "2022", "(no date in Dx)"),
    ],
)
def test_the_choice_of_exam(options, year, words):
    row = row_of(*reversed(THREE_VISITS), **options)
    assert (row["study_date"][:4], row["exams"], words in row["selection"]) == (year, 3, True)


def test_exams_without_dates_go_by_their_names_and_say_so():
    exams = [visit(day=None, name=name) for name in ("visit10", "visit2")]
    assert row_of(*exams)[["exam_id", "selection"]].tolist() == [
        "visit2",
        "first of 2 exams by exam ID, for want of dates; both breasts",
    ]
    assert "2 without a date passed over" in row_of(*exams, visit())["selection"]


@pytest.mark.parametrize(
    ("options", "views", "mean", "change"),
    [
        ({"opposite": "Side", "side": "left"}, "R CC | R MLO", 54, 24),
        ({"opposite": "Side", "side": "R", "views": "mlo"}, "L MLO", 34, 4),
        ({"views": "CC"}, "L CC | R CC", 40, 10),
    ],
)
def test_every_number_comes_from_the_chosen_breast_and_views(options, views, mean, change):
    row = row_of(visit(), THREE_VISITS[2], exam="last", **options)
    assert row[["views_used", "change_views", "images"]].tolist() == [views, views, views.count("|") + 1]
    assert row[["vas_mean", "percent_dense", "change_vas"]].tolist() == pytest.approx([mean, mean / 2, change])
    assert row[["set_calibrated_on", "vas_calibrated_on"]].tolist() == ["not calibrated"] * 2
    assert pd.isna(row["left_vas_mean"]) == ("L " not in views)


def test_chosen_views_mix_as_an_exam_of_them_alone_does():
    row, alone = row_of(THREE_VISITS[2], views="CC"), row_of(visit(values=[30, None, 50, None]))
    numbers = ["p_a", "p_b", "p_c", "p_d", "vas_mean", "vas_sd", "dense_cm2", "right_vas_mean"]
    assert row[numbers].tolist() == pytest.approx(alone[numbers].tolist(), abs=1e-3)
    assert (row["prediction_set"], row["vas_low"] < 30, row["vas_high"] > 50) == ("b|c", True, True)


def test_a_control_has_both_breasts_and_an_exam_without_the_breast_is_passed_over():
    assert row_of(visit(), opposite="Side")["selection"] == "only exam; both breasts (no side in Side)"
    row = row_of(visit(values=[30, 30, None, None]), THREE_VISITS[1], opposite="Side", side="L")
    assert (row["exam_id"], "1 without the wanted images" in row["selection"]) == ("2021-01-01", True)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"before": "Dx", "dx": "2020-01-01"}, "no exam before Dx (2020-01-01)"),
        ({"before": "Dx"}, "Dx has no date"),
        ({"opposite": "Side", "side": "both"}, "Side names no single side"),
        ({"opposite": "Side", "side": "L"}, "no exam has a usable image for: right breast"),
    ],
)
def test_a_woman_for_whom_nothing_fits_has_a_reason_and_no_number(options, reason):
    row = row_of(visit(values=[30, 30, None, None]), **options)
    assert row["missing_reason"].startswith(reason)
    assert row[["vas_mean", "category", "percent_dense"]].isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"before": "Dx"}, "--before names a column"),
        ({"matched_on": "Set"}, "--opposite"),
        ({"exam": "middle"}, "first or last"),
        ({"views": ["CC"]}, "CC or MLO"),
        ({"decisions": "nowhere.jsonl"}, "no decisions"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(MammoDensityError, match=message):
        study(**options)


@pytest.mark.parametrize("level", ["exam", "image", "patient"])
def test_a_data_frame_is_the_csv_file_with_types(tmp_path, level):
    sheet = pd.DataFrame({"No": ["7", "8"], "BMI": [21.5, None], "Code": ["01", "2"]})
    exams = visit("7"), visit("7", "2021-01-01", columns={"dose": "2"})
    result = study(*exams, skipped=[Skipped("x", "is empty")], join=sheet, join_on="No")
    path = tmp_path / "table.csv"
    result.write_patients(path) if level == "patient" else write_csv(result, path, level == "image")
    frame, read = (
        result.to_dataframe(level),
        pd.read_csv(path, dtype=dict.fromkeys(["patient_id", "No", "Code", "model_version"], str)),
    )
    assert list(frame) == list(read)
    assert [[None if pd.isna(cell) else cell for cell in row] for row in frame.values] == [
        [None if pd.isna(cell) else cell for cell in row] for row in read.values
    ]
    assert (frame["vas_mean"].dtype, frame["kvp"].dtype, frame["dense"].dtype.kind) == (float, float, "b")


def test_an_empty_result_has_the_columns_and_an_unknown_level_is_refused():
    assert list(study().to_dataframe()) == list(study(visit()).to_dataframe())
    with pytest.raises(MammoDensityError, match="exam, image, patient"):
        study().to_dataframe("woman")


def test_stripped_headers_go_by_the_inferred_views_or_else_by_side():
    def stripped(exam, infer):
        images = (replace(image, view=None, inferred_view=image.view if infer else None) for image in exam.images)
        return replace(exam, images=tuple(images))

    row = row_of(stripped(visit(), True), stripped(THREE_VISITS[2], True), exam="last", views="CC")
    assert {row["views_used"], row["change_views"]} == {"L CC (inferred) | R CC (inferred)"}
    assert row[["vas_mean", "change_vas"]].tolist() == pytest.approx([40, 10])
    row = row_of(stripped(visit(), False), stripped(THREE_VISITS[2], False), exam="last")
    assert (row["change_views"], round(row["change_vas"])) == ("L view unknown | R view unknown", 13)


def table_of(sheet, **options):
    sheet = pd.DataFrame(sheet)
    exams = [visit(name, day, [20, 20, 40, 40]) for name in sheet["patient_id"] for day in ("2020-01-01", "2022-01-01")]
    return study(*exams, join=sheet, **options).to_dataframe("patient").set_index("patient_id")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([30, 30, None, None], "left breast"),
        ([None, 30, None, 30], "both breasts, MLO only"),
        ([None, None, 30, None], "right breast, CC only"),
    ],
)
def test_selection_names_the_images_that_there_were(values, words):
    assert row_of(visit(values=values))["selection"] == f"only exam; {words}"


def test_selection_claims_no_side_for_images_without_one():
    assert row_of(visit(laterality=None))["selection"] == "only exam; images of unknown side"


@pytest.mark.parametrize("options", [{}, {"exam": "last"}, {"before": "Dx", "dx": "2021-01-01"}])
def test_of_one_day_the_fullest_exam_is_chosen(options):
    extra = [visit(name=name, values=[50, None, None, None]) for name in "az"]
    row = row_of(*extra, visit(name="m"), **options)
    assert (row["exam_id"], "of 3 on that day" in row["selection"]) == ("m", True)


@pytest.mark.parametrize("cell", ["unknown", "Unknown ", "?", "not known", "missing", "N/K"])
def test_an_unknown_date_is_not_the_empty_cell_of_a_control(cell):
    table = table_of({"patient_id": ["A", "B", "C"], "Dx": [cell, "NA", None]}, before="Dx", exam="last")
    assert table["study_date"].fillna("").tolist() == ["", "2022-01-01", "2022-01-01"]
    assert table.loc["A", "missing_reason"].startswith("her date in Dx is unknown")


@pytest.mark.parametrize("status", [{"Case": [1, 0]}, {"Cancer": ["yes", "no"]}, {"Group": ["Case", "Control"]}])
@pytest.mark.parametrize("options", [{"before": "Dx", "exam": "last"}, {"opposite": "Dx"}])
def test_an_empty_cell_does_not_make_a_case_a_control(status, options):
    table = table_of({"patient_id": ["A", "B"], "Dx": [None, "NA"], **status}, **options)
    assert table["vas_mean"].isna().tolist() == table["missing_reason"].notna().tolist() == [True, False]


def test_a_column_that_numbers_the_cases_says_nothing_of_who_is_one():
    table = table_of({"patient_id": ["A", "B"], "Side": [None, None], "Case": [1, 2]}, opposite="Side")
    assert table["vas_mean"].notna().all()


@pytest.mark.parametrize("sets", [[1, 1, 2, "2", 2.0], [None, "A", "D", None, "D"], ["A", "A", "D", "D", "D"]])
def test_each_control_gets_the_side_of_her_case(sets):
    sheet = {"patient_id": [*"ABCDE"], "Side": ["L", None, None, "R", None], "Set": sets}
    table = table_of(sheet, opposite="Side", matched_on="Set")
    assert table["vas_mean"].round().tolist() == [40, 40, 20, 20, 20]
    assert table.loc["B", "selection"].endswith("right breast (opposite Side of her case, A)")


def test_a_control_without_one_side_to_take_has_a_reason():
    sides, sets = ["both", None, "L", "R", None, None, None], [1, 1, 2, 2, 2, 3, None]
    table = table_of({"patient_id": [*"ABCDEFG"], "Side": sides, "Set": sets}, opposite="Side", matched_on="Set")
    assert table["vas_mean"].dropna().round().to_dict() == {"C": 40, "D": 20}
    assert {*table.loc[[*"BEFG"], "missing_reason"]} == {"Set gives her no case with a single side in Side"}
