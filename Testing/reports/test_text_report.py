from dataclasses import replace

from MammoDensityLib.reports.text_report import summary_text
from MammoDensityLib.results import BiradsResult, ExamResult, ImageResult, ModelSummary, Result, Skipped, VasResult

BIRADS = BiradsResult("b", {"a": 0.05, "b": 0.6, "c": 0.33, "d": 0.02}, ("b", "c"), 0.9, "120 patients")
VAS = VasResult(31.0, 9.5, (17.0, 48.0), 0.9, None, "categories", "distribution-free")
IMAGE = ImageResult("left.dcm", "L", "CC", False, BIRADS, VAS)
EXAM = ExamResult("1", "007", BIRADS, VAS, ("The breasts disagree",), (IMAGE,))
UNFAMILIAR = replace(EXAM, images=(replace(IMAGE, unfamiliar=True),))


def lines(*exams, skipped=()):
    return [
        " ".join(line.split()) for line in summary_text(Result(ModelSummary("m", "1"), exams, skipped)).splitlines()
    ]


def test_one_exam():
    assert lines(EXAM) == [
        "Exam 1, patient 007, 1 image",
        "BI-RADS b: scattered areas of fibroglandular density (not dense)",
        "a 0.05 b 0.60 c 0.33 d 0.02 90% set: b, c",
        "VAS 31% 90% interval: 17 to 48",
        "Review The breasts disagree",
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
    dense = replace(EXAM, birads=replace(BIRADS, category="d"), review=())
    found = lines(*[EXAM] * 15, *[dense] * 5)
    assert found[0] == "Analysed 20 exams"
    assert [line.split()[1:4] for line in found[1:5]] == [
        ["a", "0", "0%"],
        ["b", "15", "75%"],
        ["c", "0", "0%"],
        ["d", "5", "25%"],
    ]
    assert found[6].startswith("Review 15 exams")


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
