"""What 3D Slicer and its worker say to each other: a line of JSON for each message, and files for the pixels.

A request is followed by any number of replies that report progress, and then by one with an answer or an error.
"""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import MammoDensityError
from ..io.images.display import Display
from ..io.mammogram import ImageInfo, Mammogram
from ..io.read import mammogram_from_array, mammogram_from_stored
from ..results import Preview
from ..storage.documents import parse_document, to_plain

T = TypeVar("T")

VERSION = 1
PREVIEWS_FILE = "previews.npz"
_SHARES = ("evidence", "denseness")  # From 0 to 1, and packed into a byte.
_ARRAYS = ("picture", "breast", "tissue", *_SHARES)


@dataclass(frozen=True)
class Settings:
    """The options of ``mammodensity analyze``. With no ``models``, the default one."""

    models: tuple[str, ...] = ()
    profile: str | None = None
    level: float = 0.9
    readout: str | None = None
    device: str = "auto"


@dataclass(frozen=True)
class Volume:
    """All that turns a volume's voxels into a mammogram. Scenes store it, so it never changes incompatibly.

    Only a DICOM image has a ``display``; its reader may have ``inverted`` and ``rescaled`` the stored values.
    ``used`` is the user's choice, which overrides a rule that would skip the image.
    """

    info: ImageInfo
    display: Display | None = None
    inverted: bool = False
    rescaled: bool = False
    warnings: tuple[str, ...] = ()
    used: bool = True

    def mammogram(self, voxels: np.ndarray) -> Mammogram:
        info = replace(self.info, forced=bool(self.info.exclusion))
        if self.display is None:
            read = mammogram_from_array(voxels, info)
        else:
            read = mammogram_from_stored(voxels, info, self.display, inverted=self.inverted, rescaled=self.rescaled)
        return replace(read, info=replace(read.info, exclusion=None), warnings=read.warnings + self.warnings)


@dataclass(frozen=True)
class Request:
    """``scratch`` is a private folder that holds the voxels of ``volumes``, and the previews either way."""

    job: str
    settings: Settings = Settings()
    volumes: tuple[Volume, ...] = ()
    arguments: Mapping[str, Any] = field(default_factory=dict)
    scratch: str = ""


@dataclass(frozen=True)
class Reply:
    """While loading, ``volume`` is an image that is ready, whose voxels are in the file numbered ``done``.

    Number 0 is only a sketch of the first image.
    """

    stage: str = ""
    done: int = 0
    total: int = 0
    notices: tuple[str, ...] = ()
    answer: Mapping[str, Any] | None = None
    error: str | None = None
    volume: Volume | None = None


def encode(message: Request | Reply) -> bytes:
    return json.dumps({"format_version": VERSION, **to_plain(message)}).encode() + b"\n"


def decode(kind: type[T], line: bytes) -> T:
    what = "A message between Slicer and its worker"
    try:
        document = json.loads(line)
    except ValueError as error:
        raise MammoDensityError(f"{what} is damaged ({error}).") from error
    return parse_document(kind, document, what=what, newest=VERSION)


def voxels_file(scratch: str, index: int) -> Path:
    return Path(scratch, f"{index}.npy")


def pack_previews(previews: list[Preview]) -> bytes:
    """Compact enough for a scene to store."""
    arrays: dict[str, Any] = {}
    for index, preview in enumerate(previews):
        for name in _ARRAYS:
            if (array := getattr(preview, name)) is not None:
                arrays[f"{name} {index}"] = np.rint(255 * array).astype(np.uint8) if name in _SHARES else array
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)
    return packed.getvalue()


def unpack_previews(packed: bytes) -> list[Preview]:
    previews = []
    with np.load(io.BytesIO(packed)) as arrays:
        for index in range(sum(name.startswith("picture") for name in arrays)):
            found = {name: arrays[f"{name} {index}"] for name in _ARRAYS if f"{name} {index}" in arrays}
            shares = {name: found[name] / np.float32(255) for name in _SHARES if name in found}
            previews.append(Preview(**found | shares))
    return previews
