import numpy as np
from scipy import ndimage

from MammoDensityLib.tissue.regions import reached


def test_what_is_reached_is_scipys_connected_region():
    random = np.random.default_rng(0)
    for share in np.linspace(0.3, 0.9, 30):
        region = random.random((30, 21)) < share
        seeds = region & (random.random(region.shape) < 0.01)
        assert np.array_equal(reached(seeds, region), ndimage.binary_propagation(seeds, mask=region))
