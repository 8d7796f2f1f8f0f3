"""The storage service: who may call, what it takes, and what it answers."""

import hashlib
import ipaddress
import logging
import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from typing import Any
from weakref import WeakKeyDictionary

from pydicom import uid
from pydicom.filereader import read_partial
from pynetdicom import AE, AllStoragePresentationContexts, evt
from pynetdicom.dsutils import encode_file_meta

from ..errors import MammoDensityError
from ..io.dicom.frames import READABLE
from ..io.dicom.rules import why_no_mammogram
from ..io.dicom.tags import text
from ..io.failures import quietly
from ..reports.names import printable
from .inbox import Inbox
from .peers import Peer, without_delay

MOST_ASSOCIATIONS = 16
MOST_BYTES = 2**32  # A tomosynthesis volume has up to 3 GB.
_VERIFICATION = "1.2.840.10008.1.1"
_IDLE_SECONDS = 120
_SUCCESS, _OUT_OF_RESOURCES, _CANNOT_UNDERSTAND = 0, 0xA700, 0xC000
_PIXELS_START = 0x7FE00000
_LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000, uid.HTJ2K)

_log = logging.getLogger(__package__)


class Listener:
    """With no ``allowed`` callers, it takes any that can reach it, and so listens only on loopback."""

    def __init__(self, title: str, bind: str, allowed: Sequence[Peer]) -> None:
        own = Peer(title, bind or "0.0.0.0").addresses()
        if not allowed and not all(ipaddress.ip_address(address).is_loopback for address in own):
            raise MammoDensityError(
                f"Other machines can reach {bind}, so say which may send: add --allow AET@HOST for each."
            )
        self._bind = min(own, key=lambda address: ":" in address)
        self._allowed = {(peer.title, address) for peer in allowed for address in peer.addresses()}
        self._bytes: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        self._entity = entity = AE(title)
        entity.maximum_associations, entity.maximum_pdu_size = MOST_ASSOCIATIONS, 1 << 20
        entity.network_timeout = _IDLE_SECONDS
        # Of what a sender offers, what its file is likely to be in, and never a lossy form of a lossless one.
        syntaxes = sorted(
            READABLE, key=lambda each: (each in _LOSSY, not each.is_compressed, each != uid.ExplicitVRLittleEndian)
        )
        # Every class, since a PACS gives up on a study when one of its objects is refused.
        for each in (_VERIFICATION, *(context.abstract_syntax for context in AllStoragePresentationContexts)):
            entity.add_supported_context(str(each), syntaxes)

    def start(self, port: int, inbox: Inbox, tls: ssl.SSLContext | None) -> int:
        """Returns the port, which the system chooses for 0."""
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, self._open),
            (evt.EVT_REQUESTED, self._admit),
            (evt.EVT_DATA_RECV, self._count),
            (evt.EVT_C_STORE, self._store, [inbox]),
        ]
        context: Any = tls and _Unhurried(tls)
        try:
            server = self._entity.start_server(
                (self._bind, port), block=False, ssl_context=context, evt_handlers=handlers
            )
        except (OSError, OverflowError) as error:
            raise MammoDensityError(f"Cannot listen on {self._bind}, port {port}: {error}") from error
        assert server and server.socket
        server.socket.listen(4 * MOST_ASSOCIATIONS)
        self._server = server
        return server.server_address[1]

    def stop(self) -> None:
        """A sender that is cut off has no acknowledgement of its image in hand, and sends that again."""
        self._server.shutdown()
        for association in self._entity.active_associations:
            _hang_up(association)

    def _open(self, event: Any) -> None:
        without_delay(event)
        event.assoc.dul.socket.socket.settimeout(_IDLE_SECONDS)  # Or a sender that stalls keeps its place for ever.

    def _admit(self, event: Any) -> None:
        caller = event.assoc.requestor
        title, address = caller.primitive.calling_ae_title.strip(), caller.address.removeprefix("::ffff:")
        if self._allowed and (title, address) not in self._allowed:
            event.assoc.acse.send_reject(1, 1, 3)  # For good, by the service's user: the calling AE title is unknown.
            event.assoc.kill()
            _log.warning("Rejected %s@%s, which is no --allow.", printable(title), address)

    def _count(self, event: Any) -> None:
        self._bytes[event.assoc] = self._bytes.get(event.assoc, 0) + len(event.data)
        if self._bytes[event.assoc] > MOST_BYTES:
            _log.warning(
                "Broke off an object of more than %d GB from %s.", MOST_BYTES >> 30, event.assoc.requestor.address
            )
            _hang_up(event.assoc)

    def _store(self, event: Any, inbox: Inbox) -> int:
        self._bytes[event.assoc] = 0
        meta, content = bytes(128) + b"DICM" + encode_file_meta(event.file_meta), event.request.DataSet.getbuffer()
        try:
            with quietly():
                header = read_partial(BytesIO(meta + content), lambda tag, vr, length: tag >= _PIXELS_START)
        except Exception:  # A damaged header can make pydicom raise almost anything.
            return self._refuse(event, _CANNOT_UNDERSTAND, "its header is damaged")
        if why_no_mammogram(header) or "Image" not in event.request.AffectedSOPClassUID.name:
            return _SUCCESS  # Our own outputs are among these.
        study, instance = (ascii(text(header, keyword))[1:-1] for keyword in ("StudyInstanceUID", "SOPInstanceUID"))
        if not (study and instance):
            return self._refuse(event, _CANNOT_UNDERSTAND, "it lacks a study or instance UID")
        try:
            inbox.add(study, instance, hashlib.sha256(content).hexdigest(), meta, content)
        except (OSError, MammoDensityError) as error:
            return self._refuse(event, _OUT_OF_RESOURCES, str(error))
        return _SUCCESS

    def _refuse(self, event: Any, status: int, why: str) -> int:
        _log.warning("Refused an image from %s: %s.", printable(event.assoc.requestor.ae_title), why.rstrip("."))
        return status


class _Unhurried:
    """Leaves the TLS handshake to the caller's own thread. In the one that accepts, a stalled caller would stop all."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self._context = context

    def wrap_socket(self, plain: socket.socket, server_side: bool) -> ssl.SSLSocket:
        return self._context.wrap_socket(plain, server_side, do_handshake_on_connect=False)


def _hang_up(association: Any) -> None:
    with suppress(AttributeError, OSError):
        association.dul.socket.socket.shutdown(socket.SHUT_RDWR)
