import errno
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from Testing.release.runs import FIXTURES
from Testing.training.support import SCRIPT, arguments_of, read_rows, same_weights, train, write_rows
from training.engine.checkpoint import read_checkpoint
from training.fits.papers import learner

LONGER = ("--epochs", 3, "--batch-size", 8)


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(table, scratch):
    """With the real ResNet-18, started as a script from another folder."""
    killed, unbroken = scratch / "killed", scratch / "unbroken"
    more = ("--epochs", 2)
    command = [sys.executable, SCRIPT, *arguments_of("squires-ordinal", table.name, killed, *more)]
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}  # Their number changes the order of sums.
    with subprocess.Popen(command, cwd=table.parent, env=os.environ | threads) as process:
        while process.poll() is None and not (killed / "checkpoint.safetensors").exists():
            time.sleep(0.01)
        process.kill()
    assert len(read_checkpoint(killed).progress.history) == 1
    (killed / ".0123.partial.safetensors").write_bytes(b"half a checkpoint")

    assert train("squires-ordinal", table, killed, *more, "--resume") == 0
    assert train("squires-ordinal", table, unbroken, *more) == 0

    assert same_weights(killed, unbroken)
    torch.testing.assert_close(read_checkpoint(killed).latest, read_checkpoint(unbroken).latest, rtol=0, atol=0)
    assert sorted(os.listdir(killed)) == sorted(os.listdir(unbroken))  # noqa: PTH208


def fill_the_disk_in_epoch_two(monkeypatch):
    calls = []

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) > 1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)


def diverge_in_epoch_two(monkeypatch):
    calls, losses = [], learner.losses
    monkeypatch.setattr(learner, "losses", lambda *given: calls.append(1) or losses(*given) / (len(calls) < 5))


@pytest.mark.parametrize(
    ("mishap", "message"),
    [(fill_the_disk_in_epoch_two, "No space left"), (diverge_in_epoch_two, "training loss in epoch 2 is not finite")],
)
def test_a_mishap_stops_with_its_cause_and_keeps_the_last_good_checkpoint(
    small, table, tmp_path, capsys, mishap, message
):
    out = tmp_path / "model"
    with pytest.MonkeyPatch.context() as patch:
        mishap(patch)
        assert train("matthews", table, out, *LONGER) == 1
    error = capsys.readouterr().err
    assert message in error
    assert "The checkpoint of epoch 1 is kept" in error
    assert {path.name for path in out.iterdir()} == {"checkpoint.safetensors", "metrics.csv", "curves.png"}

    assert train("matthews", table, out, *LONGER, "--resume") == 0
    assert train("matthews", table, tmp_path / "unbroken", *LONGER) == 0
    assert same_weights(out, tmp_path / "unbroken")
    logs = [[row["training_loss"] for row in read_rows(f / "metrics.csv")] for f in (out, tmp_path / "unbroken")]
    assert logs[0] == logs[1]


def test_weights_that_overflow_in_the_last_step_are_never_saved(small, table, tmp_path, capsys):
    assert train("squires-regression", table, tmp_path / "model", "--learning-rate", 1e30, "--batch-size", 32) == 1
    assert "validation loss in epoch 1 is not finite" in capsys.readouterr().err
    assert not list((tmp_path / "model").iterdir())


def test_a_finished_run_goes_on_for_more_epochs_from_a_reordered_table(small, rows, table, tmp_path):
    assert train("matthews", table, tmp_path / "extended", "--resume") == 0
    reordered = write_rows(tmp_path / "reordered.csv", rows[:48:2][::-1])
    assert train("matthews", reordered, tmp_path / "extended", "--epochs", 2, "--resume") == 0
    assert train("matthews", table, tmp_path / "unbroken", "--epochs", 2) == 0
    assert same_weights(tmp_path / "extended", tmp_path / "unbroken")


def test_neither_a_run_nor_a_model_is_overwritten_or_resumed_as_another(small, rows, table, tmp_path, capsys):
    out = tmp_path / "model"

    def refusal(table, *more):
        assert train("matthews", table, out, "--epochs", 2, *more) == 1
        assert (out / "weights.safetensors").read_bytes() == weights
        return capsys.readouterr().err

    assert train("matthews", table, out, "--epochs", 2) == 0
    weights = (out / "weights.safetensors").read_bytes()
    assert "already holds a run. Add --resume" in refusal(table)
    assert "size was [32, 32] and is now [64, 48]" in refusal(table, "--resume", "--size", "64x48")
    assert "it has run 2 epochs" in refusal(table, "--resume", "--epochs", 1)
    assert "images, labels or splits were not these" in refusal(write_rows(tmp_path / "b.csv", rows[:48]), "--resume")
    (out / "checkpoint.safetensors").write_bytes(b"damaged")
    assert "Cannot read the checkpoint" in refusal(table, "--resume")
    (out / "checkpoint.safetensors").unlink()
    assert "already holds bundle.json" in refusal(table, "--resume")


def test_a_checkpoint_of_format_1_opens(tmp_path):
    sample = Path(__file__).parent / "samples" / "checkpoint-1.safetensors"
    shutil.copy(sample, tmp_path / "checkpoint.safetensors")
    checkpoint = read_checkpoint(tmp_path)
    assert [epoch.epoch for epoch in checkpoint.progress.history] == [1]
    assert checkpoint.progress.settings["learning_rate"] == 1e-4
    assert checkpoint.latest.keys() == checkpoint.selected.keys() >= {"heads.birads.weight"}
    assert torch.equal(checkpoint.optimiser["0.exp_avg"], load_file(sample)["optimiser/0.exp_avg"])


@pytest.mark.parametrize("lost", ["latest/heads.birads.bias", "selected/heads.birads.bias", "optimiser/0.step", "data"])
def test_a_checkpoint_that_lacks_a_part_is_refused_in_a_sentence(small, tmp_path, capsys, lost):
    with safe_open(FIXTURES / "run" / "checkpoint.safetensors", "pt") as file:
        tensors = {name: file.get_tensor(name) for name in set(file.keys()) - {lost}}
        progress = file.metadata()["progress"].replace(f'"{lost}"', '"other"')
    (tmp_path / "run").mkdir()
    save_file(tensors, tmp_path / "run" / "checkpoint.safetensors", {"progress": progress})
    more = ("--learning-rate", 0.01, "--epochs", 2, "--resume")
    assert train("matthews", FIXTURES / "cohort" / "split.csv", tmp_path / "run", *more) == 1
    assert ("Cannot resume" if lost == "data" else "is damaged") in capsys.readouterr().err
