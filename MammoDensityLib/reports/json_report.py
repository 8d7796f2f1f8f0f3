"""The result as JSON: the document of ``Result.to_dict``, written an exam at a time."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from textwrap import indent

from ..errors import MammoDensityError
from ..results import ExamResult, Result, Skipped
from ..storage.atomic import atomic_path
from ..storage.documents import to_plain

_MOST_INDENTED = 100


def write_json(result: Result, path: str | os.PathLike[str]) -> None:
    """A result that a person might read is indented; a cohort has one exam a line, at half the size."""
    spaces = 2 if len(result.exams) <= _MOST_INDENTED else None
    head = replace(result, exams=(), skipped=()).to_dict()
    del head["exams"], head["skipped"]
    with atomic_path(path) as scratch, scratch.open("w", encoding="ascii", newline="\n") as file:
        file.write(json.dumps(head, indent=2).removesuffix("\n}"))
        file.writelines(_array("exams", (_exam(exam, spaces) for exam in result.exams)))
        file.writelines(_array("skipped", (_text(item, None) for item in result.skipped)))
        file.write("\n}\n")


def _array(key: str, items: Iterable[str]) -> Iterator[str]:
    yield f',\n  "{key}": ['
    separator = ""
    for item in items:
        yield f"{separator}\n{indent(item, '    ')}"
        separator = ","
    yield "\n  ]" if separator else "]"


def _exam(exam: ExamResult, spaces: int | None) -> str:
    try:
        return _text(exam, spaces)
    except ValueError as error:
        raise MammoDensityError(f"Exam {exam.id} has a number that is not finite: the model is damaged.") from error


def _text(item: ExamResult | Skipped, spaces: int | None) -> str:
    return json.dumps(to_plain(item), indent=spaces, allow_nan=False)
