"""The encoded images of several tables, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from MammoDensityLib.io.mammogram import Exam
from MammoDensityLib.results import Skipped

from .features import COPIES, Encoded, Encoder
from .recipe import FrozenRecipe

Tables = Sequence[tuple[Path, Sequence[Exam]]]


@dataclass(frozen=True, eq=False)
class Sample:
    """A row for each image. ``source`` numbers the tables, and a missing label is NaN."""

    images: np.ndarray
    original: np.ndarray
    restyled: np.ndarray
    exported: np.ndarray
    source: np.ndarray
    patient: np.ndarray
    exam: np.ndarray
    film: np.ndarray
    density: np.ndarray
    vas: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Sample":
        return Sample(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.images)


def folder_name(table: Path) -> str:
    return table.resolve().parent.name.casefold()


def sample_of(tables: Tables, recipe: FrozenRecipe, cache: Path, device: str = "auto") -> tuple[Sample, list[Skipped]]:
    """Images that preprocessing doubts are left out: no analysis would count them."""
    encoder = Encoder(recipe.spec, cache, device)
    exams = [(source, exam) for source, (_, own) in enumerate(tables) for exam in own]
    encoded = encoder.encode([exam for _, exam in exams], copies=True)
    rows = [
        (image, number)
        for number, images in enumerate(encoded)
        for image in images
        if isinstance(image, Encoded) and not image.doubts
    ]
    images, numbers = [image for image, _ in rows], [number for _, number in rows]
    source = np.array([exams[number][0] for number in numbers], dtype=int)
    film_tables = np.array([folder_name(table) in recipe.film for table, _ in tables])
    sample = Sample(
        images=np.array(images, dtype=object),
        **{name: np.array([image.arrays[name] for image in images]) for name in ("original", *COPIES)},
        source=source,
        patient=np.array([exams[number][1].patient_id or "" for number in numbers]),
        exam=np.array(numbers, dtype=int),
        film=film_tables[source] | np.array([image.info.kind == "film" for image in images], dtype=bool),
        density=np.array([image.info.labels.density for image in images], dtype=float),
        vas=np.array([image.info.labels.vas for image in images], dtype=float),
    )
    return sample, [image for images in encoded for image in images if isinstance(image, Skipped)]
