import os
import socket
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from distributed import Client, Future, KilledWorker, LocalCluster

from MammoDensityLib import analyze
from MammoDensityLib.cli import main
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.pipeline import dask_cluster as cluster
from MammoDensityLib.pipeline.pipeline import Pipeline
from Testing.pipeline.support import FaultyDecoder, write_pictures


def loopback_cluster(**options):
    return LocalCluster(host="127.0.0.1", protocol="tcp", dashboard_address=None, threads_per_worker=1, **options)


@pytest.fixture
def address():
    """A cluster in this process, which is quick to start."""
    with loopback_cluster(n_workers=1, processes=False) as started:
        yield started.scheduler_address


def test_killing_a_worker_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [path.name for path in write_pictures(tmp_path, 12)]
    with loopback_cluster(n_workers=2) as started, Client(started, set_as_default=False) as client:
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker(done, total):
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            if busy and not killed:
                killed.append(pids[busy[0]])
                psutil.Process(killed[0]).kill()

        pipeline = Pipeline(scheduler=started.scheduler_address)
        result = pipeline.run(pipeline.scan(paths), kill_a_busy_worker)
    assert killed
    assert "models" not in vars(pipeline)
    assert result == analyze(paths)


def test_the_command_gives_the_local_table_and_a_crash_costs_one_row(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pictures(Path("in"), 3)[1].rename("in/crash.png")
    monkeypatch.setattr("MammoDensityLib.pipeline.pipeline.Decoder", FaultyDecoder)
    assert main(["analyze", "in", "--csv-images", "dask.csv", "--scheduler", address]) == 0
    assert main(["analyze", "in", "--csv-images", "local.csv"]) == 0
    assert Path("dask.csv").read_bytes() == Path("local.csv").read_bytes()
    assert Path("dask.csv").read_bytes().count(b"the decoder crashed") == 1


def test_a_worker_with_another_model_or_release_is_refused(address, tmp_path):
    pipeline = Pipeline(scheduler=address)
    inventory = pipeline.scan(write_pictures(tmp_path, 1))
    pipeline._choice = replace(pipeline._choice, hashes=frozenset({"another"}))
    with pytest.raises(MammoDensityError, match="is not the one that this run started with"):
        pipeline.run(inventory)
    with pytest.raises(MammoDensityError, match="another version of MammoDensity"):
        cluster._analyse(inventory.exams[0], None, None, "another")


def test_a_failure_on_the_cluster_is_explained(address, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "_analyse", divmod)
    assert main(["analyze", *map(str, write_pictures(tmp_path, 1)), "--scheduler", address]) == 1
    assert f"The Dask cluster at {address} failed (TypeError" in capsys.readouterr().err


def test_an_exam_that_takes_down_every_worker_is_skipped(address, tmp_path, monkeypatch):
    def give_up(future):
        raise KilledWorker(future.key, None, 3)

    monkeypatch.setattr(Future, "result", give_up)
    monkeypatch.setattr(cluster, "_analyse", max)
    pipeline = Pipeline(scheduler=address)
    [skipped] = pipeline.run(pipeline.scan(write_pictures(tmp_path, 1))).skipped
    assert "every Dask worker that tried its exam died" in skipped.reason


def test_a_scheduler_that_does_not_answer_is_explained(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with closing(socket.socket()) as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(MammoDensityError, match="Cannot reach the Dask scheduler at tcp://127"):
            Pipeline(scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}").check_resources()


def test_the_missing_extra_is_named(address, monkeypatch):
    with monkeypatch.context() as without, pytest.raises(MammoDensityError, match=r"pip install \".\[dask\]"):
        without.setitem(sys.modules, "distributed", None)
        Pipeline(scheduler=address).check_resources()
