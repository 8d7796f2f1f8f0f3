"""The other DICOM nodes, as the command line names them, and how to reach them."""

import re
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext

from ..errors import MammoDensityError

_CONNECT_SECONDS = 10
_ADDRESS = re.compile(r"(?P<title>.+)@(\[(?P<bracketed>[^\]]+)\]|(?P<host>[^\s:@\[\]]+))(:(?P<port>\d{1,5}))?")

_config.LOG_HANDLER_LEVEL = "none"  # Its own log repeats what it is sent, names too.
_config.LOG_RESPONSE_IDENTIFIERS = _config.LOG_REQUEST_IDENTIFIERS = False


class UnreachableError(MammoDensityError):
    """A peer is down, or refuses to talk to us."""


@dataclass(frozen=True)
class Peer:
    """One that only calls us has no ``port``."""

    title: str
    host: str
    port: int = 0

    def __str__(self) -> str:
        return f"{self.title}@{f'[{self.host}]' if ':' in self.host else self.host}" + f":{self.port}" * bool(self.port)

    def addresses(self) -> set[str]:
        try:
            return {str(address[0]) for *_, address in socket.getaddrinfo(self.host, None)}
        except (OSError, UnicodeError) as error:
            raise UnreachableError(f"The host of {self} is not known ({error}).") from error


@dataclass(frozen=True)
class Tls:
    """Our ``certificate`` and its ``key``, and the ``authority`` that signed those of our peers."""

    certificate: Path | None
    key: Path | None
    authority: Path | None

    def context(self, *, server: bool) -> ssl.SSLContext:
        """With an ``authority``, a caller needs a certificate too."""
        if (server or self.key) and not self.certificate:
            raise MammoDensityError("TLS needs our own certificate: give --tls-cert F.")
        purpose = ssl.Purpose.CLIENT_AUTH if server else ssl.Purpose.SERVER_AUTH
        try:
            context = ssl.create_default_context(purpose, cafile=self.authority)
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key, password=b"")
        except OSError as error:
            files = ", ".join(str(path) for path in vars(self).values() if path)
            raise MammoDensityError(
                f"Cannot use {files} for TLS, which needs PEM files without a password: {error}"
            ) from error
        if server and self.authority:
            context.verify_mode = ssl.CERT_REQUIRED
        return context


def checked_title(title: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title) or not title.strip():
        raise MammoDensityError(f"An AE title has 1 to 16 ASCII characters, and no backslash; found {title!r}.")
    return title.strip()


def parse_peer(text: str, option: str, *, port: bool) -> Peer:
    match = _ADDRESS.fullmatch(text)
    if not match or port != bool(match["port"]) or (port and not 0 < int(match["port"]) < 2**16):
        form = "AET@HOST:PORT, such as PACS@10.0.0.5:104" if port else "AET@HOST, such as PACS@10.0.0.5"
        raise MammoDensityError(f"{option} is {form}; found {text!r}.")
    return Peer(checked_title(match["title"]), match["bracketed"] or match["host"], int(match["port"] or 0))


@dataclass(frozen=True)
class Caller:
    """We, when we call a peer. ``patience`` is the seconds that it has for an answer."""

    title: str
    tls: ssl.SSLContext | None = None
    patience: float = 60

    @contextmanager
    def associate(self, peer: Peer, contexts: Sequence[PresentationContext]) -> Iterator[Association]:
        entity = AE(self.title)
        entity.connection_timeout = _CONNECT_SECONDS
        entity.dimse_timeout = entity.network_timeout = self.patience
        peer.addresses()
        association = entity.associate(
            peer.host,
            peer.port,
            [*contexts],
            ae_title=peer.title,
            tls_args=(self.tls, peer.host) if self.tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, without_delay)],
        )
        if association.is_rejected:
            raise UnreachableError(f"{peer} rejects us. It must know the AE title {self.title}, and this machine.")
        if not association.is_established:
            why = "offers none of the services that we need" if association.rejected_contexts else "does not answer"
            raise UnreachableError(f"{peer} {why}{', or TLS failed' * bool(self.tls)}.")
        try:
            yield association
        except BaseException:
            association.abort()
            raise
        association.release()


def without_delay(event: Any) -> None:
    """Otherwise each short message waits 40 ms for an acknowledgement."""
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
