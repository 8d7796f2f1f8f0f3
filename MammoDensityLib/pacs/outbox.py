"""The objects that wait to be sent, and a thread for each destination, so that none holds up another."""

import logging
import threading
import time
from collections.abc import Sequence

from pydicom import dcmread, uid
from pynetdicom import build_context
from pynetdicom.association import Association
from pynetdicom.status import code_to_category

from ..cohort.store import Store
from ..errors import MammoDensityError
from .peers import Caller, Peer, UnreachableError
from .spool import Spool

_log = logging.getLogger(__package__)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS outbox (
    id INTEGER PRIMARY KEY, peer TEXT NOT NULL, file TEXT NOT NULL,
    refusals INTEGER NOT NULL DEFAULT 0, not_before REAL NOT NULL DEFAULT 0);
CREATE INDEX IF NOT EXISTS outbox_of_file ON outbox (file);
"""
_CLASSES = (uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage, uid.SegmentationStorage)
_LONGEST_WHEN_DOWN, _LONGEST_WHEN_REFUSED = 60, 3600
_MOST_REFUSALS = 24 * 30  # A month.
_AT_ONCE = 60


class Outbox:
    def __init__(self, store: Store, peers: Sequence[Peer], caller: Caller) -> None:
        store.add_tables(_SCHEMA)
        self._store, self._caller, self.peers = store, caller, peers
        self._spool = Spool(store.folder / "outbox", (name for (name,) in store.rows("SELECT file FROM outbox")))
        self._news = {peer: threading.Event() for peer in peers}
        self._stopped = threading.Event()
        self._threads = [threading.Thread(target=self._keep_sending, args=[peer], daemon=True) for peer in peers]
        self._follow_new_addresses()

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self, seconds: float) -> None:
        """What is not sent by then stays in the store."""
        self._stopped.set()
        self.wake()
        end = time.monotonic() + seconds
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(max(end - time.monotonic(), 0))

    def write(self, content: bytes) -> str:
        return self._spool.write(content)

    def discard(self, names: Sequence[str]) -> None:
        self._spool.delete(names)

    def add(self, names: Sequence[str]) -> None:
        """Within the transaction that records the study."""
        for peer in self.peers:
            for name in names:
                self._store.rows("INSERT INTO outbox (peer, file) VALUES (?, ?)", str(peer), name)

    def wake(self) -> None:
        for event in self._news.values():
            event.set()

    def _follow_new_addresses(self) -> None:
        """A destination that has moved keeps its AE title, and gets what was waiting for it."""
        with self._store.transaction() as database:
            database.execute("UPDATE outbox SET not_before = 0")
            for old, count in database.execute("SELECT peer, count(*) FROM outbox GROUP BY peer").fetchall():
                same = [str(peer) for peer in self.peers if peer.title == old.rpartition("@")[0]]
                if old not in same and len(same) == 1:
                    database.execute("UPDATE outbox SET peer = ? WHERE peer = ?", (same[0], old))
                elif old not in same:
                    _log.warning("%d objects wait for %s, which is no longer a --send.", count, old)

    def _keep_sending(self, peer: Peer) -> None:
        failures = 0
        while not self._stopped.is_set():
            self._news[peer].clear()
            try:
                busy = self._send_some(peer)
            except Exception as error:  # A sender that ended would strand its queue.
                pause, failures = min(2 << min(failures, 10), _LONGEST_WHEN_DOWN), failures + 1
                if failures & (failures - 1) == 0:
                    cause = error if isinstance(error, MammoDensityError) else f"{peer}: {type(error).__name__}."
                    _log.warning("Cannot send. %s The next try is in %d s.", cause, pause)
                self._stopped.wait(pause)
                continue
            if failures:
                _log.info("%s takes our results again.", peer)
            failures = 0
            if not busy:
                self._news[peer].wait(1)

    def _send_some(self, peer: Peer) -> bool:
        query = "SELECT id, file, refusals FROM outbox WHERE peer = ? AND not_before <= ? ORDER BY id LIMIT ?"
        if not (rows := self._store.rows(query, str(peer), time.time(), _AT_ONCE)):
            return False
        contexts = [build_context(each, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]) for each in _CLASSES]
        with self._caller.associate(peer, contexts) as association:
            for number, name, refusals in rows:
                if self._stopped.is_set() or not association.is_established:
                    break
                self._settle(peer, number, name, refusals, self._refusal(association, name))
            if not association.is_established:
                raise UnreachableError(f"{peer} broke off.")
        return True

    def _refusal(self, association: Association, name: str) -> str | None:
        try:
            document = dcmread(self._spool.folder / name)
        except Exception:  # A damaged file can make pydicom raise almost anything.
            return "an object that cannot be read from the store"
        kind = document.SOPClassUID
        if kind not in {context.abstract_syntax for context in association.accepted_contexts}:
            return f"{kind.name}, which it does not offer"
        status = association.send_c_store(document).get("Status")
        if status is not None and code_to_category(status) in ("Success", "Warning"):
            return None
        return f"{kind.name}, " + ("and broke off" if status is None else f"with the status {status:04X}")

    def _settle(self, peer: Peer, number: int, name: str, refusals: int, refusal: str | None) -> None:
        """An object that is refused waits by itself, and those behind it go on."""
        with self._store.transaction() as database:
            if refusal and refusals < _MOST_REFUSALS:
                pause = min(5 << min(refusals, 10), _LONGEST_WHEN_REFUSED)
                query = "UPDATE outbox SET refusals = refusals + 1, not_before = ? WHERE id = ?"
                database.execute(query, (time.time() + pause, number))
            else:
                database.execute("DELETE FROM outbox WHERE id = ?", [number])
            waits = database.execute("SELECT 1 FROM outbox WHERE file = ?", [name]).fetchone()
        if refusal and refusals in (0, _MOST_REFUSALS):
            _log.warning("%s refused %s. %s", peer, refusal, "It is given up." if refusals else "It is tried again.")
        if not waits:
            self._spool.delete([name])
