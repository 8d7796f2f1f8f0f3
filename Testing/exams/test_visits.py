"""Who and when, from headers, tables and patterns."""

import csv
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from MammoDensityLib import Analyzer, ImageInfo, MammoDensityError, Mammogram
from MammoDensityLib.exams.scan import scan, scan_manifest
from MammoDensityLib.io.read import read_info
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.io.tables.pattern import manifest_from_paths
from MammoDensityLib.phantom.cohort import write_cohort
from Testing.io.dicom_factory import breast, stored, write_dicom

VIEWS = [*product("LR", ("CC", "MLO"))]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(workers=0)


def picture(name):
    """Each has other pixels."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    values = np.rint(250 * breast()).astype(np.uint8)
    values[0, : len(name)] = [*name.encode()]
    Image.fromarray(values).save(name)
    return name


def write_table(header, rows, name="table.csv"):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return name


def table(header, *rows, **options):
    """The inventory of a table with a picture for each row."""
    rows = [[picture(f"{number}.png"), *row] for number, row in enumerate(rows)]
    return scan_manifest(read_manifest(write_table(["path", *header.split()], rows)), **options)


def dicoms(*headers, **options):
    for number, header in enumerate(headers):
        write_dicom(Path(f"dicom/{number}.dcm"), **header)
    return scan("dicom", **options)


def sizes(inventory):
    return sorted((exam.patient_id or "", len(exam.images)) for exam in inventory.exams)


def side_and_view(side, view, **more):
    return {"ImageLaterality": side, "ViewPosition": view, **more}


@pytest.mark.parametrize("column", ["exam_year", "Visit", "ScreeningRound", "Accession_No", "machine"])
def test_a_column_tells_two_sets_of_views_apart(column):
    inventory = table(f"patient_id {column} laterality view", *(["4", when, *view] for when in "12" for view in VIEWS))
    assert [(exam.id, len(exam.images)) for exam in inventory.exams] == [("4 1", 4), ("4 2", 4)]


def test_a_column_that_names_the_visit_needs_no_full_sets_and_has_no_time_of_day():
    assert sizes(table("patient_id exam_year", ["4", 2012], ["4", 2015])) == [("4", 1)] * 2
    assert sizes(table("patient_id scan_date", ["4", "2012-03-01 10:01"], ["4", "2012-03-01 10:03"])) == [("4", 2)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(VIEWS * 2, "each view is there twice"), (VIEWS[:1] * 4, "4 L CC views"), ([("", "")] * 13, "13 images")],
)
def test_sets_that_nothing_tells_apart_are_skipped_with_what_settles_it(rows, cause):
    inventory = table("patient_id laterality view", *(["4", *view] for view in rows))
    assert (inventory.exams, len(inventory.skipped)) == ((), len(rows))
    assert all(
        cause in item.reason and "exam_id" in item.reason and "(row " in item.reason for item in inventory.skipped
    )
    [exam] = table("patient_id laterality view", *(["4", *view] for view in rows), force=True).exams
    assert {reason.code for image in exam.images for reason in image.cautions} == {"grouping"}


def test_a_repeat_an_implant_or_a_stated_exam_may_have_a_view_twice():
    assert sizes(table("patient_id laterality view", *(["4", *view] for view in [*VIEWS, VIEWS[0]]))) == [("4", 5)]
    assert sizes(table("patient_id implant laterality view", *(["4", "yes", *view] for view in VIEWS * 2))) == [
        ("4", 8)
    ]
    assert sizes(table("patient_id exam_id laterality view", *(["4", "1", *view] for view in VIEWS * 2))) == [("4", 8)]


def test_a_stated_exam_may_have_many_tiles_but_not_any_number_of_images():
    for count, expected in (5, [("4", 5)]), (17, []):
        assert sizes(table("patient_id exam_id laterality view", *[["4", "1", "L", "MLO"]] * count)) == expected


def test_one_exam_id_with_two_dates_is_two_visits_and_an_undated_image_is_in_neither():
    inventory = table(
        "patient_id exam_id study_date", ["4", "x", "2020-01-01"], ["4", "x", "2022-01-01"], ["4", "x", ""]
    )
    assert [exam.id for exam in inventory.exams] == ["x 2020-01-01", "x 2022-01-01"]
    assert ["has no date" in item.reason for item in inventory.skipped] == [True]
    assert sizes(dicoms({"StudyDate": "20200101"}, {"StudyDate": "20220101"})) == [("P1", 1)] * 2


@pytest.mark.parametrize(
    "name", ["removed", "ANONYMOUS", "Anonymized", "0", "000000", "XXXX", "de-identified", "NO ID"]
)
def test_a_placeholder_is_no_id(name):
    assert sizes(table("PatientID exam_id", [name, "1"], [name, "1"], ["7", "1"])) == [("", 1), ("", 1), ("7", 1)]
    studies = ({"PatientID": name, "StudyInstanceUID": uid} for uid in ("1.1", "1.1", "1.2"))
    assert sizes(dicoms(*studies)) == [("", 1), ("", 2)]
    assert sizes(scan([Mammogram(breast(), ImageInfo(path, name, "2024")) for path in "ab"])) == [("", 1)] * 2


def test_women_who_are_numbered_from_zero_keep_their_ids():
    assert sizes(table("patient_id", *([name] for name in "001122"))) == [("0", 2), ("1", 2), ("2", 2)]
    assert sizes(table("patient_id", *([name] for name in "0012")))[:2] == [("", 1)] * 2


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({"PatientName": "Ames^Ann"}, {"PatientName": "Bell^Bea"}, "2 different names"),
        ({"PatientBirthDate": "19600302"}, {"PatientBirthDate": "19600203"}, "2 different birth dates"),
        ({"PatientAge": "061Y"}, {"PatientAge": "057Y"}, "the ages 61 on 2020-06-01 and 57 on 2022-06-01"),
        ({"PatientName": "Ames^Ann"}, {"PatientName": "ANN AMES"}, None),
        ({"PatientName": "Ames^Ann"}, {"PatientName": "Anonymous"}, None),
        ({"PatientName": "P_1_LEFT"}, {"PatientName": "P_1_RIGHT"}, None),
        ({"PatientBirthDate": "19600302"}, {"PatientBirthDate": "19600101"}, None),
        ({"PatientBirthDate": "19600302"}, {"PatientBirthDate": "19000101"}, None),
        ({"PatientAge": "061Y"}, {"PatientAge": "064Y"}, None),
        ({"PatientAge": "060Y"}, {"PatientAge": "065Y"}, None),
    ],
)
def test_one_id_with_two_names_birth_dates_or_impossible_ages_is_not_one_woman(first, second, cause):
    inventory = dicoms(
        first | {"StudyDate": "20200601"},
        second | {"StudyDate": "20220601", "StudyInstanceUID": "1.9"},
        {"PatientID": "B"},
    )
    assert sizes(inventory) == [("B", 1)] + [("P1", 1)] * (0 if cause else 2)
    assert [cause in item.reason for item in inventory.skipped] == [True] * (2 if cause else 0)


@pytest.mark.parametrize("day", ["20200101", None])
def test_a_study_for_each_image_is_one_visit(day):
    headers = [side_and_view(*view, StudyDate=day, StudyInstanceUID=f"1.{n}") for n, view in enumerate(VIEWS, 1)]
    assert [(exam.id, len(exam.images)) for exam in dicoms(*headers).exams] == [("1.1", 4)]


def test_studies_of_one_day_that_repeat_a_view_stay_apart():
    headers = [side_and_view(*view, StudyDate="20200101") for view in VIEWS]
    assert sizes(dicoms(*headers, headers[0] | {"StudyInstanceUID": "1.9"})) == [("P1", 1), ("P1", 4)]


def test_a_visit_of_several_studies_gets_one_report(analyzer):
    for number, view in enumerate(VIEWS, 1):
        write_dicom(
            Path(f"dicom/{number}.dcm"), **side_and_view(*view, StudyDate="20200101", StudyInstanceUID=f"1.{number}")
        )
    assert len(analyzer.analyze("dicom", sr="reports").exams) == len([*Path("reports").iterdir()]) == 1


@pytest.mark.parametrize("view", ["lmlo", "LMLO", "L-MLO", "Left MLO", "MLO left", "mlo_l", "LT MLO"])
def test_a_side_in_a_tables_view_overrides_the_header(view):
    write_dicom(Path("1.dcm"), ImageLaterality="R")
    [exam] = scan_manifest(read_manifest(write_table(["path", "view"], [["1.dcm", view]]))).exams
    assert (exam.images[0].laterality, exam.images[0].view) == ("L", "MLO")


def test_a_row_with_two_sides_stops_the_run():
    with pytest.raises(MammoDensityError, match="Row 2: view is 'lcc', but laterality is 'R'"):
        table("laterality view", ["R", "lcc"])


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({"SeriesDescription": "R MLO"}, ("R", "MLO")),
        ({"SeriesDescription": "Mammo LEFT cc, screening"}, ("L", "CC")),
        ({"ProtocolName": "RCC Combo"}, ("R", "CC")),
        ({"ViewPosition": "LCC"}, ("L", "CC")),
        ({"ViewPosition": "LM"}, (None, "LM")),
        ({"SeriesDescription": "Bilateral, right first"}, (None, None)),
        ({"SeriesDescription": "RCC LCC RMLO LMLO"}, (None, None)),
        ({"SeriesDescription": "Protocol L"}, (None, None)),
        ({"SeriesDescription": "R CC", "ImageLaterality": "L", "ViewPosition": "MLO"}, ("L", "MLO")),
        ({"ViewPosition": "LCC", "ImageLaterality": "R"}, (None, "CC")),
    ],
)
def test_a_side_in_a_label_or_a_description_is_a_side(header, expected):
    info = read_info(write_dicom(Path("1.dcm"), **side_and_view(None, None) | header))
    assert (info.laterality, info.view) == expected


def test_images_with_one_uid_all_count_unless_their_pixels_are_the_same(analyzer):
    for name, pixels in {"a": stored(), "b": stored() // 2 * 2, "copy": stored()}.items():
        write_dicom(Path(f"dicom/{name}.dcm"), pixels, SOPInstanceUID="2.25.1", ImageComments=name)
    result = analyzer.analyze("dicom")
    assert [Path(image.path).stem for image in result.exams[0].images] == ["a", "b"]
    assert [item.reason for item in result.skipped] == [f"is a duplicate of {Path('dicom/a.dcm')}"]
    assert "lost_images" not in result.exams[0].review_codes


def test_one_file_under_two_women_is_flagged_in_both(analyzer):
    shutil.copy(picture("a.png"), "b.png")
    exams = analyzer.analyze(manifest=write_table(["path", "patient_id"], [["a.png", "A"], ["b.png", "B"]])).exams
    assert ["grouping" in exam.review_codes for exam in exams] == [True, True]


@pytest.mark.parametrize(
    ("pattern", "name", "readings"),
    [
        ("{patient_id}_*.{laterality}_{view}.png", "A_0002_1.LEFT_MLO.png", "A or A_0002"),
        ("*-{patient_id}.png", "site-A-7.png", "7 or A-7"),
        ("{patient_id}/{exam_id}_*.png", "7/first_round_1.png", "first or first_round"),
        ("{patient_id}_*.png", "007_L_CC.png", None),
        ("{patient_id}_*_*.png", "A_0002_1.png", None),
        ("{patient_id}_{study_date}.png", "007_2020_03_01.png", None),
    ],
)
def test_a_pattern_that_fits_in_two_ways_is_refused_with_both(pattern, name, readings):
    picture(f"images/{name}")
    if readings:
        with pytest.raises(MammoDensityError, match=f"in two ways: its .* is {readings}\\."):
            manifest_from_paths(["images"], pattern)
    else:
        assert manifest_from_paths(["images"], pattern).images[0].patient_id == name.partition("_")[0]


@pytest.mark.parametrize("separator", ["_", "-", ".", ""])
def test_years_of_two_digits_need_the_order(separator):
    for day in ("18_11_25", "21_03_15"):
        picture(f"images/007/{day.replace('_', separator)}/L_CC.png")
    pattern = "{patient_id}/{study_date}/{laterality}_{view}.png"
    with pytest.raises(MammoDensityError, match="--date-order dmy or ymd"):
        manifest_from_paths(["images"], pattern)
    images = manifest_from_paths(["images"], pattern, date_order="ymd").images
    assert [info.study_date for info in images] == ["2018-11-25", "2021-03-15"]


def test_ambiguous_dates_stop_a_run_only_where_a_woman_has_two_exams(analyzer):
    rows = [[picture("1.png"), "A", "03/04/2020"], [picture("2.png"), "B", "04/03/2020"]]
    header = ["path", "patient_id", "study_date"]
    assert len(analyzer.analyze(manifest=write_table(header, rows)).exams) == 2
    rows[1][1] = "A"
    with pytest.raises(MammoDensityError, match=r"(?s)Row 2: study_date is '03/04/2020'.*Row 3.*--date-order"):
        analyzer.analyze(manifest=write_table(header, rows))


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_renamed_and_moved_every_woman_keeps_her_numbers(analyzer, seed):
    def numbers(rows):
        result = analyzer.analyze(manifest=write_table(["path", "patient_id", "round", "view"], rows))
        return {(exam.patient_id, exam.id): (exam.vas.mean, exam.area.percent_dense) for exam in result.exams}

    random = np.random.default_rng(seed)
    images = read_manifest(write_cohort("cohort", 4, seed=seed, rows=120)).images
    rows = [[info.path, f"W{n // 8}", n // 4 % 2, f"{info.laterality}{info.view}"] for n, info in enumerate(images)]
    before = numbers(rows)
    for row, name in zip(rows, random.permutation(len(rows)), strict=True):
        Path(folder := f"moved/{random.integers(3)}").mkdir(parents=True, exist_ok=True)
        row[0] = Path(row[0]).rename(f"{folder}/{name}.png")
    after = numbers([rows[index] for index in random.permutation(len(rows))])
    assert len(before) == 4
    assert after == {exam: pytest.approx(own, abs=0.002) for exam, own in before.items()}
