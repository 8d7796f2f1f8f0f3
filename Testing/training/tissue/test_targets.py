"""Model-labelled masks, against a phantom whose tissue is known."""

import numpy as np
import pytest

from MammoDensityLib.io.mammogram import Labels
from MammoDensityLib.phantom.anatomy import Build
from MammoDensityLib.phantom.render import render
from MammoDensityLib.tissue.field import find_field
from training.fits.tissue.augment import augmented
from training.fits.tissue.targets import dense_percent, model_labelled_layers

SHAPE = (192, 128)


def labelled(view, percent=30):
    truth = render(Build(), "R", view, percent, 400, np.random.default_rng(0))
    field = find_field(truth.pixels)
    known = [field.crop(part, SHAPE) > 0.5 for part in (truth.tissue, truth.dense)]
    return model_labelled_layers(field, np.full(truth.pixels.shape, 0.5), percent, view, SHAPE), *known


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.mark.parametrize("view", ["CC", "MLO"])
def test_geometry_and_brightness_find_the_breast_the_muscle_and_the_gland(view):
    (_, _, body, muscle, dense, _), tissue, gland = labelled(view)
    breast = body - muscle > 0.5
    assert dice(breast, tissue) > 0.95
    assert muscle.any() == (view == "MLO")
    assert dense.sum() / breast.sum() == pytest.approx(0.3, abs=0.01)
    assert dice(dense > 0.5, gland) > 0.7


def test_the_share_is_the_readers_vas_or_else_the_models_moved_towards_their_category():
    medians = (6, 15, 51, 78)
    assert dense_percent(30, Labels(density=0, vas=44), medians) == 44
    assert dense_percent(30, Labels(), medians) == 30
    assert 15 < dense_percent(30, Labels(density=1), medians) < 30 < dense_percent(30, Labels(density=2), medians) < 51


def test_an_augmented_field_keeps_its_tissues_inside_its_body():
    layers, random = labelled("MLO")[0].astype(np.float32), np.random.default_rng(0)
    before = layers.copy()
    for _ in range(60):
        found = augmented(layers, "MLO", random)
        assert np.isfinite(found).all()
        assert (found[3] + found[4] <= found[2] + 1e-3).all()
    np.testing.assert_array_equal(layers, before)
