import numpy as np
import pytest

from MammoDensityLib.io.images.sizes import reduce


@pytest.mark.parametrize(("top", "factor"), [(4095, 5), (4095, 16), (4095, 17), (16383, 4), (16383, 5), (65535, 2)])
def test_block_means_do_not_overflow(top, factor):
    values = np.random.default_rng(0).integers(top - 2, top + 1, (3 * factor, 2 * factor), dtype=np.uint16)
    expected = values.reshape(3, factor, 2, factor).mean(axis=(1, 3))
    np.testing.assert_allclose(reduce(values, factor), expected, rtol=1e-6)
