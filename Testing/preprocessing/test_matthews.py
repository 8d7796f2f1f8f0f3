import numpy as np

from MammoDensityLib.io.mammogram import ImageInfo, Mammogram
from MammoDensityLib.preprocessing import prepare
from MammoDensityLib.preprocessing.spec import Preprocessing


def prepared(pixels, kind="ffdm"):
    return prepare(Mammogram(pixels.astype(np.float32), ImageInfo("x", kind=kind)), Preprocessing("matthews", 416, 320))


def test_the_windowed_values_are_resized_and_nothing_else():
    array = prepared(np.tile(np.linspace(0.2, 0.6, 960), (1000, 1))).array
    assert (array.shape, array.dtype) == ((1, 416, 320), np.float32)
    np.testing.assert_allclose(array[0, 200], np.linspace(0.2, 0.6, 320), atol=1e-3)


def test_fine_detail_does_not_alias():
    stripes = np.tile(np.arange(1001) % 2, (1300, 1))
    np.testing.assert_allclose(prepared(stripes).array[..., 1:-1], 0.5, atol=0.05)


def test_a_raw_image_gets_the_greys_of_a_processed_one():
    signal = np.ones((500, 400))
    signal[:, :200] = 0.1
    signal[200:300, 40:120] = 0.05
    [seen] = prepared(signal, "raw").array
    gland, fat, air = seen[175:240, 40:88], seen[:, :24], seen[:, 170:]
    for region, grey in (gland, 0.85), (fat, 0.4), (air, 0):
        np.testing.assert_allclose(region, grey, atol=1e-4)
