"""Documents (results, model folders, site profiles, recipes) to and from frozen dataclasses, and their one check."""

import dataclasses
import difflib
import json
import math
import os
import types
import typing
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ..errors import MammoDensityError
from .atomic import atomic_path
from .rules import Rule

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


class InvalidKeysError(ValueError):
    """Each of its ``args`` names one wrong key."""

    def __str__(self) -> str:
        return "; ".join(self.args)


@cache
def _keys_of(kind: Any) -> tuple[dict[str, Any], dict[str, Rule], list[str]]:
    """The type of each key, the rules of those that have one, and the keys that have no default."""
    plain, annotated = typing.get_type_hints(kind), typing.get_type_hints(kind, include_extras=True)
    fields = dataclasses.fields(kind)
    rules = {name: rule for name, hint in annotated.items() for rule in typing.get_args(hint) if isinstance(rule, Rule)}
    needed = [field.name for field in fields if field.default is field.default_factory is dataclasses.MISSING]
    return {field.name: plain[field.name] for field in fields}, rules, needed


def build(kind: Any, keys: Mapping[str, Any], *, strict: bool = False) -> Any:
    """The dataclass ``kind``, or an error that names every wrong key. A key that is absent takes its default.

    Unknown keys, which a later release may have added, are passed over unless ``strict``. The class's static method
    ``conflicts``, if it has one, yields the keys that are each valid and cannot go together.
    """
    hints, rules, needed = _keys_of(kind)
    values, problems = {}, [f"{name} is missing" for name in needed if name not in keys]
    for key, value in keys.items():
        if key in rules and value is not None and not rules[key].holds(value):
            problems.append(f"{key} must be {rules[key].expected}; found {value!r}")
        elif key in hints:
            try:
                values[key] = from_plain(hints[key], value)
            except (AttributeError, TypeError, ValueError) as error:
                causes = error.args if isinstance(error, InvalidKeysError) else [error]
                problems += [f"{key}: {cause}" for cause in causes]
        elif strict:
            close = difflib.get_close_matches(key, hints, n=1)
            advice = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(hints)}"
            problems.append(f"unknown key {key!r}; {advice}")
    problems += kind.conflicts(keys) if hasattr(kind, "conflicts") else ()
    if problems:
        raise InvalidKeysError(*problems)
    return kind(**values)


def from_plain(kind: Any, value: Any) -> Any:
    """The inverse of :func:`to_plain`.

    A class whose stored form has changed by more than new keys converts the old one in its static method ``upgraded``.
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
        return build(kind, kind.upgraded(value) if hasattr(kind, "upgraded") else value)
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
    except (OSError, RecursionError, ValueError) as error:
        raise MammoDensityError(f"Cannot read the {what} {path}: {error}") from error
    return parse_document(kind, document, what=f"The {what} {path}", newest=newest)


def write_json(path: str | os.PathLike[str], document: object) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(document, indent=1, allow_nan=False) + "\n", encoding="utf-8")
