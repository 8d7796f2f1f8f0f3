import re

import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.exams.pattern_hint import pattern_hint
from MammoDensityLib.io.mammogram import Exam, ImageInfo
from MammoDensityLib.io.tables.pattern import manifest_from_paths

USUAL = "{patient_id}/{exam_id}/{laterality}_{view}.png"
VIEWS = [(side, view) for side in "LR" for view in ("CC", "MLO")]


@pytest.fixture
def folder(tmp_path):
    def fill(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tmp_path

    return fill


def fields(manifest):
    return [(info.patient_id, info.exam_id, info.laterality, info.view) for info in manifest.images]


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        (USUAL, "007/first visit/L_CC.png", ("007", "first visit", "L", "CC")),
        (USUAL.replace("/", "\\"), "007/1/right_mlo.PNG", ("007", "1", "R", "MLO")),
        ("{patient_id}_{laterality}_{view}.*", "P_00001_LEFT_CC.jpg", ("P_00001", None, "L", "CC")),
        ("*/{Patient ID}-{laterality}{view}*", "site (a)/7-LMLO 2.png", ("7", None, "L", "MLO")),
        ("**/{patient_id}/{patient_id}_*.dcm", "a/b/P_1/P_1_x_y.dcm", ("P_1", None, None, None)),
        ("{patient_id}_{study_date}_*", "P_1_31.01.2020_a.png", ("P_1", "2020-01-31", None, None)),
        ("[x]+{patient_id}.png", "[x]+é.png", ("é", None, None, None)),
    ],
)
def test_fields_come_from_the_path_below_the_folder(folder, pattern, name, expected):
    assert fields(manifest_from_paths([folder(name)], pattern)) == [expected]


def test_a_file_given_by_name_is_matched_at_its_end(folder):
    assert fields(manifest_from_paths([folder("7/1/L_CC.png") / "7/1/L_CC.png"], USUAL)) == [("7", "1", "L", "CC")]


def test_files_that_do_not_match_are_listed(folder):
    manifest = manifest_from_paths([folder("7/1/L_CC.png", "7/1/L_CC_mask.png", "7/1/x/L_CC.png", "notes.txt")], USUAL)
    assert len(manifest.images) == 1
    assert [item.reason for item in manifest.skipped] == [f"does not match the pattern {USUAL}"] * 3


def test_an_id_that_could_end_in_two_places_is_not_guessed(folder):
    with pytest.raises(MammoDensityError, match="its patient_id is P or P_7"):
        manifest_from_paths([folder("A_1.png", "P_7_1.png")], "{patient_id}_{exam_id}.png")


def test_an_ambiguous_date_stops_until_the_order_is_given(folder):
    paths, pattern = [folder("7/03-04-2020/a.png")], "{patient_id}/{study_date}/*"
    with pytest.raises(MammoDensityError, match="ambiguous"):
        manifest_from_paths(paths, pattern)
    assert manifest_from_paths(paths, pattern, date_order="dmy").images[0].study_date == "2020-04-03"


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{woman}/*", r"'\{woman\}'. Its fields are \{patient_id\}"),
        ("{patient_id/*", "Its fields are"),
        ("*.png", "has no field"),
        ("{patient_id}{exam_id}.png", "where an ID ends"),
        ("{patient_id}*.png", "where an ID ends"),
        ("images/{patient_id}/*", "No file matches.*7/a.png does not match"),
    ],
)
def test_a_bad_pattern_says_why(folder, pattern, message):
    with pytest.raises(MammoDensityError, match=message):
        manifest_from_paths([folder("7/a.png")], pattern)


def hint(root, names):
    paths = [str(root / name) for name in names]
    note = pattern_hint(Exam(path, None, (ImageInfo(path),)) for path in paths)
    return re.search(r'below (.*), as in --pattern "(.*)"', note).groups() if note else None


@pytest.mark.parametrize(
    "layout",
    [
        "{0}/2020/{1}_{2}.png",
        "{0}/{1}{2}.png",
        "P_{0}_{1}_{2}.png",
        "{0}/{0}-{2}-{1}.jpg",
        "{0}/img{3}_{1}_{2}.png",
        "{0}/{3}.png",
    ],
)
def test_the_hint_gives_a_pattern_that_groups_the_pictures(folder, layout):
    names = [layout.format(woman, *view, number) for woman in ("01", "02") for number, view in enumerate(VIEWS)]
    root, pattern = hint(folder(*names), names)
    patients = [info.patient_id[-2:] for info in manifest_from_paths([root], pattern).images]
    assert sorted(patients) == ["01"] * 4 + ["02"] * 4


def test_one_womans_folder_gets_a_hint(tmp_path):
    assert hint(tmp_path, ["7/L_CC.png", "7/R_CC.png"]) == (str(tmp_path), "{patient_id}/{laterality}_{view}.png")


@pytest.mark.parametrize("names", [["a.png", "b.png"], ["1_L_CC.png", "2_R_CC.png"], ["1/L_CC.png", "2/L_CC.png"]])
def test_unrelated_pictures_get_no_hint(tmp_path, names):
    assert hint(tmp_path, names) is None
