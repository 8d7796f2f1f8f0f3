"""``bundle.json``: a model folder's description of itself. Imports without torch."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import MammoDensityError
from ..preprocessing.spec import Preprocessing
from ..storage.atomic import atomic_path
from ..storage.documents import read_document, to_plain
from ..uncertainty.head_kinds import Head

FORMAT_VERSION = 1
BUNDLE_FILE = "bundle.json"
WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class TrainingData:
    description: str
    kinds: tuple[str, ...] = ()
    manufacturers: tuple[str, ...] = ()
    pixel_hashes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Bundle:
    """``heads`` has the keys birads, vas or both. ``notes`` are limits that every result repeats."""

    name: str
    version: str
    architecture: str
    preprocessing: Preprocessing
    heads: Mapping[str, Head]
    training_data: TrainingData
    licence: str
    figures: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def read_bundle(folder: Path) -> Bundle:
    for name in (BUNDLE_FILE, WEIGHTS_FILE):
        if not (folder / name).is_file():
            raise MammoDensityError(f"{folder} is not a model folder: it has no {name}.")
    return read_document(Bundle, folder / BUNDLE_FILE, what="model description", newest=FORMAT_VERSION)


def write_bundle(folder: Path, bundle: Bundle) -> None:
    document = {"format_version": FORMAT_VERSION, **to_plain(bundle)}
    with atomic_path(folder / BUNDLE_FILE) as scratch:
        scratch.write_text(json.dumps(document, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def model_hash(folder: Path, bundle: Bundle) -> str:
    """Identifies what the model computes: its weights, architecture and preprocessing, and not its prose."""
    with (folder / WEIGHTS_FILE).open("rb") as weights:
        digest = hashlib.file_digest(weights, "sha256")
    spec = bundle.preprocessing
    digest.update(f"{bundle.architecture} {spec.name} {spec.rows} {spec.columns}".encode())
    return digest.hexdigest()
