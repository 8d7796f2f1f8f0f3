"""3D Slicer's child process, ``python -m MammoDensityLib.worker``. It lives exactly as long as its stdin is open."""

import faulthandler
import os
import queue
import sys
import threading
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

from ..errors import DownloadError, MammoDensityError
from . import USERS_CERTIFICATES

if TYPE_CHECKING:
    from .protocol import Reply


def main() -> None:
    _trust_as_the_user_does()
    requests, replies = _claim_pipes()
    faulthandler.enable()  # A crash in a library then leaves its place in the log, which the panel shows.
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, lines), daemon=True).start()

    from .protocol import encode

    def send(reply: "Reply") -> None:
        replies.write(b"\n" + encode(reply))  # The launcher shares the pipe, and may have left a line open.
        replies.flush()

    while True:
        serve(lines.get(), send)


def serve(line: bytes, send: Callable[["Reply"], None]) -> None:
    """Answer one request. No error ends the worker."""
    from .jobs import run
    from .protocol import Reply, Request, decode

    try:
        send(Reply(answer=run(decode(Request, line), send)))
    except DownloadError as error:
        send(Reply(error=f"{error}\nThe Settings tab can take the file from your browser instead."))
    except MammoDensityError as error:
        send(Reply(error=str(error)))
    except MemoryError:
        send(Reply(error="The analysis ran out of memory. Close other programs or studies, and click again."))
    except Exception as error:
        traceback.print_exc()
        send(Reply(error=f"{type(error).__name__}: {error}\nSlicer's log has the details."))


def _trust_as_the_user_does() -> None:
    """Slicer's launcher names its own certificates, which lack that of a proxy that inspects TLS.

    The panel passes what the user had before, if anything. Without the variable, the system's certificates count.
    """
    if users := os.environ.get(USERS_CERTIFICATES):
        os.environ["SSL_CERT_FILE"] = users
    elif users is not None:
        os.environ.pop("SSL_CERT_FILE", None)


def _claim_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes to private descriptors, so that whatever Python or C code prints goes to stderr.

    Hiding stdin matters too: on Windows, a library that looks at it while loading waits for the pending read.
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def _listen(requests: BinaryIO, lines: "queue.SimpleQueue[bytes]") -> None:
    try:
        for line in requests:
            lines.put(line)
    finally:
        os._exit(0)  # Also in the middle of a job: this is how Slicer cancels one, and how its own end shows.


if __name__ == "__main__":
    main()
