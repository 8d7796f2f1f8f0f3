import re
from base64 import b64decode
from dataclasses import replace
from html import unescape
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from MammoDensityLib.reports import html_report
from MammoDensityLib.results import Area, Change, Preview, Result, Skipped
from Testing.reports.examples import (
    MODEL,
    UNDECODABLE,
    SimulatedCohort,
    birads,
    exam,
    image,
    preview,
    result,
    vas,
    without,
)


@pytest.fixture
def render(tmp_path):
    def page(value, illustrate=None):
        html_report.write_html(value, tmp_path / "report.html", illustrate)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return page


def words_in(page):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2])).split())


def pictures_in(page):
    sources = re.findall(r'<img src="data:image/jpeg;base64,([^"]+)"', page)
    return [np.array(Image.open(BytesIO(b64decode(source)))) for source in sources]


def test_an_exam_shows_its_numbers_and_what_they_rest_on(render):
    words = words_in(render(result(exam(review=("Look twice",)), skipped=[Skipped("x.txt", "is no image")])))
    for expected in (
        "Patient P1 2024-02-29 · age 57 · exam E1 For review Look twice",
        "b Scattered areas of fibroglandular density Not dense, borderline · 90% prediction set: b, c",
        "fatty 5% b Scattered areas of fibroglandular density 60% ✓ in the set c Heterogeneously dense 33% ✓ in the",
        "The set is calibrated on 200 women.",
        "31% 90% interval: 17 to 48% VAS derived from BI-RADS categories; no VAS reader has validated it",
        "The interval is not calibrated: the level is only nominal.",
        "Right breast c 70% b, c 40%",
        "L CC b 60% b, c 31%",
        "x.txt is no image",
        "toy , version 7, with the site profile Site A. For tests only.",
        "Research use only",
    ):
        assert expected in words
    assert "UNFAMILIAR" not in words


def test_the_vas_chart_puts_the_distribution_and_the_interval_on_one_axis(render):
    page = render(result(exam()))
    heights = re.findall(r"V([\d.]+)h", re.search(r'class="area" d="([^"]+)"', page)[1])
    assert np.flatnonzero(np.array(heights, float) < 100).tolist() == list(range(20, 40))
    assert '<rect class="band" x="68.0" y="0" width="124.0"' in page  # 17 to 48, at four units a point
    assert '<text x="400" y="118">100%</text>' in page


def test_unfamiliar_stands_ahead_of_the_number(render):
    words = words_in(render(result(exam(image(unfamiliar=True)))))
    assert words.index("UNFAMILIAR : unlike the training data: do not rely") < words.index("BI-RADS density")


def test_no_probability_is_rounded_to_certainty(render):
    words = words_in(render(result(exam(birads=birads((0.001, 0.997, 0.001, 0.001))))))
    assert "fatty <1% b Scattered areas of fibroglandular density >99%" in words


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(("head", "gone", "kept"), [("vas", "VAS", "Category"), ("birads", "Category", "VAS")])
def test_a_missing_head_is_left_out(render, count, head, gone, kept):
    words = words_in(render(result(*[without(head, exam(review=("Look",)))] * count)))
    assert kept in words
    assert gone not in words


def test_with_no_exam_the_skipped_files_remain(render):
    words = words_in(render(result(skipped=[Skipped(UNDECODABLE, "is empty")])))
    assert r"No exam could be analysed. Skipped files (1) File Reason caf\udce9.dcm is empty" in words


def test_users_text_stays_text_and_nothing_is_fetched(render):
    text = '"><script>é{{ 1 }}'
    shown = image(view=text, path=text, manufacturer=text, notes=(text,), preview=preview())
    one = exam(shown, id=text, patient_id=text, study_date=text, review=(text,), birads=birads(calibrated_on=text))
    page = render(result(one, one, skipped=[Skipped(text, text)]))
    assert "<script" not in page
    assert f"Patient {text}" in words_in(page)
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:", "#exam", "#skip"}
    assert not re.search(r"url\(|@import|<link", page)


def test_views_hang_back_to_back_whichever_way_they_were_stored(render):
    stored = [("L", "MLO", True), ("L", "CC", False), ("R", "MLO", True), ("R", "CC", False)]
    page = render(result(exam(*(image(side, view, preview=preview(right)) for side, view, right in stored))))
    assert "R CC mirrored L CC R MLO L MLO mirrored" in words_in(page)
    assert [picture[:, -20:].mean() > picture[:, :20].mean() for picture in pictures_in(page)] == [True, False] * 2
    assert page.count('class="overlay"') == 4


def test_a_model_without_evidence_still_hangs_its_pictures(render):
    plain = Preview(preview().picture)
    page = render(result(exam(image("R", preview=plain), image(None, None, path="a.png", preview=plain))))
    assert "R CC mirrored Side unknown a.png" in words_in(page)
    assert len(pictures_in(page)) == 2
    assert "evidence of dense" not in words_in(page).lower()


def test_a_cohort_shows_its_distribution_and_the_least_certain_first(render):
    page = render(
        result(
            exam(id="sure", review=("x",), birads=birads((0, 0.1, 0.9, 0)), vas=vas(50.0)),
            exam(id="fine", birads=birads((0, 0.5, 0.3, 0.2)), vas=vas(20.0)),
            exam(id="unsure", review=("x",), vas=vas(30.0)),
            exam(image(unfamiliar=True), image(), id="partly", review=("x",), vas=vas(40.0)),
            exam(image(unfamiliar=True), id="blind", review=("x",), birads=birads((0, 0, 0, 1), calibrated_on=None)),
        )
    )
    words = words_in(page)
    assert "5 exams 9 images 2 with an unfamiliar image 4 to review" in words
    assert "25% are dense (c or d)" in words
    assert "density 3 75% c Heterogeneously dense 1 25% d Extremely dense 0 0%" in words
    assert "calibrated on 200 women (4 of the exams). 90% sets not calibrated" in words
    assert "Median 35%" in words
    assert re.findall(r'href="#exam-\d">(\w+)', page) == ["blind", "partly", "unsure", "sure", "fine"]


def test_a_cohort_of_unfamiliar_exams_has_no_distribution(render):
    words = words_in(render(result(*[exam(image(unfamiliar=True), review=("x",))] * 2)))
    assert "in 2 of the exams every image is unlike the training data" in words
    assert "are dense" not in words
    assert "Median" not in words


def test_a_large_cohort_lists_every_exam_and_pictures_only_the_most_pressing(render):
    asked = []

    def illustrate(shown):
        asked.append(shown.id)
        return {shown.images[0].path: preview()}

    page = render(Result(MODEL, SimulatedCohort(450), ()), illustrate)
    assert len(set(re.findall(r"S\d{7}", page))) == 450
    assert asked == re.findall(r'href="#exam-\d+">([\d.]+)', page)
    assert len(asked) == len(pictures_in(page)) == 12
    pressing, others = page.split('<section id="others">')
    assert ("<details" in pressing, set(re.findall("<details[^>]*>", others))) == (False, {'<details class="page">'})


def test_a_list_that_is_cut_short_says_so(render, monkeypatch):
    monkeypatch.setattr(html_report, "_MOST_LISTED", 150)
    words = words_in(render(result(skipped=[Skipped(f"{number}.txt", "no") for number in range(1200)])))
    assert "149.txt no The first 150 of 1,200 are listed" in words


def test_an_exam_of_very_many_images_is_not_pictured(render):
    page = render(result(exam(*[image()] * 33)), illustrate=pytest.fail)
    assert (words_in(page).count("LCC.dcm"), pictures_in(page)) == (33, [])


def test_areas_codes_and_inferred_views_show_and_an_edit_is_marked(render):
    area = Area(142.0, 38.1, 103.9, 26.8, "edited")
    one = exam(
        image(view=None, path="LCC.dcm", area=area, inferred_view="CC", mask="m/a.seg.nrrd"),
        area=area,
        review=("The breasts disagree",),
        review_codes=("breasts_disagree",),
    )
    words = words_in(render(result(one, exam(area=Area(None, None, None, 10.0)))))
    for expected in (
        "27% of the breast's area is dense edited by a person",
        "Dense 38.1 cm² Non-dense 103.9 cm² Breast, without the muscle 142.0 cm²",
        "L CC (inferred) b 60% b, c 31% 17\u201348 27% edited 38.1 103.9 142.0 50% LCC.dcm mask a.seg.nrrd",
        "27% edited The breasts disagree breasts_disagree",
        "There are no cm², since the size is unknown",
        "and edited ones in 1 of the exams",
    ):
        assert expected in words


def test_each_womans_course_is_plotted_to_scale_and_those_beyond_noise_come_first(render):
    page = render(
        result(
            exam(patient_id="same", study_date="2020-01-01"),
            exam(patient_id="same", change=Change("E0", 9, 1.0, None, None, None, note="no limit")),
            exam(patient_id="once"),
            exam(study_date="2020-01-05", vas=vas(20.0), change=Change("E0", 3, -20.0, 8.0, None, True)),
            exam(study_date="2020-01-01", vas=vas(45.0)),
            exam(study_date="2020-01-02", vas=vas(40.0), change=Change("E0", 1, -5.0, 8.0, None, False)),
        )
    )
    assert re.findall(r"<figcaption><b>Patient (\w+)", page) == ["P1", "same"]
    assert 'class="vas-line" points="48.0,60.0 94.0,65.0 232.0,85.0 "' in page  # y is 105 minus the VAS
    assert 'class="noise" d="M94.0 68.0V52.0M232.0 73.0V57.0"' in page
    assert re.findall(r'<circle(?: class="(\w+)")?', page) == ["", "", "beyond", "", "unjudged"]
    assert "VAS -20.0 (limit 8.0) in 3 days since exam E0; beyond noise" in words_in(page)


def test_a_mask_lies_over_its_picture_and_is_shown_ahead_of_the_evidence(render):
    shown = preview()
    page = render(result(exam(image(preview=replace(shown, tissue=shown.breast.astype(np.uint8))))))
    assert page.count('<img class="mask" src="data:image/png') == 1
    assert "Show the masks: non-dense breast, dense tissue, pectoral muscle" in words_in(page)
    assert re.findall(r'id="(\w+)-0" checked', page) == ["masks"]
