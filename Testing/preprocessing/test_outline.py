import numpy as np
import pytest
from scipy import ndimage

from MammoDensityLib.preprocessing.outline import find_breast, of_squares
from Testing.io.dicom_factory import breast


@pytest.mark.parametrize("width", [3, 5, 9, 23, 45])
def test_the_filters_are_scipys(width):
    values = np.random.default_rng(width).random((40, 31))
    for array in (values, values > 0.01, values > 0.99):
        assert np.array_equal(of_squares(np.maximum, array, width), ndimage.maximum_filter(array, width))
        assert np.array_equal(of_squares(np.minimum, array, width), ndimage.minimum_filter(array, width))
        expected = ndimage.minimum_filter(array, width, mode="constant")
        assert np.array_equal(of_squares(np.minimum, array, width, "constant"), expected)


def test_changing_an_outline_does_not_change_the_next():
    find_breast(breast())[0][:] = False
    assert find_breast(breast())[0].any()
