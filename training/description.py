"""What a model folder says about its training data. It names no patient, table or file."""

from collections.abc import Iterable, Sequence

from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.models.bundle import TrainingData


def describe(infos: Sequence[ImageInfo], pixel_hashes: Iterable[str]) -> TrainingData:
    """The hashes are sorted, so that their order says nothing of the patients."""
    patients = {info.patient_id for info in infos}
    return TrainingData(
        description=f"{len(infos):,} images of {len(patients):,} patients",
        kinds=tuple(sorted({info.kind for info in infos})),
        manufacturers=tuple(sorted({info.manufacturer for info in infos if info.manufacturer})),
        pixel_hashes=tuple(sorted(set(pixel_hashes))),
    )
