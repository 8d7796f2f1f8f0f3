"""The options that serve and retrieve share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..pacs.peers import Tls

TITLE = "MAMMODENSITY"


def add_network_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ae-title", default=TITLE, metavar="AET", help="our own (default: %(default)s)")
    add = parser.add_argument_group("TLS", "With any of these PEM files, every connection uses TLS.").add_argument
    add("--tls-cert", type=Path, metavar="F", help="our certificate")
    add("--tls-key", type=Path, metavar="F", help="its key, unless that is in the same file")
    add("--tls-ca", type=Path, metavar="F", help="the authority that signed our peers' certificates")


def tls_from(options: argparse.Namespace) -> "Tls | None":
    from ..pacs.peers import Tls

    files = options.tls_cert, options.tls_key, options.tls_ca
    return Tls(*files) if any(files) else None
