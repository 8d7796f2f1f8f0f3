import numpy as np
import pytest
from PIL import Image, ImageOps

from MammoDensityLib import ImageInfo, Mammogram
from MammoDensityLib.preprocessing import Preprocessing, prepare
from MammoDensityLib.preprocessing.preview import make_preview, picture_of
from Testing.preprocessing.test_breast import ACROSS, DOWN, HALF_ELLIPSE, overlap, phantom


def mammogram(pixels):
    return Mammogram(np.ascontiguousarray(pixels, dtype=np.float32), ImageInfo("image"))


def prepared(pixels, name="upright"):
    return prepare(mammogram(pixels), Preprocessing(name, 224, 154))


def every_position(pixels):
    return [np.rot90(face, turns) for face in (pixels, pixels.T) for turns in range(4)]


@pytest.mark.parametrize("view", ["CC", "MLO"])
def test_all_eight_positions_give_one_input(view):
    first, *others = map(prepared, every_position(phantom(view=view)))
    for other in others:
        assert not other.ood_reasons and np.abs(other.array - first.array).mean() < 0.002


@pytest.mark.parametrize("side", "LR")
def test_an_upright_oblique_view_is_left_as_it_is(side):
    pixels = phantom(side, "MLO")
    assert np.array_equal(prepared(pixels).array, prepared(pixels, "breast").array)


def test_a_map_of_the_input_lands_on_the_source_in_every_position():
    spot = np.hypot(DOWN + 0.3, 2 * (ACROSS - 0.35)) < 0.12
    for pixels, where in zip(every_position(HALF_ELLIPSE * 0.3 + 0.6 * spot), every_position(spot), strict=True):
        seen = prepared(pixels)
        preview = make_preview(picture_of(mammogram(pixels)), seen, seen.array[0] > 0.7)
        assert overlap(preview.evidence > 0.5, where) > 0.9


@pytest.mark.parametrize(("percent", "margin"), [(5, 0), (35, 0), (80, 0), (35, 15)])
def test_an_equalised_picture_is_unfamiliar_and_its_original_is_not(percent, margin):
    film = np.pad(phantom(percent=percent), ((margin, margin), (0, 0)), constant_values=1)
    picture = Image.fromarray(np.round(255 * film).astype(np.uint8))
    assert not prepared(np.asarray(picture) / 255).ood_reasons
    assert "equalised" in prepared(np.asarray(ImageOps.equalize(picture)) / 255).ood_reasons[-1]


@pytest.mark.parametrize("grey", [0, 1])
def test_a_blank_picture_has_no_breast_and_a_finite_input(grey):
    seen = prepared(np.full((300, 200), grey))
    assert seen.ood_reasons == ("no breast was found",) and np.isfinite(seen.array).all()
