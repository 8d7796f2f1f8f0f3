"""The node's own work: each quiet study is analysed, and its result and its outputs are recorded in one step."""

import logging
import threading
import time
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from ..api import Analyzer
from ..cohort.drift import drift_of
from ..cohort.store import Store, create_store
from ..errors import MammoDensityError
from ..reports.names import printable
from .inbox import Batch, Inbox
from .outbox import Outbox
from .outputs import objects_of

_log = logging.getLogger(__package__)
_TICK_SECONDS = 0.1
_WATCH_SECONDS = 60
_MOST_FAULTS = 3


@contextmanager
def claimed_store(folder: Path) -> Iterator[Store]:
    """The system frees the claim when its process ends, however it ends."""
    folder = folder.expanduser().resolve()
    create_store(folder)
    try:
        claim = FileLock(folder / "serve.lock", timeout=2, mode=0o600).acquire()
    except Timeout:
        raise MammoDensityError(f"Another `mammodensity serve` is using the store {folder}.") from None
    with claim:
        store = Store(folder)
        try:
            yield store
        finally:
            store.close()


class Node:
    """The log names a study by its UID, and nobody by name or ID."""

    def __init__(self, analyzer: Analyzer, store: Store, inbox: Inbox, outbox: Outbox, kinds: Collection[str]) -> None:
        self._analyzer, self._store, self._inbox, self._outbox, self._kinds = analyzer, store, inbox, outbox, kinds
        store.add_tables("CREATE TABLE IF NOT EXISTS alarms (alarm TEXT PRIMARY KEY)")

    def run(self, stopped: threading.Event) -> None:
        """Until ``stopped``. A study in hand is finished first."""
        watched, unwatched = time.monotonic(), True
        while not stopped.is_set():
            try:
                if batch := self._inbox.next_batch():
                    self._work_on(batch)
                    unwatched = True
                if unwatched and (not batch or time.monotonic() > watched + _WATCH_SECONDS):
                    self._watch()
                    watched, unwatched = time.monotonic(), False
            except (MammoDensityError, OSError) as error:  # The disk or the database: it may mend.
                _log.error("%s It is tried again.", printable(str(error)))
                stopped.wait(5)
            else:
                stopped.wait(0 if batch else _TICK_SECONDS)

    def _work_on(self, batch: Batch) -> None:
        try:
            self._analyse(batch)
        except (MammoDensityError, OSError):
            raise
        except Exception as error:  # A fault of ours. Its text may quote a header, so the log has only its place.
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{type(error).__name__} in {Path(place.filename).name}, line {place.lineno}"
            _log.error("Study %s failed: %s.", batch.study, fault)
            if batch.tries >= _MOST_FAULTS:
                with self._store.transaction():
                    self._store.skip(batch.study, dict.fromkeys(batch.files, f"could not be analysed ({fault})"))
                    self._inbox.remove(batch, [*batch.files])
                self._inbox.forget(batch)

    def _analyse(self, batch: Batch) -> None:
        started, names, exams = time.monotonic(), list[str](), []
        study = self._analyzer.analyze_received(self._store, batch.study, batch.files)
        try:
            for exam in study.exams:
                report = self._store.last_report(batch.study, exam.images)
                if self._outbox.peers:
                    report, files = objects_of(exam, study.model, report, batch.files, self._kinds)
                    names += map(self._outbox.write, files)
                exams.append(replace(exam, report=report))
            with self._store.transaction():
                if whole := self._inbox.is_whole(batch):
                    self._store.record(batch.study, study.model, exams, study.skipped)
                    self._outbox.add(names)
                    self._inbox.remove(batch, [*study.skipped])
        except BaseException:
            self._outbox.discard(names)
            raise
        if not whole:  # More of it has come meanwhile, and one report is better than two.
            self._outbox.discard(names)
            return
        self._outbox.wake()
        self._inbox.forget(batch)
        codes = sorted({code for exam in exams for code in exam.result.review_codes})
        _log.info(
            "Study %s: %d images analysed and %d skipped in %.1f s%s.",
            *(batch.study, sum(len(exam.images) for exam in exams), len(study.skipped), time.monotonic() - started),
            f"; for review: {', '.join(codes)}" if codes else "",
        )

    def _watch(self) -> None:
        """Logs each alarm once. Exams that come out of order may move its date within a month."""
        for alarm in drift_of(self._store.points()).alarms:
            text = alarm.text * (alarm.measure == "software_version")
            with self._store.transaction() as database:
                key = ascii((alarm.scanner, alarm.measure, alarm.date[:7], text))
                new = database.execute("INSERT OR IGNORE INTO alarms VALUES (?)", [key]).rowcount
            if new:
                _log.warning("%s", printable(f"ALARM {alarm.date}, {alarm.scanner}: {alarm.text}"))
