"""Tolerant access to a header: an attribute that is absent, empty or malformed is unknown."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import pydicom
from pydicom import Dataset
from pydicom.tag import Tag

_tag = cache(Tag)


def read_header(path: str) -> Dataset:
    return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def values(dataset: Dataset, keyword: str) -> list[Any]:
    """All of an attribute's values, or a sequence's items."""
    tag = _tag(keyword)
    if tag not in dataset:
        return []
    try:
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
    """The data set, then the items of one functional group: the places where an attribute may be."""
    groups = items(dataset, "PerFrameFunctionalGroupsSequence")[:1] + items(dataset, "SharedFunctionalGroupsSequence")
    return [dataset, *(item for group in groups for item in items(group, keyword))]


def sop_class(dataset: Dataset) -> str:
    """The data set's own class. Archives that re-encode a file put any class in its meta information."""
    return text(dataset, "SOPClassUID")
