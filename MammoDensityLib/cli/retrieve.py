"""Have a PACS move the mammograms of some dates or accession numbers to the node."""

import argparse
from pathlib import Path

from ..errors import MammoDensityError
from ..extras import require
from ..progress import TERMINAL
from .network_options import TITLE, add_network_options, tls_from

_PATIENCE_SECONDS = 900  # An archive may fetch a study from tape.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--from", dest="source", required=True, metavar="AET@HOST:PORT", help="the PACS")
    parser.add_argument(
        "--to", default=TITLE, metavar="AET", help="the node, as the PACS knows it (default: %(default)s)"
    )
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--dates", metavar="FROM-TO", help="such as 20240101-20240331")
    which.add_argument("--accessions", type=Path, metavar="TABLE", help="a table with a column of accession numbers")
    parser.add_argument(
        "--journal",
        type=Path,
        default=Path("mammodensity-retrieve.journal"),
        metavar="F",
        help="what has been moved, so that the same command goes on (default: %(default)s)",
    )
    add_network_options(parser)


def run(options: argparse.Namespace) -> int:
    require("pynetdicom", "Retrieving")
    from ..io.tables.labels import listed
    from ..pacs.peers import Caller, checked_title, parse_peer
    from ..pacs.retrieve import Retrieval, parse_dates, read_accessions
    from ..reports.names import printable

    source, to, tls = parse_peer(options.source, "--from", port=True), checked_title(options.to), tls_from(options)
    dates, accessions = (
        (None, read_accessions(options.accessions)) if options.accessions else (parse_dates(options.dates), [])
    )
    caller = Caller(checked_title(options.ae_title), tls.context(server=False) if tls else None, _PATIENCE_SECONDS)
    outcome = Retrieval(caller, source, to, options.journal, TERMINAL).run(dates, accessions)
    print(f"Moved {outcome.moved:,} studies to {to}.")
    if outcome.moved_before:
        print(f"{outcome.moved_before:,} more were moved before. To move them again, delete {options.journal}.")
    if outcome.absent:
        print(f"{source} has no mammogram under {len(outcome.absent):,} accession numbers:")
        print(listed([*map(printable, outcome.absent)]))
    if outcome.failed:
        raise MammoDensityError(
            f"{source} could not move {len(outcome.failed):,} studies:\n{listed([*map(printable, outcome.failed)])}\n"
            f"Check that {to} is running, has room and allows the PACS. The same command then goes on."
        )
    if not outcome.moved + outcome.moved_before:
        raise MammoDensityError(f"{source} has no such mammograms.")
    return 0
