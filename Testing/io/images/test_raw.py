"""Raw (FOR PROCESSING) images, converted for a model of processed ones."""

import numpy as np
import pytest
from scipy import ndimage

from MammoDensityLib import analyze
from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.exams.scan import scan
from MammoDensityLib.io.images.raw import as_processed
from MammoDensityLib.io.read import read_mammogram
from Testing.io.dicom_factory import write_dicom

Y, X = np.mgrid[:200, :160]
DEPTH = np.maximum(85 - np.hypot(Y - 100, X), 0)
GLAND = sum(np.exp(-(np.hypot(Y - y, X - x) ** 2) / 90) for y, x in [(90, 20), (120, 35), (100, 68)])
TISSUE = DEPTH > 4
RAW = {"PresentationIntentType": "FOR PROCESSING", "BitsStored": 14, "WindowCenter": None, "WindowWidth": None}


def signal(thickness_mm=50):
    return np.exp(-thickness_mm * np.sqrt(1 - np.maximum(1 - DEPTH / 25, 0) ** 2) * (0.05 + 0.02 * GLAND))


@pytest.fixture
def converted(tmp_path):
    def converted(values, **attributes):
        image = read_mammogram(write_dicom(tmp_path / "a.dcm", np.rint(values).astype(np.uint16), **RAW, **attributes))
        assert image.warnings == ()
        return as_processed(image).pixels

    return converted


@pytest.mark.parametrize("thickness_mm", [25, 50, 80])
def test_the_gland_is_left_and_the_thinning_edge_is_gone(converted, thickness_mm):
    pixels = converted(16000 * signal(thickness_mm))
    assert np.corrcoef(pixels[TISSUE], GLAND[TISSUE])[0, 1] > 0.95
    assert np.corrcoef(-np.log(signal(thickness_mm))[TISSUE], GLAND[TISSUE])[0, 1] < 0.7
    assert pixels[~ndimage.binary_dilation(DEPTH > 0, iterations=2)].max() == 0


@pytest.mark.parametrize(
    ("values", "relationship", "sign", "photometric"),
    [
        (4000 * signal(), "LIN", 1, "MONOCHROME1"),
        (16000 * signal(), "LIN", 1, "MONOCHROME2"),
        (16383 - 16000 * signal(), "LIN", -1, "MONOCHROME2"),
        (16383 - 16000 * signal(), None, None, "MONOCHROME2"),
        (15000 + 2000 * np.log(signal()), "LOG", 1, "MONOCHROME1"),
        (500 - 3000 * np.log(signal()), "LOG", -1, "MONOCHROME2"),
    ],
)
def test_dose_and_encoding_change_nothing(converted, values, relationship, sign, photometric):
    encoding = {"PixelIntensityRelationship": relationship, "PixelIntensityRelationshipSign": sign}
    pixels = converted(values, PhotometricInterpretation=photometric, **encoding)
    assert np.abs(pixels - converted(16000 * signal())).mean() < 0.002


def test_a_collimators_shade_and_a_marker_are_air(converted):
    values = 16000 * signal()
    values[:3] = values[-3:] = values[:, -10:] = values[10:22, 120:135] = 20
    assert np.abs(converted(values, PixelIntensityRelationshipSign=1) - converted(16000 * signal())).mean() < 0.002


def test_a_header_with_the_wrong_sign_is_flagged(tmp_path):
    path = write_dicom(tmp_path / "a", np.uint16(16000 * signal()), **RAW, PixelIntensityRelationshipSign=-1)
    assert "runs the other way" in read_mammogram(path).warnings[0].text


def test_an_exposure_without_a_breast_is_refused(converted):
    with pytest.raises(UnusableImageError, match="no breast"):
        converted(np.where((X == 50) & (Y % 2 == 0), 100, 9000), PixelIntensityRelationshipSign=1)


def test_other_kinds_pass_unchanged(tmp_path):
    image = read_mammogram(write_dicom(tmp_path / "a.dcm"))
    assert as_processed(image) is image


def test_with_a_model_of_each_kind_each_gets_its_own_twin(tmp_path):
    raw = write_dicom(tmp_path / "a.dcm", **RAW)
    processed = write_dicom(tmp_path / "b.dcm")
    alone = write_dicom(tmp_path / "c.dcm", **RAW, ViewPosition="MLO")
    inventory = scan(tmp_path, raw_twins=True)
    assert [image.files for image in inventory.exams[0].images] == [(str(processed), str(raw)), (str(alone),)]
    assert inventory.skipped == ()


@pytest.mark.parametrize(("exposure", "has_areas"), [(0.9, True), (1.1, True), (6, False)])
def test_a_breast_whose_edge_saturated_the_detector_has_a_category_and_no_areas(tmp_path, exposure, has_areas):
    values = np.minimum(np.rint(16383 * exposure * signal()), 16383).astype(np.uint16)
    [exam] = analyze(
        write_dicom(tmp_path / "a.dcm", values, **RAW), masks=tmp_path, seg=tmp_path, html=tmp_path / "a.html"
    ).exams
    assert exam.birads
    assert (exam.area is not None, "saturated" not in exam.review_codes) == (has_areas, has_areas)
