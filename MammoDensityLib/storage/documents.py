"""Versioned JSON documents (results, model folders, site profiles) to and from frozen dataclasses."""

import dataclasses
import json
import math
import types
import typing
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ..errors import MammoDensityError

T = TypeVar("T")

NOT_STORED = {"stored": False}
"""Field metadata for a value that lives in memory only."""


def to_plain(value: Any) -> Any:
    """Dataclasses and tuples as the dicts and lists of JSON."""
    if isinstance(value, (str, int, float)):  # First, since a model folder has thousands of hashes and scores.
        return value
    if dataclasses.is_dataclass(value):
        stored = (field.name for field in dataclasses.fields(value) if field.metadata.get("stored", True))
        return {name: to_plain(getattr(value, name)) for name in stored}
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [to_plain(item) for item in value]
    return value


_field_types = cache(typing.get_type_hints)


def from_plain(kind: Any, value: Any) -> Any:
    """The inverse of :func:`to_plain`. A field that the document lacks takes its default.

    A class whose stored form has changed in another way converts the old one in its static method ``upgraded``.
    """
    if kind in (str, int, float):
        if not isinstance(value, (int, float) if kind is float else kind):
            raise TypeError(f"expected {kind.__name__}, found {value!r}")
        if kind is float and not math.isfinite(value):
            raise ValueError(f"expected a number, found {value}")
        return value
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value is None else from_plain(arguments[0], value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields, value = _field_types(kind), kind.upgraded(value) if hasattr(kind, "upgraded") else value
        return kind(**{name: from_plain(fields[name], item) for name, item in value.items() if name in fields})
    if origin in (tuple, Sequence):
        texts = arguments[0] is str and {*map(type, value)} == {str}
        return tuple(value if texts else (from_plain(arguments[0], item) for item in value))
    if origin in (dict, Mapping):
        return {key: from_plain(arguments[1], item) for key, item in value.items()}
    return value


def parse_document(kind: type[T], document: Any, *, what: str, newest: int) -> T:
    """Build ``kind`` from a parsed document, refusing one that a later release wrote."""
    try:
        version = document["format_version"]
        if version > newest:
            raise MammoDensityError(
                f"{what} has format version {version}, and this release reads up to {newest}. Upgrade MammoDensity."
            )
        return from_plain(kind, document)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise MammoDensityError(f"{what} is damaged or is another kind of file ({cause}).") from error


def read_document(kind: type[T], path: Path, *, what: str, newest: int) -> T:
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise MammoDensityError(f"Cannot read the {what} {path}: {error}") from error
    return parse_document(kind, document, what=f"The {what} {path}", newest=newest)
