import numpy as np
import pytest

from MammoDensityLib.results import Area
from MammoDensityLib.tissue.areas import area_of, mean_area
from MammoDensityLib.tissue.label_image import on_grid


def test_areas_count_the_breast_without_its_muscle_in_pixels_that_are_not_square():
    labels = np.repeat(np.uint8([0, 1, 1, 1, 2, 3]), 1000).reshape(60, 100)
    assert area_of(labels, (0.5, 2.0)) == Area(40.0, 10.0, 30.0, 25.0, "model")
    assert area_of(labels, None, source="edited") == Area(None, None, None, 25.0, "edited")
    assert area_of(labels * (labels == 3), (1, 1)) is None


@pytest.mark.parametrize("seed", range(5))
def test_reduced_labels_give_the_areas_of_the_sources_grid(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(4, size=random.integers(5, 40, 2), dtype=np.uint8)
    shape = tuple(random.integers(20, 300, 2))
    assert area_of(labels, (0.7, 3.0), shape) == area_of(on_grid(labels, shape), (0.7, 3.0))


def test_a_pixel_of_the_grid_takes_the_label_under_its_centre():
    assert on_grid(np.array([[1, 2, 3]]), (2, 7)).tolist() == [[1, 1, 2, 2, 2, 3, 3]] * 2
    assert on_grid(np.arange(6)[None], (1, 2)).tolist() == [[1, 4]]


def test_images_are_averaged_and_each_figure_comes_from_those_that_have_it():
    small, large, tile = Area(100, 10, 90, 10), Area(200, 60, 140, 30), Area(None, None, None, 50, "edited")
    assert mean_area([small, large, None], [0.3, 0.1, 0.6]) == Area(125, 22.5, 102.5, 15)
    assert mean_area([small, tile], [1, 1]) == Area(100, 10, 90, 30, "edited")
    assert mean_area([small, tile], [1, 0]) == small
    assert mean_area([tile], [1]) == tile
    assert mean_area([None, small], [1, 0]) is None
