"""Transfer syntaxes, reduced decoding and damaged files."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import FileMetaDataset, uid
from pydicom.encaps import encapsulate

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.exams.scan import scan
from MammoDensityLib.io.dicom import decoders, jpeg2000
from MammoDensityLib.io.read import mammogram_from_stored, read_display, read_info, read_mammogram, read_stored
from Testing.io.dicom_factory import TOP, breast, encode, mammogram_dataset, stored, write_dicom

PLAIN = [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian]
MARKED = [uid.JPEG2000Lossless, uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEGLSLossless]
LOSSLESS = [*PLAIN, *MARKED, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless, uid.HTJ2KLossless]


def each(syntaxes):
    return pytest.mark.parametrize("syntax", syntaxes, ids=lambda syntax: syntax.keyword)


@pytest.fixture(params=["with imagecodecs", "as in Slicer"])
def installed(request, monkeypatch):
    if request.param == "as in Slicer":
        monkeypatch.setattr(decoders, "find_spec", lambda name: None)


@each(LOSSLESS)
@pytest.mark.parametrize("values", [stored(), stored().astype(np.int16) - 2048, (stored() >> 4).astype(np.uint8)])
def test_lossless_syntaxes_give_the_stored_values(tmp_path, installed, syntax, values):
    if values.itemsize == 1 and syntax == uid.ExplicitVRBigEndian:
        values = np.repeat(values[:, ::2], 2, axis=1)  # bytes are swapped in pairs
    attributes = {"PhotometricInterpretation": "MONOCHROME1", "RescaleSlope": 2, "RescaleIntercept": 5}
    path = write_dicom(tmp_path / "a.dcm", values, syntax=syntax, **attributes)
    np.testing.assert_array_equal(read_stored(path), values)


@pytest.mark.parametrize(
    ("syntax", "values"), [(uid.JPEGBaseline8Bit, (stored() >> 4).astype(np.uint8)), (uid.JPEGExtended12Bit, stored())]
)
def test_lossy_jpeg(tmp_path, installed, syntax, values):
    assert np.abs(read_stored(write_dicom(tmp_path / "a.dcm", values, syntax=syntax)) - values.astype(int)).max() <= 2


@each([uid.ExplicitVRLittleEndian, *MARKED])
@pytest.mark.parametrize("min_rows", [None, 48])
@pytest.mark.parametrize("overlay", [np.s_[:], np.s_[10:40, 100:150], np.s_[100, :], np.s_[20:23, 30:33]])
def test_bits_above_bits_stored_are_masked(tmp_path, syntax, min_rows, overlay):
    clean = stored(192, 160)
    dirty = clean.copy()
    dirty[overlay] |= 0x8000
    frame = encode(dirty, syntax, 16) if syntax.is_compressed else None
    image = read_mammogram(write_dicom(tmp_path / "dirty.dcm", dirty, syntax=syntax, frame=frame), min_rows)
    expected = read_mammogram(write_dicom(tmp_path / "clean.dcm", clean), min_rows)
    np.testing.assert_array_equal(image.pixels, expected.pixels)


@pytest.mark.parametrize("shape", [(384, 320), (385, 323), (387, 321), (391, 326)])
@pytest.mark.parametrize("factor", [2, 3, 4, 8])
def test_reduced_jpeg_2000_is_not_shifted_at_any_size(tmp_path, monkeypatch, shape, factor):
    levels, decode = [], jpeg2000.decode
    monkeypatch.setattr(jpeg2000, "decode", lambda stream, level: levels.append(level) or decode(stream, level))
    values, min_rows = stored(*shape), shape[0] // factor
    reduced = read_mammogram(write_dicom(tmp_path / "a.dcm", values, syntax=uid.JPEG2000Lossless), min_rows)
    assert levels == [int(np.log2(factor))]
    assert min_rows <= len(reduced.pixels) <= min_rows + 1
    assert reduced.info.shape == shape
    # The same smooth breast drawn on the small grid: left uncorrected, the shift makes an error of 0.001 a factor.
    assert np.abs(reduced.pixels - breast(*reduced.pixels.shape)).mean() < 0.0003 * factor


def test_jpeg_2000_in_jp2_boxes_with_tiles_and_few_levels(tmp_path):
    boxed = io.BytesIO()
    values = (stored(385, 323) >> 4).astype(np.uint8)
    Image.fromarray(values).save(boxed, "JPEG2000", num_resolutions=2, tile_size=(128, 128))
    path = write_dicom(
        tmp_path / "a.dcm",
        values,
        syntax=uid.JPEG2000Lossless,
        frame=boxed.getvalue(),
        WindowCenter=128,
        WindowWidth=256,
    )
    np.testing.assert_array_equal(read_stored(path), values)
    assert np.abs(read_mammogram(path, 48).pixels - breast(49, 41)).mean() < 0.005


@pytest.mark.parametrize("signed_stream", [True, False])
def test_signed_jpeg_2000_is_reduced_rightly(tmp_path, signed_stream):
    values = stored(192, 160).astype(np.int16) - 2048
    frame = encode(values if signed_stream else values.view(np.uint16) & TOP, uid.JPEG2000Lossless)
    path = write_dicom(tmp_path / "a.dcm", values, syntax=uid.JPEG2000Lossless, frame=frame, WindowCenter=0)
    assert np.abs(read_mammogram(path, 48).pixels - breast(48, 40)).mean() < 0.003


@each(LOSSLESS)
def test_the_hash_names_the_pixels_at_any_resolution(tmp_path, syntax):
    path = write_dicom(tmp_path / "a.dcm", syntax=syntax)
    renamed = write_dicom(tmp_path / "b.dcm", syntax=syntax, PatientID="other", WindowCenter=2000)
    other = write_dicom(tmp_path / "c.dcm", stored()[::-1], syntax=syntax)
    (found,) = {read_mammogram(file, rows).pixel_hash for file in (path, renamed) for rows in (None, 24)}
    assert len(found) == 16
    assert found != read_mammogram(other).pixel_hash


@each(MARKED)
def test_a_frame_without_its_end_marker_is_truncated(tmp_path, installed, syntax):
    frame = encode(stored(), syntax)
    with pytest.raises(UnusableImageError, match="is truncated"):
        read_mammogram(write_dicom(tmp_path / "a.dcm", syntax=syntax, frame=frame[: len(frame) // 2]), 24)


@each([uid.JPEGLosslessSV1, uid.JPEGExtended12Bit])
def test_a_jpeg_cut_short_and_given_an_end_marker_is_truncated(tmp_path, installed, syntax):
    frame = encode(stored(), syntax)
    with pytest.raises(UnusableImageError, match="ends before its last row"):
        read_mammogram(write_dicom(tmp_path / "a.dcm", syntax=syntax, frame=frame[: len(frame) // 2] + b"\xff\xd9"))


@each(LOSSLESS)
def test_a_file_cut_anywhere_is_refused(tmp_path, syntax):
    path = write_dicom(tmp_path / "a.dcm", syntax=syntax)
    content = path.read_bytes()
    for length in np.geomspace(1, len(content) - 20, 25).astype(int):
        path.write_bytes(content[:length])
        with pytest.raises(UnusableImageError):
            read_mammogram(path)


@each([uid.ExplicitVRLittleEndian, uid.JPEG2000Lossless])
@pytest.mark.filterwarnings("ignore")
def test_a_corrupt_header_gives_an_image_or_a_reason(tmp_path, syntax):
    path = write_dicom(tmp_path / "a.dcm", syntax=syntax)
    content, random = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    refused = 0
    for _ in range(100):
        damaged = content.copy()
        damaged[random.integers(132, 800, 3)] = random.integers(0, 256, 3)
        path.write_bytes(damaged.tobytes())
        try:
            pixels = read_mammogram(path, 24).pixels
            assert 0 <= pixels.min() < pixels.max() <= 1
        except UnusableImageError:
            refused += 1
    assert 0 < refused < 100


def test_an_absurd_size_is_refused_from_the_header(tmp_path):
    with pytest.raises(UnusableImageError, match="claims 65535 x 65535 pixels"):
        read_info(write_dicom(tmp_path / "a.dcm", Rows=65535, Columns=65535))


@each(MARKED)
def test_an_absurd_size_in_the_compressed_data_is_refused(tmp_path, syntax):
    pattern = ">2I" if syntax == uid.JPEG2000Lossless else ">2H"
    size = (80, 96) if syntax == uid.JPEG2000Lossless else (96, 80)
    frame = encode(stored(), syntax).replace(struct.pack(pattern, *size), struct.pack(pattern, 60000, 60000), 1)
    with pytest.raises(UnusableImageError, match="declares 96 x 80 pixels, and its compressed data 60000 x 60000"):
        read_mammogram(write_dicom(tmp_path / "a.dcm", syntax=syntax, frame=frame))


def test_an_unknown_compression_is_named(tmp_path):
    with pytest.raises(UnusableImageError, match="is compressed as MPEG2"):
        read_mammogram(write_dicom(tmp_path / "a.dcm", syntax=uid.MPEG2MPML, frame=b"video "))


@each(PLAIN)
@pytest.mark.parametrize("meta", [True, False])
def test_no_preamble_and_no_extension(tmp_path, syntax, meta):
    dataset = mammogram_dataset(syntax=syntax)
    if not meta:
        dataset.file_meta = FileMetaDataset()
    dataset.save_as(tmp_path / "IM0001", implicit_vr=syntax.is_implicit_VR, little_endian=syntax.is_little_endian)
    assert b"DICM" not in (tmp_path / "IM0001").read_bytes()
    np.testing.assert_array_equal(read_stored(tmp_path / "IM0001"), stored())


def test_a_header_stripped_of_its_pixel_description(tmp_path):
    absent = dict.fromkeys(["SamplesPerPixel", "PhotometricInterpretation", "PixelRepresentation", "BitsStored"])
    np.testing.assert_array_equal(read_stored(write_dicom(tmp_path / "a.dcm", **absent)), stored())


@each([uid.ExplicitVRLittleEndian, uid.JPEG2000Lossless, uid.JPEGBaseline8Bit, uid.JPEGLosslessSV1])
def test_grey_as_rgb_is_read_and_a_colour_screenshot_is_not(tmp_path, installed, syntax):
    def write(name, tint):
        rgb = np.rint(255 * breast()[..., None] * tint).astype(np.uint8)
        lossy = syntax == uid.JPEGBaseline8Bit
        colour = {"PhotometricInterpretation": "YBR_FULL_422" if lossy else "RGB", "PlanarConfiguration": 0}
        return write_dicom(tmp_path / name, rgb, syntax=syntax, SamplesPerPixel=3, **colour)

    np.testing.assert_allclose(read_mammogram(write("grey.dcm", [1, 1, 1])).pixels, breast(), atol=0.01)
    with pytest.raises(UnusableImageError, match="is a colour picture"):
        read_mammogram(write("screenshot.dcm", [1, 0.5, 0.2]))


def test_a_palette_is_looked_up(tmp_path):
    palette = {"PhotometricInterpretation": "PALETTE COLOR"}
    for colour in ("Red", "Green", "Blue"):
        palette[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        palette[f"{colour}PaletteColorLookupTableData"] = (257 * np.arange(255, -1, -1)).astype("<u2").tobytes()
    image = read_mammogram(write_dicom(tmp_path / "a.dcm", (255 - (stored() >> 4)).astype(np.uint8), **palette))
    np.testing.assert_allclose(image.pixels, breast(), atol=0.005)
    assert "inverted" not in image.window


def test_forcing_the_exposures_of_a_sweep_takes_the_middle_one(tmp_path):
    frames = np.vstack([stored() // 4, stored(), stored() // 2])
    path = write_dicom(tmp_path / "a.dcm", frames, Rows=96, NumberOfFrames=3, ImageType=["ORIGINAL", "", "TOMO_PROJ"])
    image = read_mammogram(scan([path], force=True).exams[0].images[0])
    np.testing.assert_allclose(image.pixels, stored() / TOP, atol=1e-6)
    assert "analysed on request, but it holds the exposures" in image.warnings[0].text


@each(MARKED)
@pytest.mark.parametrize("bits", [13, 14, 16])
@pytest.mark.parametrize("min_rows", [None, 96])
def test_a_deeper_codestream_wins_over_bits_stored(tmp_path, syntax, bits, min_rows):
    values = np.rint(breast(384, 320) * (2**bits - 1)).astype(np.uint16)
    window = {"WindowCenter": 2 ** (bits - 1), "WindowWidth": 2**bits}
    path = write_dicom(tmp_path / "a.dcm", values, syntax=syntax, frame=encode(values, syntax, bits), **window)
    expected = read_mammogram(write_dicom(tmp_path / "b.dcm", values, BitsStored=bits, **window), min_rows)
    np.testing.assert_array_equal(read_mammogram(path, min_rows).pixels, expected.pixels)
    viewed = mammogram_from_stored(read_stored(path), read_info(path), read_display(path))
    np.testing.assert_allclose(read_mammogram(viewed, min_rows).pixels, expected.pixels, atol=1e-3)


def test_a_window_that_knows_nothing_of_the_deeper_bits_is_dropped(tmp_path):
    values = 2 * stored(384, 320)
    frame = encode(values, uid.JPEG2000Lossless, 13)
    image = read_mammogram(write_dicom(tmp_path / "a.dcm", values, syntax=uid.JPEG2000Lossless, frame=frame))
    assert "no usable window" in image.warnings[0].text
    assert np.mean(image.pixels == 1) < 0.001


@pytest.mark.parametrize("padding", [1, 2, 80])
def test_rle_segments_that_decode_too_long(tmp_path, installed, padding):
    values = stored(97, 81)
    planes = [np.uint8(part).tobytes() + bytes(padding) for part in (values >> 8, values & 255)]
    high, low = (packed + bytes(len(packed) % 2) for packed in map(imagecodecs.packbits_encode, planes))
    dataset = mammogram_dataset(values, uid.RLELossless)
    dataset.PixelData = encapsulate([struct.pack("<3I52x", 2, 64, 64 + len(high)) + high + low])
    dataset.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    np.testing.assert_array_equal(read_stored(tmp_path / "a.dcm"), values)


@pytest.mark.parametrize("scale", [4095, 3.3e38])
def test_float_pixel_data(scale):
    dataset = mammogram_dataset(np.float32(breast() * scale), BitsStored=None)
    dataset.FloatPixelData = dataset.pop(0x7FE00010).value
    pixels = read_mammogram(scan(dataset).exams[0].images[0], 48).pixels
    np.testing.assert_allclose(pixels / pixels.max(), breast(48, 40) / breast().max(), atol=0.06)
