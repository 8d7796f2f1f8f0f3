"""Grouping, and accounting for every file."""

import os
import random
import shutil
from pathlib import Path

import pytest
from PIL import Image
from pydicom import dcmread, uid
from pydicom.fileset import FileSet

from MammoDensityLib.exams.scan import scan, scan_manifest
from MammoDensityLib.io.mammogram import ImageInfo, Mammogram, info_of
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from Testing.io.dicom_factory import breast, code, item, stored, write_dicom

RAW = {"PresentationIntentType": "FOR PROCESSING"}
SYNTHETIC = {"ImageType": ["DERIVED", "PRIMARY", "GENERATED_2D"]}
CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "PresentationIntentType": None, "ConversionType": "WSD"}
NAMELESS = {"ImageLaterality": None, "ViewPosition": None}
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")


@pytest.fixture
def write(tmp_path):
    def write(name, **attributes):
        if not name.endswith(".png"):
            return write_dicom(tmp_path / name, **attributes)
        Image.fromarray(stored()).save(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def from_table(tmp_path):
    def from_table(*lines):
        (tmp_path / "table.csv").write_text("\n".join(lines))
        return scan_manifest(read_manifest(tmp_path / "table.csv"))

    return from_table


def groups(inventory):
    return ["".join(Path(info_of(image).path).stem for image in exam.images) for exam in inventory.exams]


def reasons(inventory):
    return {Path(item.path).name: item.reason for item in inventory.skipped}


def test_an_exam_is_one_study_of_one_patient(tmp_path, write):
    write("a.dcm")
    write("deep/er/b.dcm", ViewPosition="MLO")
    write("c.dcm", StudyInstanceUID="1.2.9")
    write("d.dcm", PatientID="P2")
    write("e.dcm", PatientID=None)
    write("f.dcm", PatientID="")
    write("g.dcm", PatientID=None, StudyInstanceUID="1.2.9")
    for name in ("h.dcm", "i.dcm", "j.png", "k.png"):
        write(name, StudyInstanceUID=None)
    inventory = scan([tmp_path])
    assert groups(inventory) == ["ab", "c", "d", "ef", "g", "h", "i", "j", "k"]
    assert (inventory.exams[0].id, inventory.exams[0].patient_id) == ("1.2.3", "P1")
    assert inventory.exams[-1].id == str(tmp_path / "k.png")


def test_the_order_of_the_inputs_changes_nothing(tmp_path, write):
    paths = [write(f"{n}.dcm", PatientID=f"P{n % 3}", SOPInstanceUID=f"1.{n % 6}") for n in range(9)]
    expected = scan([tmp_path])
    for seed in range(3):
        assert scan([*random.Random(seed).sample(paths, 9), str(paths[0]), tmp_path]) == expected


def test_every_file_of_a_disc_is_accounted_for(tmp_path, write):
    required = {"StudyDate": "20200101", "StudyTime": "1200", "StudyID": "1", "SeriesNumber": 1, "InstanceNumber": 1}
    files = FileSet()
    files.add(write("a.dcm", **required))
    files.write(disc := tmp_path / "disc")
    report = dcmread(write("b.dcm", Modality="SR", Rows=None, Columns=None))
    report.save_as(disc / "report.dcm")
    strays = {"empty": b"", "readme.txt": b"hello", "._IM0": b"\0\5\26\7", "all.zip": b"PK\3\4", "list.csv": b"path"}
    for name, content in strays.items():
        (disc / name).write_bytes(content)
    (tmp_path / "hollow").mkdir()
    inventory = scan([disc, tmp_path / "hollow", tmp_path / "gone.dcm"])
    assert groups(inventory) == ["IM000000"]
    expected = {
        "DICOMDIR": "is a DICOMDIR",
        "report.dcm": "modality SR with no image",
        "empty": "is empty",
        "readme.txt": "is not a DICOM",
        "._IM0": "is not a DICOM",
        "all.zip": "unpack it",
        "list.csv": "--manifest",
        "hollow": "no files",
        "gone.dcm": "does not exist",
    }
    assert len(inventory.skipped) == len(expected)
    assert all(part in reasons(inventory)[name] for name, part in expected.items())


@posix
def test_links_loops_and_pipes(tmp_path, write):
    write("in/z/a.dcm")
    write("outside/b.dcm", PatientID="P2")
    folder = tmp_path / "in"
    links = {"loop": folder, "again": folder / "z", "more": tmp_path / "outside", "broken": "nothing", "self": "self"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    inventory = scan([folder])
    assert [exam.images[0].path for exam in inventory.exams] == [str(folder / "more/b.dcm"), str(folder / "z/a.dcm")]
    assert sorted(reasons(inventory)) == ["broken", "pipe", "self"]


def test_an_unreadable_folder_spoils_no_other(tmp_path, write, monkeypatch):
    write("locked/a.dcm")
    write("open/b.dcm")
    scandir = os.scandir

    def refuse(path):  # permissions do not bind root, who may be running the tests
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    inventory = scan([tmp_path])
    assert groups(inventory) == ["b"]
    assert reasons(inventory) == {"locked": "is a folder that cannot be read: Permission denied"}


@posix
def test_the_same_file_twice_counts_once(tmp_path, write):
    shutil.copy(write("a.dcm"), tmp_path / "b.dcm")
    (tmp_path / "d.png").symlink_to(write("c.png"))
    inventory = scan([tmp_path])
    assert groups(inventory) == ["a", "c"]
    assert reasons(inventory)["b.dcm"] == f"is a duplicate of {tmp_path / 'a.dcm'}"
    assert groups(scan([tmp_path], force=True)) == ["ab", "c"]


def test_repeats_unknown_views_and_views_that_share_a_uid_are_all_kept(tmp_path, write):
    write("a.dcm", SOPInstanceUID="1.1")
    write("b.dcm")
    write("c.dcm", SOPInstanceUID="1.1", ViewPosition="MLO")
    write("d.dcm", ViewPosition=None)
    write("e.dcm", ViewPosition=None, **SYNTHETIC)
    assert groups(scan([tmp_path])) == ["abcde"]


def test_of_twins_the_processed_ffdm_is_kept(tmp_path, write):
    write("a.dcm", **RAW)
    write("b.dcm", **SYNTHETIC)
    write("c.dcm")
    write("d.dcm", ViewPosition="MLO", **SYNTHETIC)
    inventory = scan([tmp_path])
    assert groups(inventory) == ["cd"]
    assert reasons(inventory)["b.dcm"] == f"is the synthetic twin of {tmp_path / 'c.dcm'}, which is preferred"
    assert groups(scan([tmp_path], raw=True)) == ["ad"]
    assert groups(scan([tmp_path], force=True)) == ["abcd"]


def test_twins_without_a_view_are_known_by_their_reference(tmp_path, write):
    write("a.dcm", ViewPosition=None, SOPInstanceUID="1.1", **RAW)
    write("b.dcm", ViewPosition=None, SourceImageSequence=[item(ReferencedSOPInstanceUID="1.1")])
    assert groups(scan([tmp_path], raw=True)) == ["a"]


@pytest.mark.parametrize("displaced", [{"ViewModifierCodeSequence": [code("R-102D5")]}, {"ViewPosition": "CCID"}])
def test_implant_displaced_views_are_preferred_for_their_breast(tmp_path, write, displaced):
    write("a.dcm", BreastImplantPresent="YES")
    write("b.dcm", BreastImplantPresent="YES", **displaced)
    write("c.dcm", BreastImplantPresent="YES", ImageLaterality="R")
    inventory = scan([tmp_path])
    assert groups(inventory) == ["bc"]
    assert [(i.view, i.implant, i.implant_displaced) for i in inventory.exams[0].images] == [
        ("CC", True, True),
        ("CC", True, False),
    ]
    assert "implant-displaced views" in reasons(inventory)["a.dcm"]


def test_images_in_memory_follow_the_rules_of_files(tmp_path, write):
    paths = [write("a.dcm"), write("b.dcm", **SYNTHETIC), write("c.dcm", PaddleDescription="SPOT"), write("d.png")]
    assert groups(scan(map(read_mammogram, paths))) == groups(scan(paths)) == ["a", "d"]
    unnamed = [Mammogram(breast(), ImageInfo("x")), Mammogram(breast(), ImageInfo("x")), Mammogram(breast(), None)]
    inventory = scan(unnamed)
    assert groups(inventory) == ["x", "x"]
    assert "must be an ImageInfo" in inventory.skipped[0].reason


def test_progress_counts_the_files(tmp_path, write):
    calls = []
    scan([write("a.dcm"), tmp_path / "gone"], progress=lambda *counts: calls.append(counts))
    assert calls == [(1, 2), (2, 2)]


def test_a_caller_may_read_the_headers():
    (exam,) = scan(["a", "b"], read=lambda path: ImageInfo(path, "P", "E")).exams
    assert (exam.id, len(exam.images)) == ("E", 2)


def test_the_table_overrides_the_headers_and_keeps_its_order(write, from_table):
    for name in "abc":
        write(f"{name}.dcm")
    inventory = from_table(
        "path,patient_id,exam_id,laterality,view,site", "c.dcm,Q,1,R,MLO,x", "a.dcm,P,1,,,y", "b.dcm,,,,,", "z.dcm,P,1"
    )
    found = [(e.patient_id, e.id, i.laterality, i.view, i.columns) for e in inventory.exams for i in e.images]
    assert found == [
        ("Q", "1", "R", "MLO", {"site": "x"}),
        ("P", "1", "L", "CC", {"site": "y"}),
        ("P1", "1.2.3", "L", "CC", {"site": ""}),
    ]
    assert reasons(inventory) == {"z.dcm": "does not exist (row 5 of the table)"}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["path", "a.png", "b.png", "c.png"], ["a", "b", "c"]),
        (["path,patient_id", "a.png,07", "b.png,7", "c.png,07"], ["ac", "b"]),
        (["path,Subject,exam_id", "a.png,P,baseline", "b.png,Q,baseline"], ["a", "b"]),
        (["path,exam_id", "a.png,1", "b.png,1", "c.png,2"], ["ab", "c"]),
        (["path,patient_id,exam_id", "a.png,P,1", "b.png,,1", "c.png,NA,1"], ["a", "b", "c"]),
        (["path,patient_id", "a.png,P", "./a.png,P"], ["a"]),
        (["path,patient_id", "study,P", "a.png,P"], ["de", "a"]),
    ],
)
def test_grouping_by_what_a_table_has(write, from_table, lines, expected):
    for name in ("a.png", "b.png", "c.png", "study/d.dcm", "study/e.dcm"):
        write(name)
    assert groups(from_table(*lines)) == expected


def test_an_image_of_unknown_kind_displaces_none(tmp_path, write):
    write("a.dcm", SOPClassUID=None, PresentationIntentType=None)
    write("b.dcm", **SYNTHETIC)
    assert groups(scan([tmp_path])) == ["ab"]


@pytest.mark.parametrize("kind", [{}, SYNTHETIC, {"ConversionType": "DF"}])
def test_a_processed_2d_image_wins_over_raw_and_tomosynthesis(tmp_path, write, kind):
    write("a.dcm", **RAW)
    write("b.dcm", NumberOfFrames=40)
    write("c.dcm", **kind)
    assert groups(scan([tmp_path])) == ["c"]


def test_tiles_are_kept_and_flagged(tmp_path, write):
    write("a.dcm", PartialView="YES")
    write("b.dcm", PartialViewCodeSequence=[code("255561001")])
    (exam,) = scan([tmp_path]).exams
    assert [image.partial and "one tile" in read_mammogram(image).warnings[0].text for image in exam.images] == [
        True
    ] * 2


@pytest.mark.parametrize(
    "marks",
    [
        {"BurnedInAnnotation": "YES"},
        {"BurnedInAnnotation": "YES", **NAMELESS},
        {"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]},
        {"SeriesDescription": "Key Images"},
        {"SeriesDescription": "R2 CAD"},
        {"ImageLaterality": "B"},
        {"pixels": stored(80, 120), **NAMELESS},
    ],
)
def test_a_screen_save_is_skipped_beside_real_images_and_flagged_alone(tmp_path, write, marks):
    capture = write("a.dcm", **CAPTURE | marks)
    assert "screen save" in read_mammogram(scan([capture]).exams[0].images[0]).warnings[0].text
    write("b.dcm", ImageLaterality="R", SOPClassUID=None, PresentationIntentType=None)
    assert groups(scan([tmp_path])) == ["b"]


def test_a_plain_capture_gives_way_only_to_an_original_that_it_may_show(tmp_path, write):
    plain = {**CAPTURE, "SeriesDescription": "MAMMO SCREEN BILAT W/CAD"}
    paths = [write("a.dcm", **plain), write("b.dcm", **plain | NAMELESS), write("c.dcm", **plain, ViewPosition="MLO")]
    paths.append(write("d.dcm", **CAPTURE | {"ConversionType": "DF"}, BurnedInAnnotation="YES", ImageLaterality="R"))
    assert groups(scan(paths[:3])) == ["abc"]
    assert [read_mammogram(path).warnings for path in paths] == [()] * 4
    write("e.dcm")
    assert groups(scan([tmp_path])) == ["cde"]


def test_the_table_overrides_date_spacing_and_implant(write, from_table):
    for name in "ab":
        write(f"{name}.dcm", BreastImplantPresent="YES", StudyDate="20200101", PixelSpacing=[0.1, 0.1])
    write("mask.png")
    lines = "path,study_date,spacing_mm,implant,tissue_mask", "a.dcm,2021-02-03,0.2,no,mask.png", "b.dcm,,,,"
    images = [image for exam in from_table(*lines).exams for image in exam.images]
    found = [(i.study_date, i.spacing_mm, i.implant, bool(i.tissue_mask)) for i in images]
    assert found == [("2021-02-03", (0.2, 0.2), False, True), ("2020-01-01", (0.1, 0.1), True, False)]
