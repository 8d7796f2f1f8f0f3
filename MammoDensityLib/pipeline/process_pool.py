"""Calls in other processes, so that they run in parallel and a crash or a hang costs only the call.

These are plain subprocesses. ``multiprocessing`` would either fork a process whose runtime has threads, or import the
caller's script again, and its pools break as a whole when one member dies.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

from ..errors import MammoDensityError
from . import process_server

T = TypeVar("T")

LIMIT_SECONDS = 60.0
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {process_server.__name__} import serve; serve({{!r}})"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1")
# Otherwise glibc returns each image's arrays to the system, and faults them in again for the next image.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TOP_PAD_": str(64 << 20)}
_DECODER_IMPORTS = ("..pipeline.decode", "..io.read", "..io.dicom.pixels", "scipy.ndimage")
_BROKEN_PIPE = (EOFError, OSError, pickle.UnpicklingError)


class WorkerLostError(Exception):
    """The call ended its process. The text completes the sentence "It ..."."""


class _Process:
    def __init__(self, imports: tuple[str, ...] = ()) -> None:
        self.popen = subprocess.Popen(
            [sys.executable, "-c", _START.format(imports), *(str(Path(entry).absolute()) for entry in sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | _KEEP_MEMORY,
            cwd=Path(sys.executable).anchor,  # On Windows, a warm process would lock the user's folder.
            # No console window on Windows, and no Ctrl-C anywhere: that is for the parent to handle.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            start_new_session=True,
        )
        self._requests, self._replies = cast(BinaryIO, self.popen.stdin), cast(BinaryIO, self.popen.stdout)
        self._ready = False

    def wait_until_ready(self) -> None:
        self._ready = self._ready or bool(pickle.load(self._replies))

    def ask(self, function: Callable[[], object], seconds: float) -> Any:
        process_server.send(self._requests, (pickle.dumps(function), seconds))
        return pickle.load(self._replies)

    def stop(self) -> int:
        self.popen.kill()
        for pipe in (self._requests, self._replies):
            with suppress(OSError):
                pipe.close()
        return self.popen.wait()


@cache
def _idle(owner: int) -> deque[_Process]:
    """Warm processes. They hold no state, so every run shares them, but a fork of their owner must not."""
    return deque()


def start_decoder_early() -> None:
    """A decoder's imports take as long as the command's own, so they had better run beside them."""
    idle = _idle(os.getpid())
    with suppress(OSError):  # The run says so, if it needs a process.
        if not idle:
            idle.append(_Process(_DECODER_IMPORTS))


@atexit.register
def stop_idle_workers() -> None:
    idle = _idle(os.getpid())
    while idle:
        idle.pop().stop()


class Workers:
    """Lends a process to each thread that calls, and starts one when none is idle."""

    def __init__(self) -> None:
        self._busy: set[_Process] = set()
        self._lock = threading.Lock()
        self._closed = False

    def call(self, function: Callable[[], T], patience: float = 1) -> T:
        """Try twice, since the first process may have been ended from outside, through no fault of the call."""
        try:
            return self._attempt(function, patience * LIMIT_SECONDS)
        except WorkerLostError:
            return self._attempt(function, patience * LIMIT_SECONDS)

    def close(self) -> None:
        """End the calls in progress, and refuse more."""
        with self._lock:
            self._closed = True
            for process in self._busy:
                process.popen.kill()

    def _attempt(self, function: Callable[[], T], seconds: float) -> T:
        process = self._borrow()
        started = time.monotonic()
        try:
            outcome = process.ask(function, seconds)
        except _BROKEN_PIPE:
            status = process.stop()
            hung = time.monotonic() - started >= seconds
            how = f"did not finish in {seconds:g} seconds" if hung else f"crashed (exit status {status})"
            raise WorkerLostError(how) from None
        except BaseException:  # Ctrl-C: the reply is still to come, so no other call may have this process.
            process.stop()
            raise
        finally:
            with self._lock:
                self._busy.remove(process)
        _idle(os.getpid()).append(process)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _borrow(self) -> _Process:
        while not self._closed:
            process = _idle_or_new()
            with self._lock:
                if not self._closed and process.popen.poll() is None:
                    self._busy.add(process)
                    return process
            process.stop()
        raise WorkerLostError("was stopped")


def _idle_or_new() -> _Process:
    with suppress(IndexError, *_BROKEN_PIPE):
        (process := _idle(os.getpid()).pop()).wait_until_ready()
        return process
    try:
        (process := _Process()).wait_until_ready()
        return process
    except _BROKEN_PIPE as error:
        raise MammoDensityError(
            f"Cannot start a decoding process with {sys.executable} ({error}). "
            "On the command line, --workers 0 needs none."
        ) from error
