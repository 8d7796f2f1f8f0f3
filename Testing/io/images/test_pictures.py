import numpy as np
import pytest
from PIL import Image

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.io.read import read_mammogram
from Testing.io.dicom_factory import stored

GREY = (stored() >> 4).astype(np.uint8)


def as_png(tmp_path, values):
    Image.fromarray(values).save(tmp_path / "a.png")
    return read_mammogram(tmp_path / "a.png")


@pytest.mark.parametrize(("suffix", "mode"), [("pgm", "L"), ("ppm", "RGB"), ("gif", "L"), ("webp", "L")])
def test_a_lossless_picture_is_its_png(tmp_path, suffix, mode):
    Image.fromarray(GREY).convert(mode).save(path := tmp_path / f"a.{suffix}", lossless=True)
    found, expected = read_mammogram(path), as_png(tmp_path, GREY)
    np.testing.assert_array_equal(found.pixels, expected.pixels)
    assert found.pixel_hash == expected.pixel_hash


@pytest.mark.parametrize(
    ("values", "content"),
    [
        (GREY, b"P2\n# a comment\n80 96\n255\n" + " ".join(map(str, GREY.flat)).encode()),
        (stored(), b"P5 80 96 4095\n" + stored().astype(">u2").tobytes()),
        (stored(), b"P5 80 96 65535\n" + stored().astype(">u2").tobytes()),
    ],
    ids=["text", "12 bits", "12 bits in 16"],
)
def test_every_form_of_pgm(tmp_path, values, content):
    (path := tmp_path / "a").write_bytes(content)
    np.testing.assert_allclose(read_mammogram(path).pixels, as_png(tmp_path, values).pixels, atol=2e-5)
    path.write_bytes(content[:-900])
    with pytest.raises(UnusableImageError, match="truncated"):
        read_mammogram(path)
