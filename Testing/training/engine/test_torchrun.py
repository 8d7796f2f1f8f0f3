import json
import os
import socket
import subprocess
import sys

import pytest
from safetensors.torch import load_file

from Testing.training.support import SCRIPT, arguments_of, read_rows, train, write_rows
from training.engine.checkpoint import read_checkpoint

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


def torchrun(*program):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, *launcher, *program]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=SCRIPT.parents[1], env=environment, **pipes) as process:
        try:
            return process.communicate(timeout=300)[0]
        finally:
            process.terminate()  # Unlike a kill, this lets torchrun end its children.


def assert_same_training(together, alone):
    """The moments matter: Adam's steps would hide a gradient that is wrong by a constant factor."""
    for part in ("optimiser", "latest"):
        found, expected = (getattr(read_checkpoint(folder), part) for folder in (together, alone))
        assert found.keys() == expected.keys()
        for name, tensor in expected.items():
            assert (found[name] - tensor).float().norm() <= 1e-3 * tensor.float().norm(), name
    for column in ("training_loss", "validation_loss"):
        found, expected = ([float(row[column]) for row in read_rows(f / "metrics.csv")] for f in (together, alone))
        assert found == pytest.approx(expected, rel=1e-3)
    assert load_file(together / "weights.safetensors").keys() == load_file(alone / "weights.safetensors").keys()


def test_two_processes_train_what_one_does_with_the_same_batch(small, rows, tmp_path):
    """Batch norm, then group norm with accumulation and a resume, then an error. Batches of 7 split unevenly."""
    table = write_rows(tmp_path / "table.csv", [*rows[:44:2], rows[44] | {"split": "validation"}][1:])
    more = ("--batch-size", 7, "--epochs", 2)
    runs = [
        arguments_of("squires-classification", table, tmp_path / "batch-norm", *more),
        arguments_of("matthews", table, tmp_path / "group-norm", *more, "--micro-batch", 2, "--epochs", 1),
        arguments_of("matthews", table, tmp_path / "group-norm", *more, "--micro-batch", 2, "--resume"),
        arguments_of("matthews", table, tmp_path / "group-norm"),
    ]
    output = torchrun("-m", "Testing.training.small_runs", json.dumps(runs))

    assert output.count("exit codes [0, 0, 0, 1]") == 2, output
    assert output.count("Epoch 2/2") == 2
    assert output.count("already holds a run") == 2
    for recipe, name in (("squires-classification", "batch-norm"), ("matthews", "group-norm")):
        assert train(recipe, table, tmp_path / f"{name}-alone", *more) == 0
        assert_same_training(tmp_path / name, tmp_path / f"{name}-alone")
