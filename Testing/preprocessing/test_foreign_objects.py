import numpy as np
import pytest
from PIL import Image, ImageDraw

from MammoDensityLib import analyze
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.phantom.anatomy import Build
from MammoDensityLib.phantom.render import render
from MammoDensityLib.preprocessing.foreign_objects import find_objects
from MammoDensityLib.preprocessing.paddle import Paddle, find_paddle
from MammoDensityLib.tissue.label_image import DENSE, on_grid
from training.data.painted_objects import SHAPES, painted


def phantom(percent=40, side="L"):
    return render(Build(), side, "MLO", percent, 600, np.random.default_rng(0)).pixels.astype(np.float32)


@pytest.mark.parametrize("percent", [5, 40, 80])
def test_a_plain_breast_is_left_as_it_is(percent):
    pixels = phantom(percent)
    assert find_objects(pixels).pixels is pixels


@pytest.mark.parametrize("side", "LR")
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_painted_over_and_only_a_paddle_is_one(shape, side):
    plain = phantom(side=side)
    marked, cover = painted(plain, shape, np.random.default_rng(1))
    objects, where = find_objects(marked), (cover > 0.5) & (plain > 0.15)
    assert np.abs(objects.pixels - plain)[where].mean() < 0.35 * (marked - plain)[where].mean()
    assert (find_paddle(objects) != Paddle()) == (shape == "paddle")


def test_an_array_that_is_changed_in_place_is_looked_at_again():
    pixels = phantom()
    assert find_objects(pixels).mask is None
    pixels[280:320, 100:110] = 1
    assert find_objects(pixels).mask[280:320, 100:110].all()


def test_a_device_in_the_gland_is_no_dense_tissue():
    pixels = phantom(60)
    labels = on_grid(analyze(pixels, previews=True).exams[0].images[0].preview.tissue, pixels.shape)
    row, column = np.median(np.argwhere(labels == DENSE), axis=0).astype(int)
    device = np.s_[row - 30 : row + 30, column - 6 : column + 6]
    assert np.mean(labels[device] == DENSE) > 0.5
    pixels[device] = 1
    [image] = analyze(pixels, previews=True).exams[0].images
    assert not (on_grid(image.preview.tissue, pixels.shape)[device] == DENSE).any()
    assert "were left out" in image.notes[0]


def picture_of(path):
    return Image.fromarray(np.rint(255 * read_mammogram(path, 1000).pixels).astype(np.uint8))


def test_a_thin_ring_on_a_real_breast_changes_nothing(data):
    picture = picture_of(data / "dicom/rsna-10008/1591370361.dcm")
    [before] = analyze(np.asarray(picture)).exams
    row, column = np.argwhere(np.asarray(picture) > 40).mean(axis=0)
    ImageDraw.Draw(picture).ellipse((column - 140, row - 140, column + 140, row + 140), outline=255, width=5)
    [after] = analyze(np.asarray(picture)).exams
    assert (after.birads.category, after.review) == (before.birads.category, before.review)
    assert after.vas.mean == pytest.approx(before.vas.mean, abs=1.5)


def test_a_paddle_that_no_header_names_is_flagged_and_left_out(data):
    picture = picture_of(data / "dicom/rsna-10008/736471439.dcm")
    pen, (width, height) = ImageDraw.Draw(picture), picture.size
    pen.ellipse((5, 0.35 * height, 5 + 0.35 * height, 0.7 * height), outline=255, width=height // 110)
    pen.rectangle((0.35 * height, 0.5 * height, width, 0.55 * height), fill=250)
    [exam] = analyze(np.asarray(picture)).exams
    assert {"paddle", "unfamiliar"} <= {*exam.review_codes}
