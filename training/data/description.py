"""What a model folder says about its training data and its terms. It names no patient, table or file."""

from collections.abc import Sequence
from dataclasses import dataclass

from MammoDensityLib.models.bundle import TrainingData

from .examples import Example, count_patients
from .sources import Source


@dataclass(frozen=True)
class Description:
    """Every result repeats the ``notes``."""

    data: TrainingData
    licence: str
    notes: tuple[str, ...]


def describe(examples: Sequence[Example], licence: str | None = None, network: str = "") -> Description:
    """A ``licence`` of the user's never lifts the data's restriction. ``network`` gives published weights' terms."""
    sources = {example.source for example in examples}
    restricted = " and ".join(sorted({source.title or "restricted" for source in sources if source.non_commercial}))
    notes = (f"For non-commercial use only: the model was fitted on {restricted} data.",) if restricted else ()
    stated = "; ".join(sorted({source.licence for source in sources if source.licence}))
    terms = [licence] if licence else [f"The terms of its training data apply{': ' * bool(stated)}{stated}.", network]
    infos = [example.info for example in examples]
    text = f"{len(examples):,} images of {count_patients(examples):,} patients"
    if unlabelled := sum(info.labels.density is None and info.labels.vas is None for info in infos):
        text += f" ({unlabelled:,} images unlabelled)"
    if (credits := {source.credit for source in sources}) != {Source.credit}:
        text += f": {'; '.join(sorted(credits))}"
    data = TrainingData(
        description=text,
        kinds=tuple(sorted({info.kind for info in infos})),
        manufacturers=tuple(sorted({info.manufacturer for info in infos if info.manufacturer})),
        pixel_hashes=tuple(sorted({example.pixel_hash for example in examples})),  # Sorted, so as to hide the patients.
    )
    return Description(data, " ".join([*notes, *terms]).strip(), notes)
