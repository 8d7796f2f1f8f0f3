"""What the engine does alike for every kind of run. The runs start from the checkpoints that a release wrote."""

import shutil

import pytest
from safetensors import safe_open
from safetensors.torch import save_file

from Testing.release.write_checkpoints import CHECKPOINTS, run, use_tiny_networks
from Testing.training.support import read_rows, train


@pytest.mark.parametrize("recipe", ["default", "default-1", "tissue"])
def test_a_recipe_for_one_process_refuses_torchrun_before_it_writes(tmp_path, monkeypatch, capsys, recipe):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert train(recipe, tmp_path / "table.csv", tmp_path / "model", "--size", "64x64") == 1
    assert "runs in one process: start it without torchrun" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["gradient", "finetune", "tissue"])
def test_a_run_logs_its_epochs_and_refuses_fewer_epochs_or_a_damaged_checkpoint(tmp_path, monkeypatch, capsys, kind):
    use_tiny_networks(monkeypatch)
    out = shutil.copytree(CHECKPOINTS / kind, tmp_path / kind)
    assert run(kind, out, epochs=2) == 0
    assert [row["epoch"] for row in read_rows(out / "metrics.csv")] == ["1", "2"]
    assert run(kind, out, epochs=1) == 1
    assert "it has run 2 epochs, and only 1 are asked for" in capsys.readouterr().err

    with safe_open(out / "checkpoint.safetensors", "pt") as file:
        tensors, metadata = {name: file.get_tensor(name).clone() for name in file.keys()[1:]}, file.metadata()
    save_file(tensors, out / "checkpoint.safetensors", metadata)
    assert run(kind, out, epochs=3) == 1
    assert "is damaged or is another network's" in capsys.readouterr().err


@pytest.mark.parametrize("recipe", ["default-1", "matthews"])
def test_a_run_of_another_fit_is_not_overwritten(tmp_path, capsys, recipe):
    out = shutil.copytree(CHECKPOINTS / "tissue", tmp_path / "model")
    assert train(recipe, tmp_path / "table.csv", out, "--resume") == 1
    assert "fit was tissue and is now" in capsys.readouterr().err
