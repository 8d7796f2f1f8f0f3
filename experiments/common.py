"""What the experiments share: their options, running a model on a table, training one, and writing results."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.models.outputs import ExamOutputs
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.progress import progress_bar
from MammoDensityLib.storage.atomic import atomic_path
from training import train


def parser_of(description: str | None, *, data: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if data:
        parser.add_argument("data", type=Path, metavar="DATA", help="the folder of docs/data.md")
    return parser


def exit_status(work: Callable[[], None]) -> int:
    """An error that is written for the user is printed without a traceback."""
    try:
        work()
    except MammoDensityError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def run_training(*more: str, **options: object) -> None:
    """``mammodensity train --resume``, with ``batch_size=2`` for ``--batch-size 2``."""
    if train.main(["--resume", *(f"--{name.replace('_', '-')}={value}" for name, value in options.items()), *more]):
        raise MammoDensityError(f"The model {options['out']} could not be trained.")


def outputs_of(pipeline: Pipeline, manifest: Path) -> list[ExamOutputs]:
    """The density model's outputs for each exam of a table that has a usable image."""
    exams = pipeline.scan_manifest(read_manifest(manifest)).exams
    with progress_bar(f"Analysing {manifest.name}") as progress:
        return [exam for exam in pipeline.outputs(exams, progress, areas=False) if exam.images]


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """In Markdown, as the docs quote it."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
