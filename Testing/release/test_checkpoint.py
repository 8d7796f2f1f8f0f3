import shutil

import pytest

from Testing.release.runs import FIXTURES
from Testing.release.write_checkpoints import CHECKPOINTS, run, use_tiny_networks
from Testing.training.support import read_rows, train, use_small_networks
from training.engine.checkpoint import read_checkpoint


def test_a_run_of_release_0_1_resumes_to_the_losses_that_the_release_reached(tmp_path, monkeypatch, capsys):
    use_small_networks(monkeypatch)
    out = shutil.copytree(FIXTURES / "run", tmp_path / "run")
    more = ("--learning-rate", 0.01, "--epochs", 3, "--resume")
    assert train("matthews", FIXTURES / "cohort" / "split.csv", out, *more) == 0
    assert "Resuming after epoch 1" in capsys.readouterr().out
    old, new = read_rows(out / "resumed.csv"), read_rows(out / "metrics.csv")
    assert list(new[0])[: len(old[0])] == list(old[0])
    for column in ("training_loss", "validation_loss"):
        assert [float(row[column]) for row in new] == pytest.approx([float(row[column]) for row in old], abs=0.005)


@pytest.mark.parametrize("kind", ["gradient", "finetune", "tissue"])
def test_each_kind_of_run_of_release_0_2_resumes_to_its_losses(tmp_path, monkeypatch, kind):
    use_tiny_networks(monkeypatch)
    out = shutil.copytree(CHECKPOINTS / kind, tmp_path / kind)
    assert run(kind, out, epochs=3) == 0
    old, new = read_rows(out / "resumed.csv"), read_checkpoint(out).progress.history
    assert new[0].images_per_second == float(old[0]["images_per_second"]), "the first epoch was run again"
    for column in ("training_loss", "validation_loss"):
        expected = [float(row[column]) for row in old]
        assert [getattr(epoch, column) for epoch in new] == pytest.approx(expected, rel=2e-3)
