"""From tables to checked, cached images, split by patient."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.results import Skipped

from .batches import LabelledImages
from .cache import Cached, fill_cache
from .check import Row, Survey, survey_tables
from .distributed import Team
from .recipe import Recipe
from .run import Run
from .split import SPLITS, split_patients


@dataclass(frozen=True)
class Example:
    """``label`` is 0-3 for a-d, or a VAS."""

    info: ImageInfo
    patient: str
    exam: str
    label: float
    cached: Cached


Splits = Mapping[str, Sequence[Example]]


def prepare_data(recipe: Recipe, run: Run, team: Team) -> Splits:
    """Each split's examples, in the order of their pixels' hashes: how a table is sorted changes no weight."""
    raw = recipe.preprocessing == "squires"
    survey = team.lead(lambda: survey_tables(run.tables, (recipe.label,), raw=raw))
    if survey.rows and (survey.problems or (survey.unusable and not run.skip_unusable)):
        team.say("The tables have bad rows. Decoding the images, so as to list all of them; the cache keeps the work.")
    outcomes = _cache_together(survey.rows, recipe, run, team)
    survey, cached = _without_undecodable(survey, outcomes)
    for line in survey.accept(run.skip_unusable):
        team.say(line)
    assigned = split_patients(survey.given_splits, recipe)
    splits: dict[str, list[Example]] = {split: [] for split in SPLITS}
    for row, entry in sorted(zip(survey.rows, cached, strict=True), key=lambda pair: pair[1].pixel_hash):
        label = getattr(row.info.labels, recipe.label)
        example = Example(row.info, row.patient, row.exam, label, entry)
        splits[assigned[row.patient]].append(example)
    return splits


def images_of(examples: Sequence[Example], cache: Path) -> LabelledImages:
    labels = np.array([example.label for example in examples], dtype=np.float32)
    return LabelledImages([cache / example.cached.name for example in examples], labels)


def count_patients(examples: Sequence[Example]) -> int:
    return len({example.patient for example in examples})


def digest(splits: Splits) -> str:
    """Stands for the images, their labels and their splits, wherever the files lie."""
    content = [[(example.cached.pixel_hash, example.label) for example in splits[split]] for split in SPLITS[:2]]
    return hashlib.sha256(repr(content).encode()).hexdigest()


def _cache_together(rows: Sequence[Row], recipe: Recipe, run: Run, team: Team) -> list[Cached | Skipped]:
    """Each machine's processes share its cache out between them, so that it may lie on a local disk."""
    own = range(team.local_rank, len(rows), team.local_size)

    def fill() -> dict[int, Cached | Skipped]:
        with team.progress("Preparing images") as progress:
            infos = [rows[index].info for index in own]
            outcomes = fill_cache(run.cache, infos, recipe.spec, run.workers // team.local_size, progress)
        return dict(zip(own, outcomes, strict=True))

    merged = {index: outcome for part in team.gather(fill) for index, outcome in part.items()}
    return [merged[index] for index in range(len(rows))]


def _without_undecodable(survey: Survey, outcomes: Sequence[Cached | Skipped]) -> tuple[Survey, list[Cached]]:
    """One picture under two patients could be fitted on as one and validated on as the other."""
    rows, cached, unusable = [], [], list(survey.unusable)
    first_with: dict[str, Row] = {}
    for row, outcome in zip(survey.rows, outcomes, strict=True):
        if isinstance(outcome, Skipped):
            unusable.append(row.fault(outcome.reason))
        elif (first := first_with.setdefault(outcome.pixel_hash, row)).patient != row.patient:
            unusable.append(row.fault(f"has the same pixels as {first.info.path}, which is another patient's"))
        else:
            rows.append(row)
            cached.append(outcome)
    return Survey(tuple(rows), survey.problems, tuple(unusable)), cached
