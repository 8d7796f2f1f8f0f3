"""The images that wait for their study to go quiet."""

import errno
import shutil
import time
from dataclasses import dataclass

from ..cohort.store import Store
from .spool import Spool

_RESERVE_BYTES = 200 << 20  # For the results, without which no image could be deleted.
_PROMPT_TRIES = 4
_LONGEST_PAUSE_SECONDS = 3600
_SCHEMA = """
CREATE TABLE IF NOT EXISTS inbox (id INTEGER PRIMARY KEY AUTOINCREMENT, study TEXT NOT NULL, uid TEXT, file TEXT);
CREATE TABLE IF NOT EXISTS received (uid TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS tries (study TEXT PRIMARY KEY, count INTEGER NOT NULL, not_before REAL NOT NULL);
"""


@dataclass(frozen=True)
class Batch:
    """A study's images up to the row ``last``. ``files`` has the latest of each SOP Instance UID."""

    study: str
    last: int
    files: dict[str, str]
    names: list[str]
    tries: int


class Inbox:
    """After a restart every study waits anew, since its sender may not have finished."""

    def __init__(self, store: Store, wait: float) -> None:
        store.add_tables(_SCHEMA)
        self._store, self._wait = store, wait
        self._spool = Spool(store.folder / "inbox", (name for (name,) in store.rows("SELECT file FROM inbox")))
        self._heard = {study: time.monotonic() for (study,) in store.rows("SELECT study FROM inbox ORDER BY id")}

    def __len__(self) -> int:
        return len(self._heard)

    def add(self, study: str, uid: str, digest: str, *content: bytes | memoryview) -> None:
        """It is on the disk when this returns. What was received before with this ``digest`` counts once."""
        with self._store.transaction() as database:
            if study in self._heard:
                self._heard[study] = time.monotonic()
            if database.execute("SELECT 1 FROM received WHERE uid = ? AND digest = ?", (uid, digest)).fetchone():
                return
        room = shutil.disk_usage(self._spool.folder)
        if room.free - sum(map(len, content)) < min(_RESERVE_BYTES, room.total // 10):
            raise OSError(errno.ENOSPC, "The disk is nearly full")
        name = self._spool.write(*content)
        try:
            with self._store.transaction() as database:
                # A correction may move an image to another study, which then has a new result too.
                query = "SELECT study FROM images WHERE uid = ?1 UNION SELECT study FROM inbox WHERE uid = ?1"
                left = [other for (other,) in database.execute(query, [uid]) if other != study]
                database.execute("UPDATE inbox SET uid = NULL WHERE uid = ?", [uid])
                database.execute("DELETE FROM images WHERE uid = ? AND study != ?", (uid, study))
                database.executemany("INSERT INTO inbox (study) VALUES (?)", ([other] for other in left))
                database.execute("INSERT INTO inbox (study, uid, file) VALUES (?, ?, ?)", (study, uid, name))
                database.execute("REPLACE INTO received VALUES (?, ?)", (uid, digest))
                self._heard |= dict.fromkeys((*left, study), time.monotonic())
        except BaseException:
            self._spool.delete([name])
            raise

    def next_batch(self) -> Batch | None:
        """Of a study that is quiet. A try is counted first, so that one which ends the process holds up no other."""
        with self._store.transaction() as database:
            quiet = [study for study, heard in self._heard.items() if heard + self._wait <= time.monotonic()]
            tried = {row[0]: row[1:] for row in database.execute("SELECT * FROM tries")} if quiet else {}
            due = [study for study in quiet if study not in tried or tried[study][1] <= time.time()]
            if not due:
                return None
            study = min(due, key=lambda each: tried.get(each, (0,))[0])
            tries = tried.get(study, (0,))[0] + 1
            pause = min(15 * 2.0 ** min(tries - _PROMPT_TRIES, 10), _LONGEST_PAUSE_SECONDS) * (tries >= _PROMPT_TRIES)
            database.execute("REPLACE INTO tries VALUES (?, ?, ?)", (study, tries, time.time() + pause))
            rows = database.execute("SELECT id, uid, file FROM inbox WHERE study = ? ORDER BY id", [study]).fetchall()
            if not rows:
                del self._heard[study]
                return None
        files = {uid: str(self._spool.folder / name) for _, uid, name in rows if uid}
        return Batch(study, rows[-1][0], files, [name for *_, name in rows if name], tries)

    def is_whole(self, batch: Batch) -> bool:
        """Whether nothing of the study has come since the batch was taken."""
        return not self._store.rows("SELECT 1 FROM inbox WHERE study = ? AND id > ?", batch.study, batch.last)

    def remove(self, batch: Batch, skipped: list[str]) -> None:
        """Within the transaction that records the batch. A ``skipped`` image is analysed again if it is sent again."""
        self._store.rows("DELETE FROM inbox WHERE study = ? AND id <= ?", batch.study, batch.last)
        self._store.rows("DELETE FROM tries WHERE study = ?", batch.study)
        for uid in skipped:
            self._store.rows("DELETE FROM received WHERE uid = ?", uid)

    def forget(self, batch: Batch) -> None:
        """After that transaction."""
        with self._store.transaction():
            if self.is_whole(batch):
                del self._heard[batch.study]
        self._spool.delete(batch.names)
