"""The store of ``serve``: a private folder, whose SQLite database has each study's result and no picture."""

import json
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import MammoDensityError
from ..io.mammogram import ImageInfo
from ..pipeline.spool import collect
from ..results import ExamResult, ModelSummary, Result, Skipped
from ..storage.atomic import writing
from ..storage.documents import from_plain, to_plain
from .drift import Point, point_of
from .kept_images import KeptImage, info_from_text, info_text, pack, unpack

FORMAT_VERSION = 1
DATABASE = "store.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS models (id INTEGER PRIMARY KEY, summary TEXT UNIQUE NOT NULL);
CREATE TABLE IF NOT EXISTS exams (
    id INTEGER PRIMARY KEY, study TEXT NOT NULL, model INTEGER NOT NULL, point TEXT, result BLOB NOT NULL, report BLOB);
CREATE TABLE IF NOT EXISTS images (
    uid TEXT PRIMARY KEY, study TEXT NOT NULL, patient TEXT, exam INTEGER NOT NULL,
    info TEXT NOT NULL, kept BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS skipped (uid TEXT PRIMARY KEY, study TEXT NOT NULL, reason TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS exams_of_study ON exams (study);
CREATE INDEX IF NOT EXISTS images_of_study ON images (study);
CREATE INDEX IF NOT EXISTS images_of_patient ON images (patient);
"""


@dataclass(frozen=True, eq=False)
class StoredExam:
    """``images`` are by SOP Instance UID. ``report`` is the file of its structured report, if one was made."""

    result: ExamResult
    images: Mapping[str, KeptImage]
    report: bytes | None = None


def is_store(path: Path) -> bool:
    return (path / DATABASE).is_file()


def create_store(folder: Path) -> None:
    """Unless it is there. Only its owner may enter it."""
    with writing(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not is_store(folder) and any(entry.name != "lost+found" for entry in folder.iterdir()):
            raise MammoDensityError(f"{folder} holds other files, and is no store. Name a new or empty folder.")
        folder.chmod(0o700)
        (folder / DATABASE).touch(0o600)


class Store:
    """Any thread may use it. Other programs may read while one writes."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.RLock()
        with self._explained():
            self._database = sqlite3.connect(folder / DATABASE, timeout=60, check_same_thread=False)
            [(version,)] = self._database.execute("PRAGMA user_version")
            if version > FORMAT_VERSION:
                raise MammoDensityError(
                    f"The store {folder} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade MammoDensity."
                )
            if not version:
                self.add_tables(f"PRAGMA journal_mode = WAL; {_SCHEMA} PRAGMA user_version = {FORMAT_VERSION};")
            self._database.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def add_tables(self, schema: str) -> None:
        with self._lock, self._explained():
            self._database.executescript(schema)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """It is on the disk when the block ends, whole or not at all."""
        with self._lock, self._explained(), self._database:
            yield self._database

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._explained():
            return self._database.execute(query, values).fetchall()

    def images_of(self, study: str) -> dict[str, KeptImage]:
        rows = self.rows("SELECT uid, info, kept FROM images WHERE study = ?", study)
        return {uid: unpack(info, kept, mask=True) for uid, info, kept in rows}

    def last_report(self, study: str, uids: Iterable[str]) -> bytes | None:
        """Of the study's exam that has most of these images, or else of its only exam."""
        own, reports = (
            {*uids},
            dict(self.rows("SELECT id, report FROM exams WHERE study = ? AND report NOTNULL", study)),
        )
        exams = [exam for uid, exam in self.rows("SELECT uid, exam FROM images WHERE study = ?", study) if uid in own]
        exam = max(reports, key=exams.count, default=None)
        return zlib.decompress(reports[exam]) if exam in exams or len(reports) == 1 else None

    def other_exams(self, patient: str, study: str) -> list[list[KeptImage]]:
        """Of this patient ID, outside this study."""
        exams: dict[int, list[KeptImage]] = {}
        query = "SELECT exam, info, kept FROM images WHERE patient = ? AND study != ? ORDER BY exam DESC LIMIT 400"
        for exam, info, kept in self.rows(query, _key(patient), study):
            exams.setdefault(exam, []).append(unpack(info, kept, mask=False))
        return [*exams.values()]

    def record(self, study: str, model: ModelSummary, exams: Sequence[StoredExam], skipped: Mapping[str, str]) -> None:
        """Within a transaction. ``exams`` replace the study's, and ``skipped`` has reasons by SOP Instance UID."""
        run, summary = self._database.execute, json.dumps(to_plain(model))
        run("INSERT OR IGNORE INTO models (summary) VALUES (?)", [summary])
        [(model_id,)] = run("SELECT id FROM models WHERE summary = ?", [summary])
        for table in ("exams", "images"):
            run(f"DELETE FROM {table} WHERE study = ?", [study])
        for exam in exams:
            point = point_of(exam.result, model)
            result = zlib.compress(json.dumps(to_plain(exam.result)).encode())
            row = study, model_id, point and json.dumps(point), result, exam.report and zlib.compress(exam.report)
            exam_id = run(
                "INSERT INTO exams (study, model, point, result, report) VALUES (?, ?, ?, ?, ?)", row
            ).lastrowid
            for uid, image in exam.images.items():
                kept = _key(exam.result.patient_id), exam_id, info_text(image.outputs.info), pack(image)
                run("REPLACE INTO images VALUES (?, ?, ?, ?, ?, ?)", (uid, study, *kept))
                run("DELETE FROM skipped WHERE uid = ?", [uid])
        self.skip(study, skipped)

    def skip(self, study: str, reasons: Mapping[str, str]) -> None:
        """Within a transaction."""
        for uid, reason in reasons.items():
            self._database.execute("REPLACE INTO skipped VALUES (?, ?, ?)", (uid, study, _key(reason)))

    def points(self) -> list[Point]:
        rows = self.rows("SELECT point FROM exams WHERE point NOTNULL ORDER BY id")
        return [Point(*json.loads(point)) for (point,) in rows]

    def infos(self) -> list[ImageInfo]:
        return [info_from_text(info) for (info,) in self.rows("SELECT info FROM images ORDER BY exam, rowid")]

    def image(self, uid: str) -> KeptImage | None:
        rows = self.rows("SELECT info, kept FROM images WHERE uid = ?", uid)
        return unpack(*rows[0], mask=False) if rows else None

    def result(self) -> Result:
        """Every exam as it was recorded, at one moment. The result's model is that of the latest."""
        with self.transaction() as database:
            database.execute("BEGIN")
            models = {
                n: from_plain(ModelSummary, json.loads(text)) for n, text in database.execute("SELECT * FROM models")
            }
            used = [model for (model,) in database.execute("SELECT model FROM exams ORDER BY id")]
            if not used:
                raise MammoDensityError(f"The store {self.folder} has no analysed exam yet.")
            latest = models[used[-1]]
            exams = collect(
                replace(_exam(result), model=None if models[model] == latest else models[model])
                for model, result in database.execute("SELECT model, result FROM exams ORDER BY id")
            )
            rows = database.execute("SELECT * FROM skipped ORDER BY rowid")
            skipped = tuple(Skipped(f"study {study}, image {uid}", reason) for uid, study, reason in rows)
        if others := sum(model != used[-1] for model in used):
            note = f"{others:,} earlier exams had another model or site profile. The tables name each exam's own."
            latest = replace(latest, notes=(*latest.notes, note))
        return Result(latest, exams, skipped)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise MammoDensityError(f"Cannot use the store {self.folder}: {error}.") from error


def _exam(packed: bytes) -> ExamResult:
    return from_plain(ExamResult, json.loads(zlib.decompress(packed)))


def _key(text: str | None) -> str | None:
    """SQLite refuses the lone surrogates of a header in an unknown character set."""
    return text and text.encode(errors="backslashreplace").decode()
