"""Be a DICOM node: receive mammograms, analyse each study, and send the results to a PACS."""

import argparse
import logging
import signal
import threading
import warnings
from contextlib import ExitStack
from pathlib import Path

from ..categories import RESEARCH_ONLY
from ..errors import MammoDensityError
from ..extras import require
from .network_options import add_network_options, tls_from
from .options import add_model_options, add_profile_option, analyzer_from

_OUTPUTS = ("sr", "capture", "seg")
_LAST_SECONDS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--store", type=Path, required=True, metavar="DIR", help="a private folder for the results and the queues")
    add("--port", type=int, default=11112, help="(default: %(default)s)")
    add("--bind", default="127.0.0.1", metavar="ADDRESS", help="any other than %(default)s needs --allow")
    add("--allow", action="append", default=[], metavar="AET@HOST", help="who may send; repeatable")
    add("--send", action="append", default=[], metavar="AET@HOST:PORT", help="who gets the results; repeatable")
    add("--outputs", nargs="+", choices=_OUTPUTS, default=_OUTPUTS, help="what is sent (default: all three)")
    add(
        "--wait", type=float, default=60, metavar="SECONDS", help="the quiet after which a study is whole (default: 60)"
    )
    add_network_options(parser)
    add_profile_option(parser)
    add_model_options(parser)


def run(options: argparse.Namespace) -> int:
    require("pynetdicom", "The DICOM node")
    from ..pacs.inbox import Inbox
    from ..pacs.listener import Listener
    from ..pacs.node import Node, claimed_store
    from ..pacs.outbox import Outbox
    from ..pacs.peers import Caller, checked_title, parse_peer

    if not 0 <= options.wait <= 7 * 86400:
        raise MammoDensityError(f"--wait is from 0 seconds to a week; found {options.wait:g}.")
    title, tls = checked_title(options.ae_title), tls_from(options)
    peers = [*dict.fromkeys(parse_peer(text, "--send", port=True) for text in options.send)]
    listener = Listener(title, options.bind, [parse_peer(text, "--allow", port=False) for text in options.allow])
    as_server, as_client = (tls.context(server=server) if tls else None for server in (True, False))
    analyzer, stopped, log = analyzer_from(options, progress=False), threading.Event(), _log()
    with claimed_store(options.store) as store, ExitStack() as stack:
        device = analyzer.device  # Loads the model, so that a failed download stops the start and not a study.
        inbox, outbox = Inbox(store, options.wait), Outbox(store, peers, Caller(title, as_client))
        node = Node(analyzer, store, inbox, outbox, options.outputs)
        for number in (signal.SIGINT, signal.SIGTERM):
            # Through a thread, since this one may hold the event's lock when the signal comes.
            before = signal.signal(number, lambda *_: threading.Thread(target=stopped.set).start())
            stack.callback(signal.signal, number, before)
        port = listener.start(options.port, inbox, as_server)
        stack.callback(outbox.stop, _LAST_SECONDS)
        stack.callback(listener.stop)
        outbox.start()
        sending = f"Results go to {', '.join(map(str, peers))}" if peers else "Nothing is sent"
        log.info("%s is listening on %s, port %d, and runs on the %s.", title, options.bind, port, device)
        log.info("%s. %d studies are waiting. %s", sending, len(inbox), RESEARCH_ONLY)
        node.run(stopped)
    log.info("Stopped. The same command finishes what is left.")
    return 0


def _log() -> logging.Logger:
    """Ours alone: what the libraries log or warn of may quote a header."""
    warnings.simplefilter("ignore")
    logging.lastResort = logging.NullHandler()
    handler, log = logging.StreamHandler(), logging.getLogger("MammoDensityLib.pacs")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    return log
