"""A sequence of results that lives in a temporary file, so that memory stays flat however many there are."""

import os
import pickle
import tempfile
import threading
import weakref
from abc import abstractmethod
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from operator import eq
from typing import overload

from ..errors import MammoDensityError
from ..results import ExamResult

_MOST_IN_MEMORY = 50


def collect(exams: Iterator[ExamResult]) -> Sequence[ExamResult]:
    """A tuple while that is small, and otherwise a sequence that behaves like one."""
    first = tuple(islice(exams, _MOST_IN_MEMORY + 1))
    return first if len(first) <= _MOST_IN_MEMORY else SpooledExams(chain(first, exams))


class LazyExams(Sequence[ExamResult]):
    """Behaves like a tuple of exams, but makes each one when it is asked for."""

    @abstractmethod
    def _at(self, position: int) -> ExamResult: ...

    @overload
    def __getitem__(self, index: int) -> ExamResult: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[ExamResult, ...]: ...
    def __getitem__(self, index: int | slice) -> ExamResult | tuple[ExamResult, ...]:
        positions = range(len(self))
        return tuple(map(self._at, positions[index])) if isinstance(index, slice) else self._at(positions[index])

    def __iter__(self) -> Iterator[ExamResult]:
        return map(self._at, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    def __repr__(self) -> str:
        return f"<{len(self):,} exams>"


class SpooledExams(LazyExams):
    """The file is private to this process and goes with this object, which is what makes pickle safe here."""

    def __init__(self, exams: Iterable[ExamResult]) -> None:
        with _explained():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._offsets = array("q", [0])
        for exam in exams:
            with _explained():
                pickle.dump(exam, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
                self._offsets.append(self._file.tell())

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def _at(self, position: int) -> ExamResult:
        start, end = self._offsets[position : position + 2]
        if hasattr(os, "pread"):  # Forked processes share the file's position, so none may rely on it.
            return pickle.loads(os.pread(self._file.fileno(), end - start, start))
        with self._lock:
            self._file.seek(start)
            return pickle.load(self._file)

    def __reduce__(self) -> tuple[type, tuple[tuple[ExamResult, ...]]]:
        return type(self), (tuple(self),)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MammoDensityError(
            f"Cannot write a temporary file: {error.strerror or error}. Set TMPDIR to a folder with room."
        ) from error
