"""Checked by dicom3tools, and read back by highdicom."""

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

from MammoDensityLib import analyze
from MammoDensityLib.reports.capture_page import draw_page, paragraphs
from MammoDensityLib.tissue.label_image import DENSE, SEGMENTS
from Testing.pacs.network import saved, study
from Testing.reports.dicom_tools import run
from Testing.reports.examples import MODEL, exam, image, preview

NAME = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Müller^Zoë"}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The rows are odd, so the frames' bits do not end at a byte."""
    folder = tmp_path_factory.mktemp("objects")
    outputs = {name: folder / "exam" / name for name in ("seg", "capture")} | {"masks": folder / "masks"}
    [found] = analyze(saved(study(rows=333, **NAME), folder / "exam"), **outputs).exams
    return found, outputs, folder / "exam"


def valid(path, kind):
    verdict = run("dciodvfy", path)
    assert kind in verdict
    assert "Error" not in verdict, verdict
    return path


def test_each_segmentation_is_its_images_mask(written):
    found, outputs, _ = written
    images = {each.sop_instance_uid: each for each in found.images}
    for path in outputs["seg"].iterdir():
        read = highdicom.seg.segread(valid(path, "Segmentation"))
        [(study_uid, _, source)] = read.get_source_image_uids()
        labels = read.get_pixels_by_source_instance([source], combine_segments=True)[0]
        assert np.array_equal(labels, sitk.GetArrayFromImage(sitk.ReadImage(images.pop(source).mask))[0])
        assert read.get_segment_description(DENSE).segment_label == SEGMENTS[DENSE].name
        assert (study_uid, read.PatientName) == (found.id, NAME["PatientName"])
    assert not images


def test_the_capture_is_one_valid_page_in_the_study(written):
    found, outputs, _ = written
    [path] = outputs["capture"].iterdir()
    read = highdicom.imread(valid(path, "SCImage"))
    assert (read.StudyInstanceUID, read.PatientName, len(read.SourceImageSequence)) == (
        found.id,
        NAME["PatientName"],
        4,
    )
    yellow = (np.abs(read.get_stored_frame(1).astype(int) - SEGMENTS[DENSE].colour).max(axis=2) < 50)[30:1100, 570:1370]
    assert all(part.any() for half in np.split(yellow, 2) for part in np.split(half, 2, axis=1))


def test_a_rerun_leaves_them_as_they_are_and_takes_none_for_a_mammogram(written, tmp_path):
    _, outputs, folder = written
    before = {path: path.read_bytes() for path in folder.glob("*/*")}
    assert analyze(folder, **outputs).skipped == ()
    assert {path: path.read_bytes() for path in folder.glob("*/*")} == before
    assert analyze([outputs["capture"], outputs["seg"]]).exams == ()


def test_a_corrected_id_leaves_nothing_under_the_old_one_and_a_picture_gets_a_note(tmp_path):
    images, outputs = study("old")[:1], {"seg": tmp_path / "out", "capture": tmp_path / "out"}
    analyze(saved(images, tmp_path / "in"), **outputs)
    images[0].PatientID = "new"
    Image.fromarray((study(density=10)[1].pixel_array >> 4).astype(np.uint8)).save(tmp_path / "in" / "a.png")
    notes = analyze(saved(images, tmp_path / "in"), **outputs).notes
    assert [pydicom.dcmread(path).PatientID for path in (tmp_path / "out").iterdir()] == ["new", "new"]
    assert sum("needs DICOM files" in note for note in notes) == 2


def test_the_page_warns_first_and_holds_any_number_of_reasons_and_images():
    odd = exam(*[image(None, None, unfamiliar=True, preview=preview())] * 7, review=("Look at this " * 9,) * 30)
    texts = [text for text, *_ in paragraphs(odd, MODEL) if text]
    assert texts[1].startswith("UNFAMILIAR")
    assert {"BI-RADS density b", "90% prediction set: b, c (borderline)", "VAS 31%", "90% interval: 17 to 48"} <= {
        *texts
    }
    assert draw_page(odd, MODEL).size == draw_page(exam(), MODEL).size
