"""Data sets, arrays and tensors in the place of files."""

import copy
import io

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid

from MammoDensityLib import analyze
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.exams.scan import scan
from MammoDensityLib.io.read import read_mammogram
from Testing.io.dicom_factory import breast, mammogram_dataset, stored, write_dicom


def read(given, min_rows=40):
    ((image,),) = (exam.images for exam in scan(given).exams)
    return read_mammogram(image, min_rows)


def assert_same(image, expected):
    np.testing.assert_array_equal(image.pixels, expected.pixels)
    assert (image.pixel_hash, image.window, image.warnings) == (expected.pixel_hash, expected.window, expected.warnings)


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.JPEG2000Lossless, uid.JPEGLSLossless]
)
def test_a_dataset_is_its_file_and_is_left_as_it_was(tmp_path, syntax):
    attributes = {"PatientOrientation": ["P", "L"], "SamplesPerPixel": None}
    path = write_dicom(tmp_path / "a.dcm", stored(192, 160), syntax=syntax, **attributes)
    dataset = pydicom.dcmread(path)
    before = copy.deepcopy(dataset)
    for given in (dataset, pydicom.dcmread(io.BytesIO(path.read_bytes())), pydicom.dcmread(path, defer_size=100)):
        assert_same(read(given), read(path))
    assert dataset == before
    assert read(dataset).info.path == "dataset 1 (a.dcm)"


def test_a_dataset_needs_no_meta_information():
    dataset = mammogram_dataset()
    expected = read(dataset)
    del dataset.file_meta
    assert_same(read(dataset), expected)


def test_datasets_are_grouped_and_ruled_like_files(tmp_path):
    spot, first = mammogram_dataset(PaddleDescription="SPOT"), mammogram_dataset()
    file = write_dicom(tmp_path / "a.dcm", ViewPosition="MLO")
    inventory = scan([first, spot, mammogram_dataset(PatientID="P2"), file, pydicom.Dataset(), first])
    assert [(exam.patient_id, len(exam.images)) for exam in inventory.exams] == [("P1", 2), ("P2", 1)]
    assert [item.path for item in inventory.skipped] == ["dataset 2", "dataset 5", "dataset 6"]
    assert [item.reason for item in analyze([first, copy.copy(first)]).skipped] == ["is a duplicate of dataset 1"]


def test_a_dataset_without_its_pixels_says_so(tmp_path):
    with pytest.raises(MammoDensityError, match="without its pixel data"):
        read(pydicom.dcmread(write_dicom(tmp_path / "a.dcm"), stop_before_pixels=True))


@pytest.mark.parametrize("values", [stored(), 4095 - stored(), np.uint8(stored() >> 4), np.float32(breast() - 5)])
def test_an_array_is_its_file(tmp_path, values):
    Image.fromarray(values).save(tmp_path / "a.tif")
    for given in (values, values[None], np.asfortranarray(values), np.dstack([values] * 3)):
        assert_same(read(given), read(tmp_path / "a.tif"))


def test_a_tensor_is_its_array():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(breast()[None], requires_grad=True)
    assert_same(read(tensor), read(breast()))
    np.testing.assert_allclose(read(tensor.bfloat16()).pixels, read(breast()).pixels, atol=0.005)
    with pytest.raises(MammoDensityError, match="tensor cannot be read"):
        scan(tensor.to("meta"))


def test_each_array_is_an_exam():
    assert [exam.id for exam in scan(breast() * scale for scale in (1, 2, 3)).exams] == [
        "array 1",
        "array 2",
        "array 3",
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros((5, 40, 40)), r"found \(5, 40, 40\). Give several images as a list"),
        (np.zeros(40), "must have the shape"),
        (np.zeros((40, 40), complex), "real numbers"),
        (np.array(["a.png", "b.png"]).reshape(1, 2).repeat(2, 0), "real numbers"),
        (breast().tolist(), "found list"),
        (None, "found NoneType"),
        (b"DICM", "found bytes"),
        (Image.new("L", (40, 40)), "found Image"),
    ],
)
def test_what_is_no_image_is_our_own_error(given, message):
    with pytest.raises(MammoDensityError, match=message):
        scan(given)


def test_a_column_of_paths_is_no_image(tmp_path):
    assert len(scan(np.array([str(write_dicom(tmp_path / "a.dcm"))])).exams) == 1
