"""The size of a pixel at the breast, and sizes that cannot be true."""

import numpy as np
import pytest
import SimpleITK as sitk

from MammoDensityLib.io.mammogram import ImageInfo, Mammogram
from MammoDensityLib.io.read import read_info, read_mammogram
from Testing.io.dicom_factory import breast, stored, write_dicom


@pytest.mark.parametrize(
    ("header", "factor"),
    [
        ({"DistanceSourceToDetector": 700, "DistanceSourceToPatient": 625}, 1.12),
        ({"DistanceSourceToDetector": 700, "DistanceSourceToPatient": 62.5}, 1),
        ({"DistanceSourceToDetector": 700, "DistanceSourceToPatient": 0}, 1),
        (
            {"DistanceSourceToDetector": 700, "DistanceSourceToPatient": 625}
            | {"EstimatedRadiographicMagnificationFactor": 1.07},
            1.07,
        ),
    ],
)
def test_without_a_factor_the_distances_give_the_magnification(tmp_path, header, factor):
    info = read_info(write_dicom(tmp_path / "a.dcm", ImagerPixelSpacing=[0.1, 0.1], **header))
    assert (info.spacing_mm, info.exclusion) == (pytest.approx((0.1 / factor,) * 2), None)


@pytest.mark.parametrize("kind", ["nrrd", "dicom", "memory"])
@pytest.mark.parametrize(
    ("size_mm", "words"),
    [(25.4 / 72, "72 dpi"), (25.4 / 96, "96 dpi"), (70, "4480.0 cm"), (0.9, "57.6 cm"), (0.07, "4.5 cm"), (0.4, None)],
)
def test_an_impossible_size_is_dropped_with_its_reason(tmp_path, kind, size_mm, words):
    if kind == "nrrd":
        image = sitk.GetImageFromArray(stored(640, 500))
        image.SetSpacing((size_mm, size_mm))
        sitk.WriteImage(image, source := tmp_path / "a.nrrd")
    elif kind == "dicom":
        source = write_dicom(tmp_path / "a.dcm", stored(640, 500), PixelSpacing=[f"{size_mm:.6g}"] * 2)
    else:
        source = Mammogram(breast(640, 500).astype(np.float32), ImageInfo("a", spacing_mm=(size_mm, size_mm)))
    found = read_mammogram(source, min_rows=100)
    assert found.info.spacing_mm == (None if words else pytest.approx((size_mm, size_mm)))
    assert [(reason.code, words in reason.text) for reason in found.warnings] == [("impossible_size", True)] * bool(
        words
    )
