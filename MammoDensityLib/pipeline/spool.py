"""A sequence of results that lives in a temporary file, so that memory stays flat however many there are."""

import os
import pickle
import tempfile
import threading
import weakref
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


class SpooledExams(Sequence[ExamResult]):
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

    @overload
    def __getitem__(self, index: int) -> ExamResult: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[ExamResult, ...]: ...
    def __getitem__(self, index: int | slice) -> ExamResult | tuple[ExamResult, ...]:
        if isinstance(index, slice):
            return tuple(self[each] for each in range(len(self))[index])
        position = range(len(self))[index]
        start, end = self._offsets[position : position + 2]
        if hasattr(os, "pread"):  # Forked processes share the file's position, so none may rely on it.
            return pickle.loads(os.pread(self._file.fileno(), end - start, start))
        with self._lock:
            self._file.seek(start)
            return pickle.load(self._file)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    def __reduce__(self) -> tuple[type, tuple[tuple[ExamResult, ...]]]:
        return type(self), (tuple(self),)

    def __repr__(self) -> str:
        return f"<{len(self):,} exams>"


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MammoDensityError(
            f"Cannot write a temporary file: {error.strerror or error}. Set TMPDIR to a folder with room."
        ) from error
