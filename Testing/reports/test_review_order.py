"""Faults come first, then borderline exams, in the report and in the reading list alike."""

import re

import pytest

from MammoDensityLib import MammoDensityError, Result
from MammoDensityLib.cohort.reading_list import ReadingList
from MammoDensityLib.cohort.results_file import ResultsFile
from MammoDensityLib.reports.html_report import write_html
from MammoDensityLib.reports.json_report import write_json
from Testing.cohort.visits import study, visit
from Testing.reports.examples import birads, exam, image, result

SURE, NEAR, FAR = birads((0, 0, 0.98, 0.02), "c"), birads((0.3, 0.21, 0.29, 0.2), "abc"), birads((0.4, 0.4, 0.2, 0))


def flagged(name, code, *images, **fields):
    return exam(*images, id=name, review=(name,), review_codes=(code,), **fields)


IN_ORDER = [
    flagged("unfamiliar", "unfamiliar", image(unfamiliar=True), birads=SURE),
    flagged("lost", "lost_images", birads=SURE),
    flagged("disagree", "views_disagree", birads=NEAR),
    flagged("unseen", "unseen_kind", birads=SURE),
    exam(id="near", birads=NEAR),
    flagged("stored", "spans_dense"),
    exam(id="far", birads=FAR),
    exam(id="clear", birads=birads((0.5, 0.5, 0, 0), "ab")),
]


def test_the_report_lists_faults_then_borderline_exams_then_the_rest(tmp_path):
    write_html(result(*reversed(IN_ORDER)), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'href="#exam-\d">(\w+)', page) == [each.id for each in IN_ORDER]
    assert re.findall(r"<h2>(\w+) [^<]*\((\d)\)", page) == [("Exams", "4"), ("Borderline", "3"), ("Other", "1")]


@pytest.mark.parametrize(
    ("modes", "names"),
    [
        ({"flagged": True}, "unfamiliar lost disagree unseen"),
        ({"borderline": True}, "disagree near stored far"),
        ({"flagged": True, "borderline": True}, "unfamiliar lost disagree unseen near stored far"),
        ({}, "clear far stored near unseen disagree lost unfamiliar"),
    ],
)
def test_a_reading_list_has_faults_or_borderline_exams_or_both(tmp_path, modes, names):
    write_json(result(*reversed(IN_ORDER)), tmp_path / "cohort.json")
    reading = ReadingList(ResultsFile(tmp_path / "cohort.json"), "A", **modes)
    assert [entry.id for entry in reading.entries] == names.split()


def test_an_empty_list_says_what_was_asked_for(tmp_path):
    write_json(result(IN_ORDER[-1]), tmp_path / "cohort.json")
    with pytest.raises(MammoDensityError, match="has no flagged or borderline exam"):
        ReadingList(ResultsFile(tmp_path / "cohort.json"), "A", flagged=True, borderline=True)


def test_a_stored_result_keeps_spans_dense_and_is_borderline_but_needs_no_review():
    document = result(flagged("stored", "spans_dense")).to_dict()
    del document["exams"][0]["birads"]["borderline"]
    [opened] = Result.from_dict(document).exams
    assert (opened.review_codes, opened.birads.borderline, opened.needs_review) == (("spans_dense",), True, False)


def test_a_change_beyond_noise_is_a_reason_in_the_rows_that_rest_on_it():
    visits = visit(), visit(day="2021-01-01", values=(75, 75, 30, 30)), visit(day="2022-01-01", values=(95,) * 4)
    exams = study(visit("Q"), visit("Q", "2021-01-01"), *visits).exams
    assert ["changed" in each.review_codes for each in exams] == [
        bool(e.change and e.change.beyond_noise) for e in exams
    ]
    assert exams[1].review == ()
    assert exams[4].review == ("The VAS changed by +41 points since her prior exam, which is beyond noise",)
    one_view = visit(), visit(day="2021-01-01", values=(30, 95, 30, 95))
    for views, changed in ("MLO", True), ("CC", False):
        [codes] = study(*one_view, exam="last", views=views).to_dataframe("patient")["review_codes"]
        assert ("changed" in codes) == changed
