import numpy as np
import pytest
from PIL import Image

from MammoDensityLib.cohort.evidence_folder import EvidenceFolder
from MammoDensityLib.io.mammogram import Exam, ImageInfo
from MammoDensityLib.io.read import read_info
from MammoDensityLib.reports.evidence import write_evidence
from MammoDensityLib.results import Preview
from Testing.io.dicom_factory import TOP, stored, write_dicom
from Testing.reports.examples import exam, image, preview


def drawn(tmp_path, pixels, shown, photometric="MONOCHROME2", **fields):
    source = str(write_dicom(tmp_path / "a.dcm", pixels, PhotometricInterpretation=photometric))
    write_evidence(image(path=source, preview=shown, **fields), read_info(source), tmp_path / "out" / "a.png")
    return np.array(Image.open(tmp_path / "out" / "a.png")).astype(int)


@pytest.mark.parametrize("right", [False, True])
def test_the_map_and_the_outline_lie_on_the_sources_own_pixels(tmp_path, right):
    pixels = stored(768, 640)
    pixels[500, 100] = TOP  # One pixel, which no enlarged preview could show.
    picture = drawn(tmp_path, np.fliplr(pixels) if right else pixels, preview(right))
    picture = np.fliplr(picture) if right else picture
    assert picture.shape == (768, 640, 3)
    warmth = picture[..., 0] - picture[..., 2]
    rows, columns = np.nonzero(warmth > 57)  # Half of the tint at full evidence
    assert [rows.min(), rows.max(), columns.min(), columns.max()] == pytest.approx([256, 383, 64, 191], abs=1)
    skin = np.flatnonzero(pixels[384] > 0.1 * TOP).max()
    assert np.flatnonzero(warmth[384] < -50).mean() == pytest.approx(skin, abs=3)
    assert picture[420:520, :200, 1] == pytest.approx(pixels[420:520, :200] * 255.0 / TOP, abs=1)


def test_monochrome1_is_shown_bright_on_black(tmp_path):
    usual = drawn(tmp_path, stored(192, 160), preview())
    assert np.abs(drawn(tmp_path, TOP - stored(192, 160), preview(), "MONOCHROME1") - usual).max() <= 1


def test_an_unfamiliar_image_says_so_in_the_picture(tmp_path):
    usual, flagged = (drawn(tmp_path, stored(768, 640), preview(), unfamiliar=flag) for flag in (False, True))
    rows, columns = np.nonzero((usual != flagged).any(axis=2))
    assert rows.min() > 650
    assert columns.min() > 320
    assert len(list((tmp_path / "out").iterdir())) == 1


def test_an_image_without_a_map_or_a_source_spoils_no_other(tmp_path):
    source = str(write_dicom(tmp_path / "a.dcm"))
    images = [
        image(path="gone.dcm", preview=preview()),
        image(path="plain.dcm", preview=Preview(preview().picture)),
        image(path=source, preview=preview(), pixel_hash="0f"),
    ]
    folder = EvidenceFolder(tmp_path / "out")
    folder.write(exam(*images), Exam("exam", None, tuple(ImageInfo(each.path) for each in images)))
    assert [(item.path, item.reason) for item in folder.failures] == [
        ("gone.dcm", "does not exist"),
        ("plain.dcm", "has no evidence map, because this model gives none"),
    ]
    assert list((tmp_path / "out").iterdir()) == [tmp_path / "out" / "P1_2024-02-29_L-CC_0f.evidence.png"]
