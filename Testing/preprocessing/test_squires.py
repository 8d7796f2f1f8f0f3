import numpy as np
import pytest
from scipy import stats

from MammoDensityLib.io.mammogram import ImageInfo, Mammogram
from MammoDensityLib.preprocessing.squires import FIELD_MM, equalise, prepare

SHAPE = (640, 512)
PIXEL_MM = FIELD_MM[0] / SHAPE[0]


def half_disc(extent_mm=(240, 200), spacing_mm=0.4):
    """A breast of radius 90 mm, from 0.2 at the skin to 1 at the middle of the chest wall."""
    down, across = ((np.arange(round(side / spacing_mm)) + 0.5) * spacing_mm for side in extent_mm)
    radius = np.hypot(down[:, None] - extent_mm[0] / 2, across) / 90
    return np.where(radius < 1, 1 - 0.8 * radius, 0)


def prepared(pixels, spacing_mm=0.4, **info):
    spacing = spacing_mm and (spacing_mm, spacing_mm)
    return prepare(Mammogram(pixels.astype(np.float32), ImageInfo("x", spacing_mm=spacing, **info)), SHAPE)


def assert_same_picture(found, expected):
    assert np.abs(found.array - expected.array).mean() < 2e-3


@pytest.mark.parametrize(("extent_mm", "spacing_mm"), [((240, 200), 0.4), ((360, 300), 0.6), ((330, 120), 0.25)])
def test_millimetres_are_kept_whether_the_detector_is_padded_or_cropped(extent_mm, spacing_mm):
    seen = prepared(half_disc(extent_mm, spacing_mm), spacing_mm)
    assert (seen.array.shape, seen.array.dtype, seen.notes) == ((1, *SHAPE), np.float32, ())
    rows, columns = np.nonzero(seen.array[0])
    limits = np.array([rows.min(), rows.max(), columns.min(), columns.max()]) * PIXEL_MM
    np.testing.assert_allclose(limits, [FIELD_MM[0] / 2 - 90, FIELD_MM[0] / 2 + 90, 0, 90], atol=1.5)


def test_a_reduced_decoding_keeps_the_sources_size():
    assert_same_picture(prepared(half_disc(), 0.1, shape=(2400, 2000)), prepared(half_disc()))


def test_the_chest_wall_goes_left():
    np.testing.assert_array_equal(prepared(half_disc()[:, ::-1]).array, prepared(half_disc()).array)


@pytest.mark.parametrize("spacing_mm", [None, 1.0, 1e-4, float("nan")])
def test_without_a_usable_spacing_the_image_is_fitted_and_that_is_recorded(spacing_mm):
    seen = prepared(half_disc((200, 200)), spacing_mm)
    assert "no usable pixel spacing" in seen.notes[0]
    assert_same_picture(seen, prepared(half_disc((200, 200)), FIELD_MM[1] / 500))


def test_a_processed_image_keeps_its_brightest_tissue_apart():
    along_the_axis = prepared(half_disc()).array[0, 320, 5:180]
    assert np.all(np.diff(along_the_axis) < 0)


def test_a_raw_image_is_clipped_inverted_and_padded_with_air():
    breast = half_disc()
    uneven_air = np.random.default_rng(0).uniform(0.76, 1, breast.shape)
    raw = 0.6 * np.where(breast > 0, np.exp(-4 * breast), uneven_air)
    assert_same_picture(prepared(raw[:, ::-1], kind="raw"), prepared(breast))


def test_grey_air_joins_the_padding():
    assert_same_picture(prepared(0.15 + 0.8 * half_disc()), prepared(half_disc()))


def test_equalising_gives_each_pixel_its_rank_among_the_tissue():
    tissue = np.random.default_rng(0).integers(1, 256, 500) / 255
    found = equalise(np.append(tissue, np.zeros(900)))
    np.testing.assert_allclose(found, np.append(stats.rankdata(tissue, "max") / 500, np.zeros(900)), atol=1e-6)
