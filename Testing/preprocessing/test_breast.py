import numpy as np
import pytest

from MammoDensityLib import ImageInfo, Mammogram
from MammoDensityLib.phantom.anatomy import Build
from MammoDensityLib.phantom.render import VIEWS, render
from MammoDensityLib.preprocessing import Preprocessing, prepare
from MammoDensityLib.preprocessing.orientation import chest_wall_is_right
from MammoDensityLib.preprocessing.outline import GRID, between, find_breast
from MammoDensityLib.preprocessing.preview import make_preview, picture_of
from MammoDensityLib.preprocessing.resize import resize

SPEC = Preprocessing("breast", 231, 161)
DOWN, ACROSS = np.ogrid[-1:1:500j, 0:1:400j]
HALF_ELLIPSE = (DOWN / 0.7) ** 2 + (ACROSS / 0.6) ** 2 < 1


def phantom(side="L", view="CC", percent=35, seed=0):
    return render(Build(), side, view, percent, 400, np.random.default_rng(seed)).pixels


def prepared(pixels, **info):
    return prepare(Mammogram(np.ascontiguousarray(pixels, dtype=np.float32), ImageInfo("image", **info)), SPEC)


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def with_label(pixels):
    pixels[20:45, 330:380] = 1


def with_film_border(pixels):
    pixels[:12] = pixels[-12:] = pixels[:, -10:] = 1


def with_line(pixels):
    pixels[:, 350:353] = 1


def with_grey_air(pixels):
    pixels[~HALF_ELLIPSE] = 0.1


def with_black_fat(pixels):
    pixels[200:300, 40:120] = 0


@pytest.mark.parametrize("spoil", [with_label, with_film_border, with_line, with_grey_air, with_black_fat])
def test_the_outline_is_the_breast_and_nothing_else(spoil):
    pixels = HALF_ELLIPSE * np.random.default_rng(0).uniform(0.4, 0.6, HALF_ELLIPSE.shape).astype(np.float32)
    spoil(pixels)
    assert overlap(find_breast(pixels)[0], resize(HALF_ELLIPSE, GRID) > 0.5) > 0.95


def test_between_fills_from_the_first_to_the_last():
    assert between(np.array([[0, 1, 0, 1, 0], [0] * 5], dtype=bool), 1).tolist() == [[0, 1, 1, 1, 0], [0] * 5]


@pytest.mark.parametrize(("side", "view"), VIEWS)
def test_the_chest_wall_is_found_wherever_the_breast_lies_in_its_frame(side, view):
    for padding in ((0, 0), (300, 0), (0, 300)):
        assert chest_wall_is_right(np.pad(phantom(side, view), ((0, 0), padding))) == (side == "R")


@pytest.mark.parametrize(
    ("change", "tolerance"),
    [
        (np.fliplr, 0.001),
        (lambda pixels: 0.4 * pixels, 0.001),
        (lambda pixels: pixels**0.8, 0.03),
        (lambda pixels: pixels**1.25, 0.03),
        (lambda pixels: resize(pixels, (600, 600)), 0.03),
        (lambda pixels: np.pad(pixels, ((40, 0), (0, 90))), 0.05),
    ],
    ids=["mirrored", "gain", "lighter", "darker", "stretched", "padded"],
)
def test_the_input_does_not_tell_how_the_picture_was_exported(change, tolerance):
    first, second = prepared(phantom()), prepared(change(phantom()))
    assert first.array.shape == (2, 231, 161) and not first.ood_reasons
    assert np.abs(first.array[0] - second.array[0]).mean() < tolerance  # On a scale from -2 to 2.


@pytest.mark.parametrize("grey", [0, 0.5, 1])
def test_a_blank_picture_has_no_breast_and_a_finite_input(grey):
    seen = prepared(np.full((300, 200), grey))
    assert seen.ood_reasons == ("no breast was found",)
    assert np.isfinite(seen.array).all()


def test_a_thumbnail_is_unfamiliar():
    assert prepared(resize(phantom(), (80, 64))).ood_reasons == ("the breast has too few pixels",)


def test_an_implant_is_unfamiliar():
    pixels = phantom()
    down, across = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
    pixels[((down - 200) / 100) ** 2 + (across / 110) ** 2 < 1] = 0.97
    assert prepared(pixels).ood_reasons == ("an implant fills much of the breast",)
    assert prepared(pixels, implant=True, implant_stated=True).ood_reasons
    assert not prepared(pixels, implant_stated=True).ood_reasons


@pytest.mark.parametrize("view", ["CC", "MLO"])
def test_an_extremely_dense_breast_is_no_implant(view):
    assert not any(prepared(phantom(view=view, percent=92, seed=seed)).ood_reasons for seed in range(3))


def test_a_raw_image_gives_the_outline_of_its_processed_twin():
    raw, processed = prepared(np.exp(-4 * phantom()), kind="raw"), prepared(phantom())
    assert not raw.ood_reasons and overlap(raw.array[1] > 0.5, processed.array[1] > 0.5) > 0.95


@pytest.mark.parametrize("mirror", [False, True])
def test_a_map_of_the_input_lands_on_the_source_pixels_that_it_came_from(mirror):
    spot = np.hypot(DOWN + 0.3, 2 * (ACROSS - 0.35)) < 0.12
    pixels, spot, breast = (
        part[:, ::-1] if mirror else part for part in (HALF_ELLIPSE * 0.3 + 0.6 * spot, spot, HALF_ELLIPSE)
    )
    seen = prepared(pixels)
    preview = make_preview(picture_of(Mammogram(pixels.astype(np.float32), ImageInfo(""))), seen, seen.array[0] > 0.7)
    assert overlap(preview.evidence > 0.5, spot) > 0.9
    assert overlap(preview.breast, breast) > 0.95
