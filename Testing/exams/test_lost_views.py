"""Files that are damaged at the scan, or replaced after it."""

import os
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import uid

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.exams.scan import scan, scan_manifest
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from Testing.io.dicom_factory import stored, write_dicom

ROWS = b"\x28\x00\x10\x00US"
VISITS = ("A,2020-01-01", "A,2022-01-01")


def lost(inventory):
    return {exam.patient_id: [Path(item.path).name for item in exam.lost] for exam in inventory.exams}


def cut_before_its_size(path):
    path.write_bytes(path.read_bytes().split(ROWS)[0])


def test_the_remains_of_a_header_name_the_exam(tmp_path):
    write_dicom(tmp_path / "a.dcm")
    write_dicom(tmp_path / "b.dcm", PatientID="P2")
    cut_before_its_size(write_dicom(tmp_path / "c.dcm", PatientID="P2"))
    cut_before_its_size(write_dicom(tmp_path / "d.dcm", StudyInstanceUID="1.9"))
    inventory = scan(tmp_path)
    assert lost(inventory) == {"P1": [], "P2": ["c.dcm"]}
    assert len(inventory.skipped) == 2


@pytest.mark.parametrize("layout", ["{patient}/{name}.dcm", "{patient}/{name}/IMAGE"])
@pytest.mark.parametrize("length", [0, 100, 140, 400, 520])
def test_a_file_with_no_identifiers_left_belongs_to_the_only_exam_beside_it(tmp_path, layout, length):
    for patient in ("P1", "P2"):
        write_dicom(tmp_path / layout.format(patient=patient, name="a"), PatientID=patient)
    path = write_dicom(tmp_path / layout.format(patient="P2", name="b"), PatientID="P2")
    path.write_bytes(path.read_bytes()[:length])
    assert lost(scan(tmp_path)) == {"P1": [], "P2": [path.name]}


def test_strays_and_skipped_views_are_no_loss(tmp_path):
    write_dicom(tmp_path / "a.dcm")
    write_dicom(tmp_path / "spot.dcm", PaddleDescription="SPOT")
    write_dicom(tmp_path / "report.dcm", Modality="SR", Rows=None)
    write_dicom(tmp_path / "state.dcm", SOPClassUID=uid.GrayscaleSoftcopyPresentationStateStorage, Rows=None)
    for name in ("readme.txt", "._a.dcm", "list.csv"):
        (tmp_path / name).write_text("text")
    assert lost(scan(tmp_path)) == {"P1": []}


def test_a_table_names_the_exam_of_a_missing_file(tmp_path):
    write_dicom(tmp_path / "a.dcm")
    write_dicom(tmp_path / "b.dcm")
    (tmp_path / "d.png").touch()
    (tmp_path / "t.csv").write_text("path,patient_id,exam_id\na.dcm,A,1\nb.dcm,B,1\nc.dcm,B,1\nd.png,B,1\ne.dcm,A,2")
    assert lost(scan_manifest(read_manifest(tmp_path / "t.csv"))) == {"A": [], "B": ["c.dcm", "d.png"]}


@pytest.mark.parametrize("suffix", ["dcm", "png", "tif", "nrrd", "nii", "mhd", "nhdr"])
def test_a_replaced_file_is_refused_and_a_touched_one_is_not(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"

    def write(values):
        if suffix == "dcm":
            write_dicom(path, values, SOPInstanceUID="1.1")
        else:
            sitk.WriteImage(sitk.GetImageFromArray(values), str(path))
        os.utime(path, (0, 0))

    write(stored(400, 320))
    (exam,) = scan(path).exams
    path.touch()
    assert read_mammogram(exam.images[0]).info.shape == (400, 320)
    write(np.ascontiguousarray(stored(400, 320)[::-1]))
    with pytest.raises(UnusableImageError, match="was replaced or changed after its header was read"):
        read_mammogram(exam.images[0])


@pytest.mark.parametrize(("columns", "first", "second"), [("exam_id", "1", "2"), ("patient_id,study_date", *VISITS)])
def test_a_missing_file_is_a_loss_to_its_own_visit_only(tmp_path, columns, first, second):
    for name in "ab":
        write_dicom(tmp_path / f"{name}.dcm", StudyInstanceUID=None)
    (tmp_path / "t.csv").write_text(f"path,{columns}\na.dcm,{first}\nb.dcm,{second}\nc.dcm,{second}")
    assert [len(exam.lost) for exam in scan_manifest(read_manifest(tmp_path / "t.csv")).exams] == [0, 1]
