import os
import pickle
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.pipeline import process_pool
from MammoDensityLib.pipeline.process_pool import WorkerLostError, Workers, stop_idle_workers
from Testing.pipeline.support import has_ended, wait_until


def test_a_later_run_gets_the_warm_process_of_an_earlier_one():
    assert Workers().call(os.getpid) == Workers().call(os.getpid) != os.getpid()


def test_a_decoder_that_was_started_early_has_its_imports_done_and_is_the_one_used():
    stop_idle_workers()
    process_pool.start_decoder_early()
    assert Workers().call(partial(eval, "'scipy.ndimage' in __import__('sys').modules"))


def test_an_error_comes_back_and_costs_no_process():
    before = Workers().call(os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        Workers().call(partial(int, "dense"))
    assert Workers().call(os.getpid) == before


def test_what_a_decoder_prints_reaches_neither_the_reply_nor_the_user(capfd):
    stop_idle_workers()
    assert [Workers().call(partial(os.write, stream, b"noise")) for stream in (1, 2)] == [5, 5]
    assert capfd.readouterr() == ("", "")


def test_a_crash_costs_only_its_call():
    with pytest.raises(WorkerLostError, match=r"crashed \(exit status 7\)"):
        Workers().call(partial(os._exit, 7))
    assert Workers().call(partial(pow, 2, 5)) == 32


def test_a_hang_is_ended_though_it_holds_the_interpreters_lock(monkeypatch):
    monkeypatch.setattr(process_pool, "LIMIT_SECONDS", 0.3)
    with pytest.raises(WorkerLostError, match=r"did not finish in 0\.3 seconds"):
        Workers().call(partial(re.match, "(a+)+b", "a" * 99))


def test_a_call_whose_process_is_killed_from_outside_is_made_again(tmp_path):
    first = tmp_path / "first"
    once = f"import os\nif not os.path.exists({str(first)!r}): os.mkdir({str(first)!r}); os._exit(9)"
    assert Workers().call(partial(exec, once, {})) is None
    assert first.exists()


def test_a_process_that_died_while_idle_is_replaced():
    pid = Workers().call(os.getpid)
    psutil.Process(pid).kill()
    assert Workers().call(os.getpid) != pid


def sleep_after_touching(path):
    return partial(exec, f"import os, time; os.mkdir({str(path)!r}); time.sleep(600)", {})


def test_closing_ends_a_call_in_progress(tmp_path):
    pool = Workers()
    with ThreadPoolExecutor() as threads:
        call = threads.submit(pool.call, sleep_after_touching(tmp_path / "started"))
        wait_until((tmp_path / "started").exists)
        pool.close()
        assert isinstance(call.exception(timeout=30), WorkerLostError)


def test_a_busy_worker_does_not_outlive_a_killed_parent(tmp_path):
    script = (
        f"import pickle as p, sys, {process_pool.__name__} as w; w.Workers().call(p.loads(bytes.fromhex(sys.argv[1])))"
    )
    call = pickle.dumps(sleep_after_touching(tmp_path / "started"))
    with subprocess.Popen([sys.executable, "-c", script, call.hex()]) as parent:
        wait_until((tmp_path / "started").exists)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert children
    wait_until(lambda: all(has_ended(child.pid) for child in children), seconds=20)


def test_a_fork_does_not_share_its_parents_processes(monkeypatch):
    parents = Workers().call(os.getpid)
    with monkeypatch.context() as forked:
        forked.setattr(os, "getpid", lambda: -1)
        assert Workers().call(partial(eval, "__import__('os').getpid()")) != parents
        stop_idle_workers()


def test_an_interpreter_that_cannot_start_is_explained(monkeypatch, tmp_path):
    stop_idle_workers()
    monkeypatch.setattr(sys, "executable", str(Path(tmp_path, "python")))
    with pytest.raises(MammoDensityError, match=r"Cannot start a decoding process .* --workers 0"):
        Workers().call(time.time)
