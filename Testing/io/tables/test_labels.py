import pytest
from PIL import Image

from MammoDensityLib.exams.scan import scan_manifest
from MammoDensityLib.io.tables.labels import exam_density, exam_vas, label_problems, listed, parse_density
from MammoDensityLib.io.tables.manifest import read_manifest
from Testing.io.dicom_factory import stored

HEADER = "path,patient_id,laterality,view,density,vas"


@pytest.fixture
def exams(tmp_path):
    for name in "abcde":
        Image.fromarray(stored()).save(tmp_path / name, "PNG")

    def exams(*rows, header=HEADER):
        (tmp_path / "table.csv").write_text("\n".join([header, *rows]))
        return scan_manifest(read_manifest(tmp_path / "table.csv")).exams

    return exams


def test_an_exam_has_its_denser_breast_and_the_mean_of_its_views(exams):
    found = exams("a,P,L,CC,b,10", "b,P,L,CC,2,20", "c,P,R,CC,C,45", "d,P,R,MLO,,", "e,Q,,,,")
    assert [(exam_density(exam.images), exam_vas(exam.images)) for exam in found] == [(2, 30), (None, None)]
    assert label_problems(found) == []


def test_bad_labels_stop_no_scan_and_are_all_listed(exams):
    found = exams("a,P,L,CC,0,-1", "b,Q,L,CC,b,101", "c,Q,L,MLO,c,", "d,,,,a,", "e,R,,,2.5,inf")
    assert sum(len(exam.images) for exam in found) == 5
    assert label_problems(found) == [
        "Row 2: density is '0'; expected a-d or 1-4.",
        "Row 2: vas is '-1'; expected a percentage from 0 to 100.",
        "Row 3: vas is '101'; expected a percentage from 0 to 100.",
        "Rows 3, 4: conflicting categories for one left breast (b, c).",
        "Row 5: no patient in the table or the headers; fill in patient_id.",
        "Row 6: density is '2.5'; expected a-d or 1-4.",
        "Row 6: vas is 'inf'; expected a percentage from 0 to 100.",
    ]


def test_a_repeated_row_neither_hides_a_conflict_nor_loses_a_label(exams):
    assert label_problems(exams("a,P,L,CC,b,", "a,P,L,CC,d,")) == ["Rows 2 and 3: one image has conflicting labels."]
    (exam,) = exams("a,P,L,CC,,40", "a,P,L,CC,d,")
    assert (exam_density(exam.images), exam_vas(exam.images)) == (3, 40)


def test_fractions_are_not_taken_for_percentages(exams):
    assert "like a fraction" in label_problems(exams("a,P,,,,0.1", "b,Q,,,,0.35", "c,R,,,,0.8"))[0]


def test_a_birads_column_is_named_when_there_are_no_labels(exams):
    assert "'BIRADS' was not used" in label_problems(exams("a,P,2", header="path,patient_id,BIRADS"))[0]


def test_a_long_list_is_cut():
    assert listed(["bad"] * 205).splitlines()[-2:] == ["  bad", "  ... and 5 more."]


@pytest.mark.parametrize(
    ("expected", "cells"),
    [
        (0, ["A", "1,00", "I", "fatty", "Almost entirely fatty", "ACR1", "predominantly fatty"]),
        (1, ["BI-RADS B", "birads-b", "BIRADSB", "II", "Ⅱ", "scattered", "Scattered areas of fibroglandular density"]),
        (2, ["ACR 3", "ACR III", "Heterogeneously dense", "c - heterogeneously dense", "BI-RADS density 3", "(c)"]),
        (2, ["The breasts are heterogeneously dense, which may obscure small masses."]),
        (3, ["IV", "Type D", "extremely dense", "ACR-4", "d."]),
        (None, ["0", "5", "6", "4a", "V", "BI-RADS 2", "BIRADS IV", "BI-RADS 4c", "ACR 5", "2.5", "-1", "2+", "<3"]),
        (None, ["dense", "b/c", "2-3", "not fatty", "b (fatty)", "c?", "3%", "ACR"]),
    ],
)
def test_densities_as_people_type_them(expected, cells):
    assert {cell: parse_density(cell) for cell in cells} == dict.fromkeys(cells, expected)
