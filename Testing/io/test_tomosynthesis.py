"""Slices in one file or in many, and their projection."""

import tracemalloc
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from MammoDensityLib import analyze
from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.exams.scan import scan, scan_manifest
from MammoDensityLib.io.read import mammogram_from_stored, read_display, read_mammogram, read_stored
from MammoDensityLib.io.tables.manifest import read_manifest
from Testing.io.dicom_factory import TOP, encode, mammogram_dataset, stored, write_dicom

MARKS = [
    {"ImageType": ["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "NONE"]},
    {"ImageType": ["DERIVED", "PRIMARY", "", "TOMO"]},
    {"VolumetricProperties": "VOLUME"},
    {"TomoClass": "TOMOSYNTHESIS"},
    {"SOPClassUID": uid.CTImageStorage},
    {"SOPClassUID": uid.CTImageStorage, "Modality": "CT", "BodyPartExamined": "BREAST"},
    {"SOPClassUID": uid.BreastTomosynthesisImageStorage},
]
SYNTHETIC = {"ImageType": ["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "GENERATED_2D"]}


def volume(rows=96, columns=80, repeats=1):
    """Slices that differ, and whose mean is the factory's breast."""
    middle = stored(rows, columns)
    return np.stack([middle - middle // 8, middle + middle // 8, middle, middle] * repeats)


def write_volume(path, slices, syntax=uid.ExplicitVRLittleEndian, offsets=True, **attributes):
    dataset = mammogram_dataset(np.vstack(slices), Rows=slices.shape[1], NumberOfFrames=len(slices), **attributes)
    dataset.file_meta.TransferSyntaxUID = syntax
    if syntax.is_compressed:
        frames = [bytes(encode(values, syntax)) for values in slices]
        dataset.add_new("PixelData", "OB", encapsulate(frames, fragments_per_frame=2, has_bot=offsets))
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_slices(folder, slices, numbers=range(1, 99), **attributes):
    return [
        write_dicom(folder / f"slice{number}.dcm", values, **{"InstanceNumber": number} | attributes)
        for number, values in zip(numbers, slices, strict=False)
    ]


def only_image(inventory):
    ((image,),) = (exam.images for exam in inventory.exams)
    return image


def assert_projects(source):
    image = read_mammogram(source)
    assert (image.info.kind, image.warnings) == ("projection", ())
    np.testing.assert_allclose(image.pixels, stored() / TOP, atol=1e-6)


@pytest.mark.parametrize("offsets", [True, False])
@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.JPEG2000Lossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless]
)
def test_the_frames_of_one_file_are_averaged(tmp_path, syntax, offsets):
    path = write_volume(tmp_path / "a.dcm", volume(), syntax, offsets)
    assert_projects(only_image(scan(path)))
    assert_projects(only_image(scan(pydicom.dcmread(path))))
    assert read_mammogram(path, 24).pixel_hash == read_mammogram(path).pixel_hash
    assert np.abs(read_mammogram(path, 24).pixels - stored(24, 20) / TOP).mean() < 0.01


@pytest.mark.parametrize("marks", MARKS)
def test_one_file_for_each_slice_is_one_image_that_gives_way_to_a_2d_one(tmp_path, marks):
    paths = write_slices(tmp_path, volume(), **marks)
    inventory = scan(tmp_path)
    assert_projects(only_image(inventory))
    assert (sorted(only_image(inventory).files), inventory.skipped) == ([*map(str, paths)], ())
    assert_projects(only_image(scan(map(pydicom.dcmread, paths))))
    synthetic = write_dicom(tmp_path / "synthetic.dcm", **marks | SYNTHETIC)
    inventory = scan(tmp_path)
    assert only_image(inventory).path == str(synthetic)
    assert sorted(item.path for item in inventory.skipped) == [*map(str, paths)]


@pytest.mark.parametrize(
    "identifiers", [{"SOPInstanceUID": "1.1"}, {"StudyInstanceUID": None}, {"InstanceNumber": None}]
)
def test_slices_are_found_in_anonymised_archives(tmp_path, identifiers):
    write_slices(tmp_path, volume(), **MARKS[0], **identifiers)
    assert_projects(only_image(scan(tmp_path)))


def test_slices_may_each_have_a_series_and_a_rescale(tmp_path):
    for number, values in enumerate(volume()):
        own = {"SeriesInstanceUID": f"1.{number}", "RescaleSlope": 1, "RescaleIntercept": -100 * number}
        write_dicom(tmp_path / str(number), values + 100 * number, **MARKS[4], **own)
    assert_projects(only_image(scan(tmp_path)))


def test_views_and_series_are_kept_apart(tmp_path):
    write_slices(tmp_path / "cc", volume(), **MARKS[0])
    write_slices(tmp_path / "again", volume(), **MARKS[0], SeriesInstanceUID="1.9")
    write_slices(tmp_path / "mlo", volume(), **MARKS[0], ViewPosition="MLO")
    write_dicom(tmp_path / "right.dcm", ImageLaterality="R")
    (exam,) = scan(tmp_path).exams
    assert [len(image.files) for image in exam.images] == [4, 4, 4, 1]


def test_a_lone_file_with_the_marks_of_a_slice_is_flagged_and_gives_way(tmp_path):
    lone = write_dicom(tmp_path / "a.dcm", **MARKS[2], SeriesInstanceUID="1.9")
    write_slices(tmp_path, volume(), **MARKS[2])
    image = read_mammogram(only_image(scan(tmp_path)))
    assert (image.info.path, image.info.kind) == (str(lone), "synthetic")
    assert "marked as tomosynthesis" in image.warnings[0].text
    assert only_image(scan([write_dicom(tmp_path / "b.dcm", **SYNTHETIC), lone])).path.endswith("b.dcm")


def test_missing_slices_are_flagged(tmp_path):
    write_slices(tmp_path, volume(), [1, 2, 3, 9], **MARKS[0])
    [reason] = read_mammogram(only_image(scan(tmp_path))).warnings
    assert (reason.code, reason.text) == ("missing_slices", "slices are missing: 4 of 9 were found")


def test_a_table_may_label_any_slice(tmp_path):
    write_slices(tmp_path, volume(), **MARKS[0])
    (tmp_path / "t.csv").write_text("path,density\nslice1.dcm,c\nslice2.dcm,\nslice3.dcm,\nslice4.dcm,")
    assert only_image(scan_manifest(read_manifest(tmp_path / "t.csv"))).labels.density == 2


def test_a_replaced_slice_is_noticed(tmp_path):
    paths = write_slices(tmp_path, volume(), **MARKS[0])
    image = only_image(scan(tmp_path))
    write_dicom(paths[0], PatientID="other")
    with pytest.raises(UnusableImageError, match="was replaced"):
        read_mammogram(image)


def test_bright_padding_in_the_outer_slices_leaves_no_rim(tmp_path):
    slices = np.stack([np.where(stored() > limit, stored(), TOP) for limit in (1200, 0, 1200)]).astype(np.uint16)
    assert_projects(write_volume(tmp_path / "a.dcm", slices, PixelPaddingValue=TOP))


def test_a_viewer_gets_the_projection_as_stored_values(tmp_path):
    write_slices(tmp_path, volume(), **MARKS[0])
    info = only_image(scan(tmp_path))
    image = mammogram_from_stored(read_stored(info), info, read_display(info.path))
    assert_projects(image)
    assert image.pixel_hash == read_mammogram(info).pixel_hash


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1])
@pytest.mark.parametrize(("frames", "reason"), [(5, "is truncated"), (10**6, "the limit is 2000")])
def test_a_volume_with_fewer_frames_than_it_declares_is_refused(tmp_path, syntax, frames, reason):
    dataset = pydicom.dcmread(write_volume(tmp_path / "a.dcm", volume(), syntax))
    dataset.NumberOfFrames = frames
    with pytest.raises(UnusableImageError, match=reason):
        read_mammogram(only_image(scan(dataset)))


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1])
def test_slices_are_streamed(tmp_path, syntax):
    slices = volume(160, 120, repeats=25) // 2 + np.random.default_rng(0).integers(0, 999, (160, 120), np.uint16)
    path = write_volume(tmp_path / "a.dcm", slices, syntax)
    expected = read_stored(path)
    tracemalloc.start()
    try:
        read_stored(path)
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()
    np.testing.assert_allclose(expected, slices.mean(axis=0), atol=0.51)


def test_a_large_deflated_volume(tmp_path):
    path = write_volume(tmp_path / "a.dcm", volume(repeats=20), uid.DeflatedExplicitVRLittleEndian)
    assert_projects(path)


@pytest.mark.parametrize(("damaged", "workers"), [(1, 0), (3, 0), (4, 1)])
def test_a_damaged_slice_is_named_and_every_file_has_a_row(tmp_path, monkeypatch, damaged, workers):
    monkeypatch.chdir(tmp_path)
    paths = write_slices(Path("volume"), volume(), **MARKS[0])
    path = paths[damaged - 1]
    path.write_bytes(path.read_bytes()[:-500])
    reasons = {item.path: item.reason for item in analyze("volume", workers=workers).skipped}
    assert reasons.keys() == {*map(str, paths)}
    assert reasons.pop(str(path)).startswith("is truncated")
    assert all(reason.startswith(f"cannot be used without {path.name}, which is trunc") for reason in reasons.values())


def test_slices_stored_as_ct_need_no_view(tmp_path):
    write_slices(tmp_path, volume(), Modality="CT", BodyPartExamined="BREAST", ViewPosition=None, **MARKS[1])
    assert_projects(only_image(scan(tmp_path)))
