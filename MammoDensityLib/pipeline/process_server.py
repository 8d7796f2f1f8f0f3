"""A worker process. Calls arrive pickled on its standard input, and their outcomes leave on its standard output."""

import faulthandler
import os
import pickle
import threading
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import BinaryIO

_IDLE_SECONDS = 300


def serve(imports: tuple[str, ...]) -> None:
    """Answer calls until the parent goes, or has had no work for some minutes."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Decoders print, and must reach neither the replies nor the user's progress bar.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    calls: SimpleQueue[tuple[bytes, float]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls), daemon=True).start()
    for name in imports:
        import_module(name, __package__)
    send(replies, "ready")
    while True:
        try:
            call, limit_seconds = calls.get(timeout=_IDLE_SECONDS)
        except Empty:
            os._exit(0)
        # This watchdog is a C thread, so it ends even a call that never releases the interpreter's lock.
        faulthandler.dump_traceback_later(limit_seconds, exit=True, file=nowhere)
        try:
            outcome = pickle.loads(call)()
        except Exception as error:
            outcome = error
        faulthandler.cancel_dump_traceback_later()
        send(replies, outcome)


def send(stream: BinaryIO, message: object) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def _listen(requests: BinaryIO, calls: SimpleQueue[tuple[bytes, float]]) -> None:
    """The pipe closes however the parent ends, and the worker then ends too, even in the middle of a call."""
    try:
        while True:
            calls.put(pickle.load(requests))
    finally:
        os._exit(0)
