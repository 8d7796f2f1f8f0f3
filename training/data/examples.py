"""The one way from tables to checked, cached and labelled images, each with its patient and its source."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.preprocessing.spec import Preprocessing
from MammoDensityLib.results import Skipped

from ..engine.run import Run
from ..recipe import SMALLEST_SIDE
from .cache import Cached, fill_cache, read_array, reads_raw
from .check import Row, Survey, accept_faults, row_fault, survey_tables
from .sources import Source, is_film, source_of
from .split import SPLITS, TEST

_THUMBNAIL = Preprocessing("matthews", SMALLEST_SIDE, SMALLEST_SIDE)


@dataclass(frozen=True)
class Example:
    """``patient`` is the unit of every split and fold, and ``split`` the one that the tables give her, if any.

    ``exam`` numbers the exams. ``file`` holds the prepared image. It is ``unfamiliar`` if preprocessing found it no
    ordinary mammogram, as with an implant or without a breast.
    """

    info: ImageInfo
    table: Path
    patient: str
    exam: int
    split: str | None
    source: Source
    film: bool
    pixel_hash: str
    unfamiliar: bool
    file: Path

    def array(self) -> np.ndarray:
        return read_array(self.file).astype(np.float32)


def load_examples(
    run: Run, spec: Preprocessing | None, labels: Sequence[str], *, unlabelled_tables: bool = False
) -> list[Example]:
    """All but the test split, in the order of the pixels' hashes: how a table is sorted changes no weight.

    Every image needs one of ``labels``, if any are named; see ``survey_tables``. Without ``spec``, the images are only
    checked, for a fit that prepares its own.
    """
    spec = spec or _THUMBNAIL
    raw = reads_raw(spec)
    survey = run.group.on_leader(
        lambda: survey_tables(run.tables, labels, raw=raw, unlabelled_tables=unlabelled_tables)
    )
    if survey.rows and (survey.problems or (survey.unusable and not run.skip_unusable)):
        run.group.print("The tables have bad rows. Decoding the images too, to list every fault; the cache keeps them.")
    outcomes = _cache_together(survey.rows, spec, run)
    usable, cached, women = _without_faulty(survey, outcomes)
    accept_faults(usable.unusable, usable.problems, run, any_usable=bool(usable.rows))
    # A split on one of a woman's rows holds for all of them. Of two, the later in SPLITS holds.
    marked = sorted((SPLITS.index(row.split), women[row.patient], row.split) for row in survey.rows if row.split)
    splits = {woman: split for _, woman, split in marked}
    exams: dict[tuple[Path, str, str], int] = {}
    examples = [
        Example(
            info=row.info,
            table=row.table,
            patient=women[row.patient],
            exam=exams.setdefault((row.table, row.patient, row.exam), len(exams)),
            split=splits.get(women[row.patient]),
            source=(source := source_of(row, entry.pixel_hash)),
            film=is_film(row, source),
            pixel_hash=entry.pixel_hash,
            unfamiliar=entry.unfamiliar,
            file=run.cache / entry.name,
        )
        for row, entry in sorted(zip(usable.rows, cached, strict=True), key=lambda pair: pair[1].pixel_hash)
        if splits.get(women[row.patient]) != TEST
    ]
    if not examples:
        raise MammoDensityError("Every patient is in the test split, so there is nobody to fit on.")
    if len(examples) < len(cached):
        run.group.print(f"Images of the test split, which training leaves alone: {len(cached) - len(examples):,}")
    return examples


def count_patients(examples: Sequence[Example]) -> int:
    return len({example.patient for example in examples})


def _cache_together(rows: Sequence[Row], spec: Preprocessing, run: Run) -> list[Cached | Skipped]:
    """Each machine's processes share its cache out between them, so that it may lie on a local disk."""
    group = run.group
    own = range(group.local_rank, len(rows), group.local_size)

    def fill() -> dict[int, Cached | Skipped]:
        with group.progress("Preparing images") as progress:
            infos = [rows[index].info for index in own]
            outcomes = fill_cache(run.cache, infos, spec, run.workers // group.local_size, progress)
        return dict(zip(own, outcomes, strict=True))

    merged = {index: outcome for part in group.gather(fill) for index, outcome in part.items()}
    return [merged[index] for index in range(len(rows))]


def _without_faulty(
    survey: Survey, outcomes: Sequence[Cached | Skipped]
) -> tuple[Survey, list[Cached], dict[str, str]]:
    """The rows that remain, their entries, and the woman behind each patient ID.

    One picture under two IDs could be fitted on as one and validated on as the other, and so could her other views.
    """
    rows, cached, unusable = [], [], list(survey.unusable)
    first_with: dict[str, Row] = {}
    aliases = {row.patient: {row.patient} for row in survey.rows}
    for row, outcome in zip(survey.rows, outcomes, strict=True):
        if isinstance(outcome, Skipped):
            unusable.append(row_fault(row.table, row.info, outcome.reason))
        elif (first := first_with.setdefault(outcome.pixel_hash, row)).patient != row.patient:
            reason = f"has the same pixels as {first.info.path}, which is another patient's"
            unusable.append(row_fault(row.table, row.info, reason))
            joined = aliases[first.patient] | aliases[row.patient]
            aliases |= dict.fromkeys(joined, joined)
        else:
            rows.append(row)
            cached.append(outcome)
    return (
        Survey(tuple(rows), survey.problems, tuple(unusable)),
        cached,
        {id_: min(ids) for id_, ids in aliases.items()},
    )
