"""The worker on its own, without Slicer."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from MammoDensityLib.worker import jobs
from MammoDensityLib.worker.__main__ import serve
from MammoDensityLib.worker.protocol import Reply, Request, Settings, decode, encode

NOISY_AND_ENDLESS = """
import ctypes, os, subprocess, time
from MammoDensityLib.worker import __main__ as worker, jobs, protocol

def run(request, send):
    print("from Python", flush=True)
    os.write(1, b"from C\\n")
    subprocess.run("echo from a child; cat", shell=True)
    send(protocol.Reply("Working"))
    time.sleep(600)

jobs.run = run
worker.main()
"""


def replies_to(line):
    replies = []
    serve(line, replies.append)
    return replies


def test_stdout_holds_only_replies_and_closing_stdin_ends_a_job():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", NOISY_AND_ENDLESS], cwd=Path(__file__).parents[2], **pipes) as process:
        try:
            process.stdin.write(encode(Request("analyze")))
            process.stdin.flush()
            assert process.stdout.readline() == b"\n"
            assert decode(Reply, process.stdout.readline()) == Reply("Working")
            rest, log = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, rest) == (0, b"")
    assert log.decode().splitlines() == ["from Python", "from C", "from a child"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"not JSON", "is damaged"),
        (json.dumps({"format_version": 2, "job": "analyze"}).encode(), "has format version 2"),
        (encode(Request("dance")), "has no job 'dance'"),
        (encode(Request("analyze", Settings(level=2, device="cpu"))), "level"),
    ],
)
def test_a_bad_request_is_answered_with_its_cause(line, message):
    assert message in replies_to(line)[-1].error


@pytest.mark.parametrize(("error", "message"), [(MemoryError(), "ran out of memory"), (KeyError("x"), "KeyError: 'x'")])
def test_no_error_ends_the_worker(monkeypatch, error, message):
    def run(request, send):
        raise error

    monkeypatch.setattr(jobs, "run", run)
    assert message in replies_to(encode(Request("analyze")))[-1].error


@pytest.mark.parametrize(
    ("device", "gpu", "told"), [("auto", False, True), ("auto", True, False), ("cpu", False, False)]
)
def test_a_machine_with_no_gpu_is_told_how_to_get_one(monkeypatch, device, gpu, told):
    monkeypatch.setattr("MammoDensityLib.models.device.gpu_is_possible", lambda: gpu)
    monkeypatch.setitem(jobs._WITH_A_MODEL, "analyze", lambda request, analyzer, send: {})
    replies = replies_to(encode(Request("analyze", Settings(device=device))))
    assert any("how to use a GPU" in text for reply in replies for text in reply.notices) == told
