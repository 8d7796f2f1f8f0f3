import shutil

import pytest

from Testing.release.runs import FIXTURES
from Testing.training.support import read_rows, train, use_small_networks


def test_a_run_of_the_release_resumes_to_the_losses_that_the_release_reached(tmp_path, monkeypatch, capsys):
    use_small_networks(monkeypatch)
    out = shutil.copytree(FIXTURES / "run", tmp_path / "run")
    more = ("--learning-rate", 0.01, "--epochs", 3, "--resume")
    assert train("matthews", FIXTURES / "cohort" / "split.csv", out, *more) == 0
    assert "Resuming after epoch 1" in capsys.readouterr().out
    old, new = read_rows(out / "resumed.csv"), read_rows(out / "metrics.csv")
    assert list(new[0])[: len(old[0])] == list(old[0])
    for column in ("training_loss", "validation_loss"):
        assert [float(row[column]) for row in new] == pytest.approx([float(row[column]) for row in old], abs=0.005)
