"""Pictures, volumes and arrays."""

import gzip
import os
import struct
import subprocess
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.exams.scan import scan
from MammoDensityLib.io.images.hashing import hash_pixels
from MammoDensityLib.io.mammogram import ImageInfo, Mammogram
from MammoDensityLib.io.read import mammogram_from_array, read_info, read_mammogram
from Testing.io.dicom_factory import TOP, breast, stored, write_dicom

EIGHT = np.rint(breast() * 255).astype(np.uint8)
SIXTEEN = np.rint(breast() * 65535).astype(np.uint16)
VOLUMES = ["nrrd", "nhdr", "nii", "nii.gz", "hdr", "mha", "mhd"]


def picture(path, values, **options):
    (values if isinstance(values, Image.Image) else Image.fromarray(values)).save(path, **options)
    return path


def volume(path, values, **options):
    sitk.WriteImage(sitk.GetImageFromArray(values, **options), str(path))
    return path


def assert_breast(source, tolerance=0.003):
    image = read_mammogram(source)
    assert (image.pixels.dtype, image.info.shape, image.warnings) == (np.float32, (96, 80), ())
    np.testing.assert_allclose(image.pixels, breast(), atol=tolerance)


@pytest.mark.parametrize("suffix", ["png", "tif", "jp2"])
@pytest.mark.parametrize("values", [EIGHT, SIXTEEN, stored(), 255 - EIGHT, 65535 - SIXTEEN, TOP - stored()])
def test_8_12_and_16_bits_on_black_or_white(tmp_path, suffix, values):
    assert_breast(picture(tmp_path / f"a.{suffix}", values))


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", "RGB"), ("a.png", "RGBA"), ("a.png", "LA"), ("a.png", "P"), ("a.tif", "CMYK"), ("a.bmp", "L")],
)
def test_grey_in_any_mode(tmp_path, name, mode):
    assert_breast(picture(tmp_path / name, Image.fromarray(EIGHT).convert(mode)))


def test_a_palette_is_looked_up(tmp_path):
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(order[EIGHT])
    image.putpalette(np.repeat(np.argsort(order), 3).tolist())
    assert_breast(picture(tmp_path / "a.png", image))


def test_transparent_pixels_are_air(tmp_path):
    assert_breast(picture(tmp_path / "a.png", np.dstack([np.where(EIGHT, EIGHT, 200), (EIGHT > 0) * np.uint8(255)])))


@pytest.mark.parametrize("encode", [imagecodecs.png_encode, imagecodecs.tiff_encode])
def test_12_bits_in_16_bit_rgb_keep_their_depth(tmp_path, encode):
    (tmp_path / "a").write_bytes(encode(np.dstack([stored()] * 3)))
    assert_breast(tmp_path / "a")


@pytest.mark.parametrize("values", [breast().astype(np.float32), stored().astype(np.int32), SIXTEEN.astype(">u2")])
def test_other_types_of_tiff(tmp_path, values):
    assert_breast(picture(tmp_path / "a.tif", values))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_exif_orientation(tmp_path, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    options = {"quality": 100} if suffix == "jpg" else {}
    assert_breast(picture(tmp_path / f"a.{suffix}", np.rot90(EIGHT, turns), exif=exif, **options), 0.01)


def test_the_content_decides_the_format(tmp_path):
    assert_breast(picture(tmp_path / "a.dcm", EIGHT, format="PNG"))


def test_a_colour_picture_is_skipped_unless_forced_and_a_coloured_mark_is_not(tmp_path):
    colour = picture(tmp_path / "colour.png", np.dstack([EIGHT, EIGHT // 2, EIGHT // 4]))
    with pytest.raises(UnusableImageError, match="is a colour picture"):
        read_mammogram(colour)
    assert read_mammogram(scan([colour], force=True).exams[0].images[0]).pixels.shape == (96, 80)
    marked = np.dstack([EIGHT] * 3)
    marked[2:5, 60:75, 0] = 255
    assert_breast(picture(tmp_path / "marked.png", marked))


def test_a_tiff_stack_is_skipped_and_a_thumbnail_is_not(tmp_path):
    stack = picture(tmp_path / "a.tif", EIGHT, save_all=True, append_images=[Image.fromarray(EIGHT)])
    assert "several pages" in scan([stack]).skipped[0].reason
    thumbnail = picture(tmp_path / "b.tif", EIGHT, save_all=True, append_images=[Image.fromarray(EIGHT[::2, ::2])])
    assert_breast(scan([thumbnail]).exams[0].images[0])


@pytest.mark.parametrize("suffix", VOLUMES)
@pytest.mark.parametrize("values", [stored(), stored()[None].astype(np.int16), breast()[None], stored()[:, None]])
def test_volumes_of_one_slice(tmp_path, suffix, values):
    volume(tmp_path / f"a.{suffix}", values)
    inventory = scan([tmp_path])
    assert_breast(inventory.exams[0].images[0])
    assert len(inventory.exams) + len(inventory.skipped) == len(list(tmp_path.iterdir()))
    assert all(f"holds the pixels of a.{suffix}" in item.reason for item in inventory.skipped)


def test_a_nifti_file_needs_its_extension(tmp_path):
    with pytest.raises(UnusableImageError, match=r"must end in \.nii"):
        read_info(volume(tmp_path / "a.nii", stored()).rename(tmp_path / "a"))


def test_a_volume_has_its_spacing_and_direction(tmp_path):
    image = sitk.GetImageFromArray(stored()[None, ::-1])
    image.SetSpacing((0.125, 0.25, 1))
    image.SetDirection((1, 0, 0, 0, -1, 0, 0, 0, 1))
    sitk.WriteImage(image, str(tmp_path / "a.nii"))
    assert_breast(tmp_path / "a.nii")
    assert read_info(tmp_path / "a.nii").spacing_mm == (0.25, 0.125)
    assert read_info(volume(tmp_path / "b.nii", stored())).spacing_mm is None


def test_a_volume_saved_rows_first_is_transposed_and_such_a_picture_is_flagged(tmp_path):
    image = read_mammogram(volume(tmp_path / "a.nii.gz", stored().T))
    np.testing.assert_allclose(image.pixels, breast(), atol=0.003)
    assert image.turn.undo(image.pixels).shape == image.info.shape == (80, 96)
    assert "on its side" in read_mammogram(picture(tmp_path / "a.png", EIGHT.T)).warnings[0].text
    assert read_mammogram(picture(tmp_path / "wide.png", stored(80, 120))).warnings == ()


def test_rgb_in_a_volume(tmp_path):
    assert_breast(volume(tmp_path / "a.nrrd", np.dstack([EIGHT] * 3), isVector=True))


@pytest.mark.parametrize("slices", [3, 20])
def test_a_real_volume_is_skipped_unless_forced(tmp_path, slices):
    path = volume(tmp_path / "a.nrrd", np.stack([stored()] * slices))
    assert f"is a volume of {slices} x 96 x 80 voxels" in scan([path]).skipped[0].reason
    forced = read_mammogram(scan([path], force=True).exams[0].images[0])
    np.testing.assert_allclose(forced.pixels, breast(), atol=0.001)


@pytest.mark.parametrize("values", [breast() * 900 - 1000, breast() * 1e-3, breast() * 1e7, breast() * 500 + 2000])
def test_values_in_any_unit_span_the_range(values):
    pixels = mammogram_from_array(values, ImageInfo("a")).pixels
    np.testing.assert_allclose(pixels, breast() / breast().max(), atol=1e-4)


@pytest.mark.parametrize("blank", [np.nan, -np.inf, -3.4e38, 3.4e38])
def test_nan_is_air(tmp_path, blank):
    assert_breast(volume(tmp_path / "a.nrrd", np.where(breast() > 0, breast(), blank)))


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (np.full((50, 50), 7), "is blank"),
        (np.full((50, 50), np.nan), "is blank"),
        (np.zeros((0, 50)), "needs at least 16"),
        (np.arange(50), "needs at least 16"),
        (breast().astype(complex), "not real numbers"),
    ],
)
def test_arrays_that_hold_no_picture(values, reason):
    with pytest.raises(UnusableImageError, match=reason):
        mammogram_from_array(values, ImageInfo("a"))


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "nrrd", "nii", "nii.gz", "mha"])
def test_a_truncated_file_is_refused(tmp_path, suffix):
    path = (volume if suffix in VOLUMES else picture)(tmp_path / f"a.{suffix}", EIGHT)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(UnusableImageError, match=r"truncated|damaged"):
        read_mammogram(path)


@pytest.mark.parametrize("side", [12000, 30000])
@pytest.mark.parametrize("suffix", ["png", "jpg", "nrrd", "nii.gz", "mha"])
def test_an_absurd_size_is_refused_from_the_header(tmp_path, suffix, side):
    path = (volume if suffix in VOLUMES else picture)(tmp_path / f"a.{suffix}", EIGHT)
    content = path.read_bytes()
    if suffix == "png":
        header = b"IHDR" + struct.pack(">2I", side, side) + content[24:29]
        content = content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    elif suffix == "jpg":
        content = content.replace(struct.pack(">2H", 96, 80), struct.pack(">2H", side, side), 1)
    elif suffix == "nii.gz":
        content = gzip.decompress(content)
        content = gzip.compress(content[:42] + struct.pack("<2h", side, side) + content[46:])
    else:
        content = content.replace(b"80 96", f"{side} {side}".encode(), 1)
    path.write_bytes(content)
    with pytest.raises(UnusableImageError, match="the limit is 120 million"):
        read_info(path)


@pytest.mark.parametrize("shape", [(300, 240), (301, 243), (299, 238)])
def test_one_picture_reduces_to_the_same_pixels_in_any_form(tmp_path, shape):
    values = stored(*shape)
    expected = read_mammogram(write_dicom(tmp_path / "a.dcm", values), 70)
    assert np.abs(expected.pixels - breast(*expected.pixels.shape)).mean() < 0.003
    forms = [picture(tmp_path / "a.png", values), volume(tmp_path / "a.mha", values)]
    for form in [*forms, Mammogram(values / TOP, ImageInfo("a"))]:
        np.testing.assert_allclose(read_mammogram(form, 70).pixels, expected.pixels, atol=2e-4)
    assert {read_mammogram(form).pixel_hash for form in forms} == {expected.pixel_hash}
    mirrored = read_mammogram(write_dicom(tmp_path / "b.dcm", values[:, ::-1]), 70)
    assert np.abs(mirrored.pixels[:, ::-1] - expected.pixels).mean() < 2e-4


def test_the_hash_never_changes():
    assert hash_pixels(np.arange(200 * 50).reshape(200, 50)) == "32ad029d78af286d"


@pytest.mark.parametrize(
    ("pixels", "info", "message"),
    [
        (stored(), ImageInfo("a"), r"must lie in 0\.\.1; found 0 to 3\d\d\d"),
        (breast()[None], ImageInfo("a"), r"2D NumPy array of numbers; found float64 of shape \(1, 96, 80\)"),
        (breast().tolist(), ImageInfo("a"), "found list"),
        (breast() + np.nan, ImageInfo("a"), "must be finite"),
        (breast() * 0, ImageInfo("a"), "is blank"),
        (breast(), ImageInfo("a", laterality="both"), "laterality must be L, R or None; found 'both'"),
        (breast(), ImageInfo("a", kind="digital"), "kind must be one of"),
        (breast(), ImageInfo("a", spacing_mm=0.1), "spacing_mm must be two positive numbers"),
        (breast(), ImageInfo("a", spacing_mm=("a", "b")), "spacing_mm must be two positive numbers"),
        (breast(), {"path": "a"}, "must be an ImageInfo; found dict"),
    ],
)
def test_a_callers_mammogram_is_validated(pixels, info, message):
    with pytest.raises(UnusableImageError, match=message):
        read_mammogram(Mammogram(pixels, info))


def test_a_callers_mammogram_is_completed():
    given = Mammogram(breast(), ImageInfo("a", patient_id=7, laterality="left", view="mlo"))
    assert_breast(given)
    image = read_mammogram(given)
    assert (image.info.patient_id, image.info.laterality, image.info.view) == ("7", "L", "MLO")
    assert image.pixel_hash == read_mammogram(given, 24).pixel_hash != ""


def test_a_format_imports_only_its_own_decoder(tmp_path):
    script = (
        "import sys, MammoDensityLib.exams.scan; from MammoDensityLib.io import read\n"
        "for path in sys.argv[1:]: read.read_mammogram(path); "
        "print({'pydicom', 'SimpleITK', 'imagecodecs', 'scipy', 'torch', 'openpyxl'} & set(sys.modules))"
    )
    files = [picture(tmp_path / "a.png", EIGHT), write_dicom(tmp_path / "a.dcm")]
    output = subprocess.run([sys.executable, "-c", script, *files], capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["set()", "{'pydicom'}"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "values",
    [np.float32(breast() * 3.4e38), np.float32((breast() - 0.4) * 6e38), breast() * 1e308, breast() * 1e-300],
)
def test_floats_at_the_ends_of_their_range(values):
    expected = mammogram_from_array(breast() * 1e7, ImageInfo("a"), 24).pixels
    np.testing.assert_allclose(mammogram_from_array(values, ImageInfo("a"), 24).pixels, expected, atol=1e-4)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
@pytest.mark.parametrize("name", [b"M\xfcller.nrrd", b"M\xfcller/a.nhdr", b"\xe9.nii.gz", "Müller.mha".encode()])
def test_a_name_in_any_encoding(tmp_path, name):
    path = tmp_path / "in" / os.fsdecode(name)
    path.parent.mkdir(parents=True)
    volume(tmp_path / f"a{''.join(path.suffixes)}", stored()).rename(path)
    for pixels in tmp_path.glob("*.raw"):
        pixels.rename(path.with_name(pixels.name))
    assert_breast(scan(path).exams[0].images[0])


def test_a_segmentation_is_no_mammogram(tmp_path):
    assert scan(volume(tmp_path / "a.seg.nrrd", EIGHT // 64)).skipped[0].reason == "is a segmentation, not a mammogram"


def test_libraries_are_quiet_while_reading_and_only_then(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", SpecificCharacterSet="ISO_IR 100")
    path.write_bytes(path.read_bytes().replace(b"ISO_IR 100", b"ISO_IR 999"))
    with warnings.catch_warnings(action="error"), ThreadPoolExecutor(4) as threads:
        before = list(warnings.filters)
        list(threads.map(assert_breast, [path] * 8))
        assert warnings.filters == before
    script = "import warnings, MammoDensityLib.io.read; assert 'pydicom' not in repr(warnings.filters)"
    subprocess.run([sys.executable, "-c", script], check=True)
