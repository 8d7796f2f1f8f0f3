from dataclasses import replace

from MammoDensityLib.reports.text_report import summary_text
from MammoDensityLib.results import (
    Area,
    BiradsResult,
    Change,
    ExamResult,
    ImageResult,
    ModelSummary,
    Result,
    Skipped,
    VasResult,
)

BIRADS = BiradsResult("b", {"a": 0.05, "b": 0.6, "c": 0.33, "d": 0.02}, ("b", "c"), 0.9, "120 patients")
VAS = VasResult(31.0, 9.5, (17.0, 48.0), 0.9, None, "categories", "distribution-free")
IMAGE = ImageResult("left.dcm", "L", "CC", False, BIRADS, VAS)
EXAM = ExamResult("1", "007", BIRADS, VAS, ("The breasts disagree",), (IMAGE,), review_codes=("breasts_disagree",))
UNFAMILIAR = replace(EXAM, images=(replace(IMAGE, unfamiliar=True),))


def lines(*exams, skipped=()):
    return [
        " ".join(line.split()) for line in summary_text(Result(ModelSummary("m", "1"), exams, skipped)).splitlines()
    ]


def test_one_exam():
    assert lines(EXAM) == [
        "Exam 1, patient 007, 1 image",
        "BI-RADS b: scattered areas of fibroglandular density (not dense)",
        "a 0.05 b 0.60 c 0.33 d 0.02 90% set: b, c (borderline)",
        "VAS 31% 90% interval: 17 to 48",
        "Review The breasts disagree [breasts_disagree]",
        "",
        "Model m 1",
        "BI-RADS sets: calibrated on 120 patients",
        "VAS intervals: not calibrated: the level is only nominal",
        "VAS: derived from BI-RADS categories; no VAS reader has validated it",
        "Research use only. Not a medical device.",
    ]


def test_unfamiliar_comes_ahead_of_the_numbers():
    assert lines(UNFAMILIAR)[1].startswith("UNFAMILIAR")
    assert lines(UNFAMILIAR, *[EXAM] * 19)[1].startswith("UNFAMILIAR 1 exam")


def test_a_missing_head_is_left_out():
    assert not any("VAS" in line for line in lines(replace(EXAM, vas=None)))
    assert not any(line.startswith("BI-RADS") for line in lines(*[replace(EXAM, birads=None)] * 20))


def test_a_cohort_is_a_digest():
    dense = replace(EXAM, birads=replace(BIRADS, category="d"), review=(), review_codes=())
    found = lines(*[EXAM] * 15, *[dense] * 5)
    assert found[0] == "Analysed 20 exams"
    assert [line.split()[1:4] for line in found[1:5]] == [
        ["a", "0", "0%"],
        ["b", "15", "75%"],
        ["c", "0", "0%"],
        ["d", "5", "25%"],
    ]
    assert found[5].startswith("Borderline 20 exams")
    assert found[7].startswith("Review 15 exams")


def test_a_cohorts_figures_leave_out_exams_that_are_wholly_unfamiliar():
    found = lines(*[EXAM] * 10, *[replace(UNFAMILIAR, birads=replace(BIRADS, category="d"))] * 10)
    assert found[3].startswith("BI-RADS b 10 100%")
    assert not any(line.startswith("BI-RADS a") for line in lines(*[UNFAMILIAR] * 20))
    assert "VAS median 31%, quartiles 31 and 31" in lines(EXAM, *[UNFAMILIAR] * 20)


def test_many_skipped_files_are_grouped_by_reason():
    skipped = [*(Skipped(f"{n}.txt", "is no image") for n in range(1200)), Skipped("ct.dcm", "is a CT")]
    assert lines(skipped=skipped) == ["Skipped 1,201 files", "0.txt and 1,199 more: is no image", "ct.dcm: is a CT"]


def test_a_header_cannot_move_the_cursor_or_start_a_line():
    assert lines(replace(EXAM, patient_id="\x1b[2J\nx"))[0] == r"Exam 1, patient \x1b[2J\nx, 1 image"


def test_areas_change_and_an_inferred_view():
    change = Change("E0", 371, -3.1, 7.0, -2.2, False)
    images = (replace(IMAGE, view=None, inferred_view="CC"),)
    measured = replace(EXAM, area=Area(142, 38.1, 103.9, 26.8, "edited"), change=change, images=images)
    assert lines(measured)[4:7] == [
        "Area 27% dense (edited) dense 38.1, non-dense 103.9, breast 142.0 cm2",
        "Views CC: inferred from the pictures",
        "Change VAS -3.1 (limit 7.0), percent dense -2.2 in 371 days since exam E0; within noise",
    ]
    sizeless = replace(EXAM, area=Area(None, None, None, 26.8))
    assert lines(sizeless)[4] == "Area 27% dense no cm2, since the size is unknown"
    assert lines(measured, *[sizeless] * 11)[7:11] == [
        "Dense area median 27%, quartiles 27 and 27; 1 exam with an edited mask",
        "Change 1 exam with a prior one: 0 beyond noise, 1 within it, 0 without a limit",
        "Review 12 exams; the CSV, HTML and JSON give each exam and its reasons",
        "breasts_disagree 12",
    ]
