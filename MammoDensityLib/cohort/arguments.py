"""From what a caller passes to a workflow to checked options."""

import os
from collections.abc import Callable, Iterable, Mapping
from inspect import signature
from pathlib import Path
from typing import Any

from ..errors import MammoDensityError
from .destinations import Destinations
from .study import StudyOptions


def take(options: dict[str, Any], taker: Callable[..., object]) -> dict[str, Any]:
    """Remove the options that ``taker`` has a parameter for, and return them."""
    return {name: options.pop(name) for name in signature(taker).parameters if name in options}


def refuse_unknown(options: Mapping[str, Any], workflow: str) -> None:
    if options:
        raise MammoDensityError(
            f"{workflow} has no option {', '.join(options)}. `mammodensity {workflow} -h` lists them."
        )


def outputs_and_study(
    options: dict[str, Any], workflow: str, foreign: Iterable[str]
) -> tuple[Destinations, StudyOptions]:
    """``foreign`` are the options of these two kinds that the workflow lacks."""
    refuse_unknown({name: options[name] for name in foreign if name in options}, workflow)
    to = Destinations(**{name: as_path(path) for name, path in take(options, Destinations).items() if path})
    plan = StudyOptions(**{name: _study_option(name, own) for name, own in take(options, StudyOptions).items()})
    refuse_unknown(options, workflow)
    return to, plan


def one_or_several(value: Any) -> list[Any]:
    return [*value] if isinstance(value, Iterable) and not isinstance(value, str) else [value] if value else []


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise MammoDensityError(f"Expected the path of a file or folder; found {type(path).__name__}.")
    return Path(path).expanduser()


def files_among(inputs: Iterable[object]) -> list[Path]:
    return [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]


def _study_option(name: str, value: Any) -> Any:
    if name == "join" or value is None or isinstance(value, str):
        return value
    if not isinstance(value, os.PathLike):
        raise MammoDensityError(f"The option {name} must be text; found {type(value).__name__}.")
    return os.fspath(value)
