"""The real DICOM files."""

import numpy as np
import pydicom
import pytest
from pydicom.pixels import apply_voi_lut

from MammoDensityLib.exams.scan import scan
from MammoDensityLib.io.dicom import decoders, jpeg2000
from MammoDensityLib.io.images.sizes import reduce, reduction_factor
from MammoDensityLib.io.read import read_mammogram, read_stored


def test_the_folder_is_five_exams_and_a_biopsy_scout(data):
    inventory = scan([data / "dicom"])
    found = {exam.patient_id: sorted((i.laterality, i.view, i.kind) for i in exam.images) for exam in inventory.exams}
    assert found == {
        "10008": [("L", None, "unknown")] * 2 + [("R", None, "unknown")] * 2,
        "10006": [("R", None, "unknown")],
        "ge-lcc": [("L", "CC", "ffdm")],
        "ge-rxccl": [("R", "XCCL", "ffdm")],
        "film-wg04": [("L", "MLO", "film")],
    }
    (scout,) = inventory.skipped
    assert scout.path.endswith("hologic-stereo-scout.dcm")
    assert "biopsy" in scout.reason


@pytest.mark.parametrize(
    ("name", "window", "level"),
    [
        ("rsna-10008/361203119.dcm", "LINEAR window 2048/4096", 2),
        ("rsna-10006/1874946579.dcm", "SIGMOID window 1802.31/1091.97", 3),
        ("ge-lcc.dcm", "VOI table", None),
        ("ge-rxccl.dcm", "VOI table", None),
        ("film-wg04.dcm", "LINEAR window 2047/4095", 2),
    ],
)
def test_the_fast_path_shows_what_the_full_image_shows(data, monkeypatch, name, window, level):
    full = read_mammogram(data / "dicom" / name)
    levels, decode = [], jpeg2000.decode
    monkeypatch.setattr(jpeg2000, "decode", lambda stream, level: levels.append(level) or decode(stream, level))
    fast = read_mammogram(data / "dicom" / name, 640)
    assert levels == ([level] if level else [])
    assert (fast.window, fast.warnings, fast.pixel_hash) == (window, (), full.pixel_hash)
    assert np.abs(fast.pixels - reduce(full.pixels, reduction_factor(full.pixels.shape, 640))).mean() < 0.004
    assert np.percentile(fast.pixels, 10) < 0.15 < 0.4 < np.percentile(fast.pixels, 99.5)


def test_ges_table_matches_pydicom_and_both_decoders_agree(data, monkeypatch):
    path = data / "dicom" / "ge-rxccl.dcm"
    values = read_stored(path)
    assert np.abs(read_mammogram(path).pixels - apply_voi_lut(values, pydicom.dcmread(path)) / 4095).max() < 1e-6
    monkeypatch.setattr(decoders, "find_spec", lambda name: None)
    assert np.array_equal(read_stored(path), values)
