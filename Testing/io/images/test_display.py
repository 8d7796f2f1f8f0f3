"""Windows, tables, polarity and padding, against pydicom's implementation of the standard."""

import json

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.io.images.display import Display
from MammoDensityLib.io.read import mammogram_from_stored, read_display, read_info, read_mammogram, read_stored
from MammoDensityLib.storage.documents import from_plain, to_plain
from Testing.io.dicom_factory import TOP, breast, item, stored, write_dicom

NO_WINDOW = {"WindowCenter": None, "WindowWidth": None}


@pytest.fixture
def read(tmp_path):
    def read(pixels=None, min_rows=None, **attributes):
        return read_mammogram(write_dicom(tmp_path / "image.dcm", pixels, **attributes), min_rows)

    return read


def table(entries, first, bits, vr="US"):
    lut = item()
    lut.add_new("LUTDescriptor", "US", [len(entries) % 65536, first, bits])
    lut.add_new("LUTData", vr, entries.astype("<u2").tobytes() if vr == "OW" else entries.astype(int).tolist())
    return [lut]


def assert_same(mammogram, expected, tolerance=1e-6):
    assert mammogram.pixels.dtype == np.float32
    np.testing.assert_allclose(mammogram.pixels, expected, atol=tolerance)


@pytest.mark.parametrize("function", [None, "", "LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_the_first_window_is_applied_with_the_function_that_the_header_names(read, tmp_path, function):
    image = read(WindowCenter=[1800, 100], WindowWidth=[1500, 50], VOILUTFunction=function)
    dataset = pydicom.dcmread(tmp_path / "image.dcm")
    dataset.VOILUTFunction = function or "LINEAR"
    assert_same(image, apply_voi_lut(stored(), dataset) / TOP)
    assert (image.window, image.warnings) == (f"{function or 'LINEAR'} window 1800/1500", ())


@pytest.mark.parametrize("shape", [None, "INVERSE", "IDENTITY"])
def test_monochrome1_is_inverted_once_after_the_window(read, shape):
    image = read(
        TOP - stored(),
        PhotometricInterpretation="MONOCHROME1",
        PresentationLUTShape=shape,
        WindowCenter=4096 - 1800,
        WindowWidth=1500,
    )
    assert_same(image, read(WindowCenter=1800, WindowWidth=1500).pixels)


def test_monochrome2_is_trusted_over_an_inverse_shape(read):
    assert_same(read(PresentationLUTShape="INVERSE"), stored() / TOP)


def test_a_header_that_gives_a_white_background_is_followed_and_flagged(read):
    image = read(TOP - stored())
    assert_same(image, 1 - stored() / TOP)
    assert "background is white" in image.warnings[0].text


def test_a_picture_rescaled_with_its_window_is_the_same(read):
    assert_same(read(RescaleSlope=2, RescaleIntercept=-1000, WindowCenter=3095.5, WindowWidth=8191), stored() / TOP)
    assert_same(read(stored() * 16, BitsStored=16, WindowCenter=32760.5, WindowWidth=65521), stored() / TOP)
    assert_same(read(stored().astype(np.int16) - 2048, WindowCenter=0), stored() / TOP)
    assert_same(read(stored().astype(np.uint32), BitsStored=32), stored() / TOP)


def test_a_modality_table_comes_before_the_window(read, tmp_path):
    image = read(ModalityLUTSequence=table(np.sqrt(np.arange(4096) * TOP), 0, 16, "OW"))
    assert_same(image, apply_modality_lut(stored(), pydicom.dcmread(tmp_path / "image.dcm")) / TOP)


@pytest.mark.parametrize(
    ("used", "declared", "vr"), [(10, 10, "US"), (12, 12, "OW"), (14, 14, "US"), (16, 16, "OW"), (12, 16, "US")]
)
def test_a_voi_table_replaces_the_window(read, tmp_path, used, declared, vr):
    entries = np.linspace(0, 1, 2500) ** 2 * (2**used - 1)
    image = read(VOILUTSequence=table(entries, 700, declared, vr), WindowCenter=1000, WindowWidth=900)
    assert_same(image, apply_voi_lut(stored(), pydicom.dcmread(tmp_path / "image.dcm")) / (2**used - 1))
    assert image.window == "VOI table"


def test_a_table_of_65536_entries_declares_none(read):
    image = read(stored() * 16, BitsStored=16, VOILUTSequence=table(np.arange(65536), 0, 16, "OW"), **NO_WINDOW)
    assert_same(image, stored() * 16 / 65535)


@pytest.mark.parametrize("lut", [[item()], table(np.zeros(100), 0, 12), table(np.arange(256), 4000, 8)])
def test_a_useless_table_gives_way_to_the_window(read, lut):
    assert_same(read(VOILUTSequence=lut), stored() / TOP)


@pytest.mark.parametrize("groups", ["SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"])
def test_a_window_is_found_in_functional_groups(read, groups):
    group = item(FrameVOILUTSequence=[item(WindowCenter=1800, WindowWidth=1500)])
    assert_same(read(**{groups: [group]}, **NO_WINDOW), read(WindowCenter=1800, WindowWidth=1500).pixels)


@pytest.mark.parametrize(
    ("center", "width", "cause"),
    [
        (None, None, "no usable window"),
        ("", "", "no usable window"),
        (2048, 0, "no usable window"),
        (30000, 500, "misses"),
        (20, 40, "misses"),
        (500000, 1000000, "misses"),
    ],
)
def test_without_a_usable_window_the_breast_gives_the_range(read, center, width, cause):
    image = read(WindowCenter=center, WindowWidth=width)
    assert cause in image.warnings[0].text
    assert (image.pixels.min(), image.pixels.max()) == (0, pytest.approx(1, abs=0.05))
    assert np.corrcoef(image.pixels.ravel(), stored().ravel())[0, 1] > 0.999


def test_the_breasts_range_ignores_a_label_and_the_polarity(read):
    dim = stored() // 4
    labelled = dim.copy()
    labelled[:6, -12:] = TOP
    plain = read(labelled, **NO_WINDOW)
    assert plain.pixels[10:].max() > 0.8
    assert_same(read(TOP - labelled, PhotometricInterpretation="MONOCHROME1", **NO_WINDOW), plain.pixels)


@pytest.mark.parametrize("window", [{}, NO_WINDOW])
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEG2000Lossless])
def test_bright_padding_is_air_and_leaves_no_rim(read, window, syntax):
    pixels = stored(192, 160)
    padded = np.where(pixels == 0, np.arange(160) % 50 + 4040, pixels).astype(np.uint16)
    limits = {"PixelPaddingValue": 4095, "PixelPaddingRangeLimit": 4040}
    assert_same(
        read(padded, 48, syntax=syntax, **limits, **window),
        read(pixels, 48, PixelPaddingValue=0, **window).pixels,
        0.02,
    )


def test_signed_padding_may_be_written_unsigned(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", np.where(stored() == 0, -2000, stored().astype(np.int16)), BitsStored=16)
    dataset = pydicom.dcmread(path)
    dataset.add_new("PixelPaddingValue", "US", 65536 - 2000)
    dataset.save_as(path)
    assert read_display(path).padding == (-2000, -2000)


@pytest.mark.parametrize("attributes", [{}, NO_WINDOW, {"PixelPaddingValue": 700}])
@pytest.mark.parametrize("min_rows", [None, 20])
def test_a_constant_image_is_refused(read, attributes, min_rows):
    with pytest.raises(UnusableImageError, match="is blank"):
        read(np.full((97, 83), 700, np.uint16), min_rows, **attributes)


@pytest.mark.parametrize(("sign", "photometric"), [(1, "MONOCHROME1"), (None, "MONOCHROME1"), (-1, "MONOCHROME2")])
def test_a_raw_image_stays_proportional_to_the_signal(read, sign, photometric):
    signal = np.rint(TOP * np.exp(-4 * breast())).astype(np.uint16)
    image = read(
        TOP - signal if sign == -1 else signal,
        PresentationIntentType="FOR PROCESSING",
        PhotometricInterpretation=photometric,
        PixelIntensityRelationshipSign=sign,
        **NO_WINDOW,
    )
    assert_same(image, signal / TOP)
    assert (image.info.kind, image.warnings) == ("raw", ())


@pytest.mark.parametrize(("bits", "signed"), [(12, False), (16, False), (16, True)])
@pytest.mark.parametrize("rescale", [{}, {"RescaleSlope": 2, "RescaleIntercept": -100}])
def test_what_gdcm_does_to_monochrome1_is_undone(tmp_path, bits, rescale, signed):
    values = (TOP - stored()).astype(np.int16) - 2048 if signed else TOP - stored()
    path = write_dicom(tmp_path / "a.dcm", values, PhotometricInterpretation="MONOCHROME1", BitsStored=bits, **rescale)
    voxels = sitk.GetArrayFromImage(sitk.ReadImage(str(path)))
    image = mammogram_from_stored(voxels, read_info(path), read_display(path), inverted=True, rescaled=True)
    assert_same(image, read_mammogram(path).pixels)
    assert image.pixel_hash == read_mammogram(path).pixel_hash


def test_a_display_survives_json_without_its_file(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", VOILUTSequence=table(np.arange(3000), 500, 12), PixelPaddingValue=0)
    display = from_plain(Display, json.loads(json.dumps(to_plain(read_display(path)))))
    assert_same(mammogram_from_stored(read_stored(path), read_info(path), display), read_mammogram(path).pixels)
