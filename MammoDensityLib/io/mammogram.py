"""What is known about an image, with and without its pixels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..reasons import Reason
from ..results import Skipped
from ..storage.documents import NOT_STORED
from .turn import Turn, declared_turn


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
    upper-case abbreviation such as CC or MLO. ``kind`` is ffdm, synthetic, film, raw, projection or unknown. ``shape``
    and ``spacing_mm``, which is at the breast, are (rows, columns) of the source as stored, however far it is reduced
    in decoding. ``columns`` holds the manifest's other columns. ``exclusion`` is why a rule skips the image, and
    ``forced`` says that the user overrode the rules. ``partial`` marks a tile of a breast that is larger than the
    detector. ``tissue_mask`` is a label image that replaces the model's. With ``implant_stated``, ``implant`` is the
    user's word, and final. The fields after that one are the readers' own.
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
    orientation: tuple[str, str] | None = None  # the patient's directions along a row and down a column
    cautions: tuple[Reason, ...] = ()  # the header's reasons for review
    capture: bool = False  # a secondary capture that is not known to be film
    logarithmic: bool = False  # a raw image whose values are the logarithm of the signal
    slice_number: int | None = None  # of a file that may be one slice, until its series has been looked for
    series_uid: str | None = None  # of such a file
    fingerprint: str = ""  # of the file when its header was read
    study_uid: str | None = None  # the header's, whatever a table calls the exam
    birth_date: str | None = field(default=None, repr=False, metadata=NOT_STORED)
    slices: tuple[tuple[str, str], ...] = ()  # the paths and fingerprints of a projection's other files
    raw_twin: "ImageInfo | InMemory | Mammogram | None" = None  # for the model of raw images, in a run with both kinds
    accession_number: str | None = None
    station_name: str | None = None
    serial_number: str | None = None
    software_version: str | None = None

    @property
    def files(self) -> tuple[str, ...]:
        twin = self.raw_twin.files if isinstance(self.raw_twin, ImageInfo) else ()
        return (self.path, *(path for path, _ in self.slices), *twin)

    @property
    def declared_turn(self) -> Turn:
        return declared_turn(self.orientation, self.laterality, self.view)

    def under(self, folder: Path) -> "ImageInfo":
        """With relative paths starting at ``folder``."""
        slices = tuple((str(folder / path), fingerprint) for path, fingerprint in self.slices)
        twin = self.raw_twin.under(folder) if isinstance(self.raw_twin, ImageInfo) else self.raw_twin
        return replace(self, path=str(folder / self.path), slices=slices, raw_twin=twin)


@dataclass(frozen=True, eq=False)
class Mammogram:
    """Pixels ready to be looked at, and their metadata.

    ``pixels`` is a 2D float32 array in 0..1, windowed, with tissue bright on black air. Only ``kind="raw"``
    differs: it is proportional to the detector's signal (or, with ``info.logarithmic``, rises with its logarithm), so
    its air is bright. The array covers the whole source image, perhaps at a lower resolution, and ``turn`` has made it
    upright. ``window`` says how it was windowed, ``warnings`` are reasons for review (a plain sentence gets the code
    ``other``), and ``pixel_hash`` identifies the source's pixels at any resolution of decoding.
    """

    pixels: np.ndarray
    info: ImageInfo
    window: str = "given"
    warnings: tuple[Reason | str, ...] = ()
    pixel_hash: str = ""
    turn: Turn = field(default_factory=Turn)


@dataclass(frozen=True, eq=False)
class InMemory:
    """An array or a pydicom data set, or a data set for each slice. It is decoded when needed, as its file would be."""

    parts: tuple[Any, ...] = field(repr=False)
    info: ImageInfo


Source = ImageInfo | InMemory | Mammogram
"""An image that is still on disk, or one that is in memory."""

S = TypeVar("S", bound=Source)


def info_of(source: Source) -> ImageInfo:
    return source.info if isinstance(source, InMemory | Mammogram) else source


def with_info(source: S, info: ImageInfo) -> S:
    changed: Any = info if isinstance(source, ImageInfo) else replace(source, info=info)
    return changed


@dataclass(frozen=True)
class Exam:
    """``lost`` are its files that the scan found damaged or missing."""

    id: str
    patient_id: str | None
    images: tuple[Source, ...]
    lost: tuple[Skipped, ...] = ()
