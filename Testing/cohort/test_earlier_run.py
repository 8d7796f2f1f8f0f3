"""A run that the real release 0.1.0 began, from this repository's history."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from MammoDensityLib.cli import main
from MammoDensityLib.phantom import write_exam
from Testing.conftest import missing

RELEASE = "6f50607"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Two exams, and the journal that the release left in its folder of structured reports."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(
        ["git", "archive", RELEASE, "MammoDensityLib"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        missing(f"the history does not reach the commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "code", filter="data")
    for seed in range(2):
        write_exam(folder / "in" / str(seed), rows=128, seed=seed)
    script = "import sys; from MammoDensityLib.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", script, "analyze", folder / "in", "--sr", folder / "old", "--workers", "0"]
    subprocess.run(command, cwd=folder / "code", env=os.environ | {"PYTHONPATH": ""}, check=True, capture_output=True)
    return folder / "in", (folder / "old" / "mammodensity.journal.jsonl").read_bytes().splitlines(keepends=True)


def resume(finished, lines, tmp_path):
    (tmp_path / "sr").mkdir()
    (tmp_path / "sr" / "mammodensity.journal.jsonl").write_bytes(b"".join(finished[1][:lines]))
    assert main(["analyze", str(finished[0]), "--sr", str(tmp_path / "sr"), "--json", str(tmp_path / "t.json")]) == 0
    assert [path.suffix for path in (tmp_path / "sr").iterdir()] == [".dcm"] * 2
    return json.loads((tmp_path / "t.json").read_bytes())


def test_an_unfinished_run_goes_on_with_its_model_and_marks_what_it_carries_over(finished, tmp_path, capsys):
    document = resume(finished, 1, tmp_path)
    assert "Resuming: 4 of 8 images" in capsys.readouterr().err
    assert ["carried_over" in exam["review_codes"] for exam in document["exams"]] == [True, False]
    for exam, line in zip(document["exams"], finished[1], strict=True):
        released = json.loads(line)["exam"]["birads"]["probabilities"]
        assert exam["birads"]["probabilities"] == pytest.approx(released, abs=0.005)


def test_a_finished_run_is_done_afresh(finished, tmp_path):
    assert not any("carried_over" in exam["review_codes"] for exam in resume(finished, 2, tmp_path)["exams"])
