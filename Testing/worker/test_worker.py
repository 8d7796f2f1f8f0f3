"""The worker on its own, without Slicer."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from MammoDensityLib import MammoDensityError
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


def caused_by(error, cause):
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("best", "on_gpu", "devices", "notice"),
    [
        ("cpu", None, ["cpu"], "Ran on the CPU: PyTorch finds no CUDA GPU."),
        ("cuda", None, ["cuda"], None),
        ("cuda", RuntimeError("no kernel image\nmore"), ["cuda", "cpu"], "the GPU failed: no kernel image"),
        ("cuda", caused_by(MammoDensityError(), RuntimeError("out of memory")), ["cuda", "cpu"], "out of memory"),
        ("cuda", MammoDensityError("a bad table"), ["cuda"], None),
    ],
)
def test_a_gpu_that_fails_gives_way_to_the_cpu_with_a_notice(monkeypatch, best, on_gpu, devices, notice):
    tried = []

    def job(request, device, send):
        tried.append(device)
        if device == "cuda" and on_gpu:
            raise on_gpu
        return {}

    choice = SimpleNamespace(choose_device=lambda name: SimpleNamespace(type=best))
    monkeypatch.setitem(sys.modules, "MammoDensityLib.models.device", choice)
    monkeypatch.setattr(jobs, "Analyzer", lambda models, profile, device, **options: device)
    monkeypatch.setitem(jobs._WITH_A_MODEL, "analyze", job)
    notices = [text for reply in replies_to(encode(Request("analyze"))) for text in reply.notices]
    assert tried == devices
    assert [text.endswith(notice) for text in notices] == ([True] if notice else [])
