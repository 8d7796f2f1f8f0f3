"""Tolerant access to a header: an attribute that is absent, empty or malformed is unknown."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import pydicom
from pydicom import Dataset
from pydicom.filereader import read_partial
from pydicom.tag import Tag

from ..failures import quietly

LEFT_ON_DISK = 2**20
"""The bytes above which a value is read only when it is needed."""

_tag = cache(Tag)


def read_header(path: str) -> Dataset:
    with quietly():
        return pydicom.dcmread(path, defer_size=LEFT_ON_DISK, stop_before_pixels=True, force=True)


def text_in_remains(path: str, keyword: str) -> str | None:
    """An attribute of a damaged file, if the header goes on past it and so holds it whole."""
    with suppress(Exception), quietly(), Path(path).open("rb") as file:
        start = read_partial(file, lambda tag, vr, length: tag > _tag(keyword), force=True)
        if len(file.read(8)) == 8:
            return text(start, keyword) or None
    return None


def values(dataset: Dataset, keyword: str) -> list[Any]:
    """All of an attribute's values, or a sequence's items."""
    tag = _tag(keyword)
    if tag not in dataset:
        return []
    try:
        with quietly():
            value = dataset[tag].value
    except Exception:  # pydicom parses on first access, and raises many types
        return []
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(value)
    return [] if value is None else [value]


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    return [item for item in values(dataset, keyword) if isinstance(item, Dataset)]


def text(dataset: Dataset, keyword: str) -> str:
    return "\\".join(map(str, values(dataset, keyword))).strip(" \0")


def term(dataset: Dataset, keyword: str) -> str:
    return text(dataset, keyword).upper()


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    try:
        found = [float(value) for value in values(dataset, keyword)]
    except (TypeError, ValueError):
        return []
    return found if all(map(math.isfinite, found)) else []


def number(dataset: Dataset, keyword: str, default: float = 0.0) -> float:
    return next(iter(numbers(dataset, keyword)), default)


def functional_groups(dataset: Dataset, keyword: str) -> list[Dataset]:
    """The data set, then the items of one functional group (the middle frame's): where an attribute may be."""
    frames = items(dataset, "PerFrameFunctionalGroupsSequence")
    groups = frames[len(frames) // 2 :][:1] + items(dataset, "SharedFunctionalGroupsSequence")
    return [dataset, *(item for group in groups for item in items(group, keyword))]


def sop_class(dataset: Dataset) -> str:
    """The data set's own class. Archives that re-encode a file put any class in its meta information."""
    return text(dataset, "SOPClassUID")
