import numpy as np
import pytest

from MammoDensityLib import analyze
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.io.read import mammogram_from_array, read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from Testing.io.dicom_factory import breast

BREAST = breast(256, 200)


def read(values):
    return mammogram_from_array(values, ImageInfo("a"))


def hard_cases():
    film = np.pad(0.08 + 0.9 * BREAST[6:-6, :-10], ((6, 6), (0, 10)), constant_values=1)
    film[15:40, 140:180] = 1
    implant = BREAST.copy()
    implant[np.hypot(*np.ogrid[-128:128, :200]) < 80] = 1
    noisy = np.clip(BREAST + np.random.default_rng(0).normal(0.03, 0.01, BREAST.shape), 0, 1)
    padded = np.pad(BREAST[20:-20, :140], ((0, 0), (38, 38)))
    return {"film": film, "implant": implant, "noisy": noisy, "padded": padded, "cropped": BREAST[25:-25, :135]}


@pytest.mark.parametrize("case", hard_cases())
def test_a_picture_and_its_negative_end_the_same(case):
    values = hard_cases()[case]
    np.testing.assert_allclose(read(values).pixels, values, atol=1e-6)
    np.testing.assert_allclose(read(1 - values).pixels, values, atol=1e-6)


def test_a_negative_whose_air_is_below_full_scale_ends_on_black():
    image = read(np.rint(3000 * (1 - BREAST)).astype(np.uint16))
    np.testing.assert_allclose(image.pixels, BREAST * 3000 / 4095, atol=1e-3)


def test_white_air_around_bright_tissue_is_blanked_and_flagged():
    image = read(np.where(BREAST > 0, BREAST, 1))
    np.testing.assert_allclose(image.pixels, BREAST, atol=1e-6)
    assert "only the background was made black" in image.warnings[0].text


def test_the_page_around_a_figure_is_blanked():
    margin = ((30, 30), (120, 120))
    image = read(np.pad(BREAST, margin, constant_values=1))
    assert np.abs(image.pixels - np.pad(BREAST, margin)).mean() < 0.002


@pytest.mark.parametrize(
    ("table", "has_negatives"),
    [("rsna/unlabelled.csv", True), ("cbis-ddsm/train.csv", False), ("cdd-cesm/train.csv", False)],
)
def test_real_exports(data, table, has_negatives):
    images = read_manifest(data / table).images
    inverted = []
    for info in images[:: len(images) // 20]:
        image = read_mammogram(info, 256)
        inverted.append("inverted" in image.window)
        assert np.mean(image.pixels < 0.15) > np.mean(image.pixels > 0.9)
        assert np.abs(read(1 - image.pixels).pixels - image.pixels).max() < 1e-6
    assert any(inverted) == has_negatives


def test_a_white_picture_that_can_be_read_in_two_ways_is_unfamiliar():
    grey = np.clip(np.random.default_rng(0).normal(0.5, 0.05, BREAST.shape), 0, 1)
    [exam] = analyze(np.where(BREAST > 0, grey, 1)).exams
    assert exam.unfamiliar
    assert "cannot be told whether its tissue is a negative" in exam.review[0]
