from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from MammoDensityLib import analyze
from MammoDensityLib.phantom import write_exam


@pytest.fixture(autouse=True)
def first(tmp_path, monkeypatch):
    """Two exams of one image each, with their masks."""
    monkeypatch.chdir(tmp_path)
    for seed in range(2):
        write_exam(f"all/{seed}", seed=seed, rows=200)[0].rename(f"{seed}.dcm")
    return analyze(["0.dcm", "1.dcm"], masks="masks").exams[0].images[0]


def paint_all_dense(path):
    image = sitk.ReadImage(path)
    sitk.WriteImage(sitk.ChangeLabel(image, {1: 2}), path)


def test_a_mask_has_its_sources_grid_and_the_reported_areas(first):
    [labels] = sitk.GetArrayFromImage(sitk.ReadImage(first.mask))
    assert labels.shape == first.shape
    pixel_cm2 = np.prod(first.spacing_mm) / 100
    assert first.area.dense_cm2 == pytest.approx((labels == 2).sum() * pixel_cm2, abs=0.01)
    assert first.area.non_dense_cm2 == pytest.approx((labels == 1).sum() * pixel_cm2, abs=0.01)
    assert [path.name.endswith(".seg.nrrd") for path in Path("masks").iterdir()] == [True, True]


def test_a_missing_mask_is_written_again(first):
    written = Path(first.mask).read_bytes()
    Path(first.mask).unlink()
    analyze(["0.dcm", "1.dcm"], masks="masks")
    assert Path(first.mask).read_bytes() == written


def test_a_mask_that_was_corrected_in_place_is_used_also_through_the_table(first):
    paint_all_dense(first.mask)
    corrected = Path(first.mask).read_bytes()
    again = analyze(["0.dcm", "1.dcm"], masks="masks")
    assert (again.exams[0].images[0].mask, again.exams[0].area.percent_dense) == (first.mask, 100)

    Path("table.csv").write_text(f"path,tissue_mask\n0.dcm,{first.mask}\n1.dcm,\n")
    edited, other = analyze(manifest="table.csv", masks="masks").exams
    assert (edited.area.percent_dense, edited.area.source, other.area.source) == (100, "edited", "model")
    assert edited.area.breast_cm2 == pytest.approx(first.area.breast_cm2, abs=0.02)
    assert edited.images[0].birads == first.birads
    assert Path(first.mask).read_bytes() == corrected


def test_a_mask_of_another_size_is_refused_by_name_and_spoils_no_other_exam():
    sitk.WriteImage(sitk.Image([20, 30], sitk.sitkUInt8), "small.png")
    Path("table.csv").write_text("path,tissue_mask\n0.dcm,small.png\n1.dcm,\n")
    result = analyze(manifest="table.csv")
    assert len(result.exams) == 1 and "small.png" in result.skipped[0].reason
