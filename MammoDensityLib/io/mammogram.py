"""What is known about an image, with and without its pixels."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Labels:
    """An image's labels from a manifest. ``density`` is 0-3 for a-d; ``vas`` is the readers' mean.

    ``row`` is numbered as in a spreadsheet. ``problems`` describe the row's labels that could not be read.
    """

    density: int | None = None
    vas: float | None = None
    vas_readers: tuple[float, ...] = ()
    row: int | None = None
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class ImageInfo:
    """An image's metadata. What is unknown stays ``None``.

    ``path`` is the file, or any name for an image that has none. ``laterality`` is L or R, and ``view`` an
    upper-case abbreviation such as CC or MLO. ``kind`` is ffdm, synthetic, film, raw or unknown. ``shape`` and
    ``spacing_mm`` are (rows, columns) of the source, however far it is reduced in decoding. ``columns`` holds
    the manifest's other columns. ``exclusion`` is why a rule skips the image, and ``forced`` says that the user
    overrode the rules. ``partial`` marks a tile of a breast that is larger than the detector. ``tissue_mask`` is a
    label image that replaces the model's. With ``implant_stated``, ``implant`` is the user's word, and final.
    """

    path: str
    patient_id: str | None = None
    exam_id: str | None = None
    laterality: str | None = None
    view: str | None = None
    kind: str = "unknown"
    manufacturer: str | None = None
    study_date: str | None = None
    age_years: int | None = None
    shape: tuple[int, int] | None = None
    spacing_mm: tuple[float, float] | None = None
    implant: bool = False
    implant_displaced: bool = False
    sop_instance_uid: str | None = None
    source_instance_uids: tuple[str, ...] = ()
    labels: Labels = Labels()
    columns: Mapping[str, str] = field(default_factory=dict)
    exclusion: str | None = None
    forced: bool = False
    scanner_model: str | None = None
    thickness_mm: float | None = None
    force_n: float | None = None
    kvp: float | None = None
    patient_name_hash: str | None = None
    partial: bool = False
    tissue_mask: str | None = None
    implant_stated: bool = False


@dataclass(frozen=True, eq=False)
class Mammogram:
    """Pixels ready to be looked at, and their metadata.

    ``pixels`` is a 2D float32 array in 0..1, windowed, with tissue bright on black air. Only ``kind="raw"``
    differs: it is proportional to the detector's signal, so its air is bright. The array covers the whole source
    image, perhaps at a lower resolution. ``window`` says how it was windowed, ``warnings`` are reasons for
    review, and ``pixel_hash`` identifies the source's pixels at any resolution of decoding.
    """

    pixels: np.ndarray
    info: ImageInfo
    window: str = "given"
    warnings: tuple[str, ...] = ()
    pixel_hash: str = ""


Source = ImageInfo | Mammogram
"""An image that is still on disk, or one that is in memory."""


def info_of(source: Source) -> ImageInfo:
    return source.info if isinstance(source, Mammogram) else source


@dataclass(frozen=True)
class Exam:
    id: str
    patient_id: str | None
    images: tuple[Source, ...]
