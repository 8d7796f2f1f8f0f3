from pathlib import Path

import pytest
import SimpleITK as sitk

from MammoDensityLib import analyze
from Testing.pipeline.support import write_pictures


def test_a_header_that_crashes_its_parser_costs_one_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [picture] = write_pictures(Path(), 1)
    sitk.WriteImage(sitk.ReadImage(picture), "good.mha")
    Path("bad.mha").write_bytes(Path("good.mha").read_bytes().replace(b"NDims = 2\n", b"NDims = 24000"))
    result = analyze(".")
    assert [exam.id for exam in result.exams] == ["0.png", "good.mha"]
    assert result.exams[1].vas.mean == pytest.approx(result.exams[0].vas.mean, abs=0.5)
    assert [item.path for item in result.skipped] == ["bad.mha"]
