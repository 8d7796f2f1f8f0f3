"""``bundle.json``: a model folder's description of itself. Imports without torch."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import MammoDensityError
from ..preprocessing.spec import Preprocessing
from ..storage.documents import read_document, to_plain, write_json
from ..uncertainty.head_kinds import OUTPUT_COUNTS, Head

FORMAT_VERSION = 1
BUNDLE_FILE = "bundle.json"
WEIGHTS_FILE = "weights.safetensors"

_KINDS = {"birads": ["categories"], "vas": [kind for kind in OUTPUT_COUNTS if kind != "categories"]}


@dataclass(frozen=True)
class TrainingData:
    description: str
    kinds: tuple[str, ...] = ()
    manufacturers: tuple[str, ...] = ()
    pixel_hashes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Bundle:
    """``heads`` has the keys birads, vas or both. ``notes`` are limits that every result repeats.

    ``save_model`` fills in ``weights_sha256``; older folders lack it.
    """

    name: str
    version: str
    architecture: str
    preprocessing: Preprocessing
    heads: Mapping[str, Head]
    training_data: TrainingData
    licence: str
    figures: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    weights_sha256: str | None = field(default=None, compare=False, repr=False)

    @staticmethod
    def conflicts(keys: Mapping[str, Any]) -> Iterator[str]:
        for name, head in keys["heads"].items():
            if name not in _KINDS:
                yield f"its heads must be birads, vas or both; found {name}"
            elif head["kind"] not in _KINDS[name]:
                yield f"the kind of the {name} head must be {' or '.join(_KINDS[name])}; found {head['kind']!r}"
            elif head["kind"] == "regression" and head.get("residual_sd") is None:
                yield "a regression head needs its residual_sd"


def read_bundle(folder: Path) -> Bundle:
    for name in (BUNDLE_FILE, WEIGHTS_FILE):
        if not (folder / name).is_file():
            raise MammoDensityError(f"{folder} is not a model folder: it has no {name}.")
    return read_document(Bundle, folder / BUNDLE_FILE, what="model description", newest=FORMAT_VERSION)


def write_bundle(folder: Path, bundle: Bundle) -> None:
    write_json(folder / BUNDLE_FILE, {"format_version": FORMAT_VERSION, **to_plain(bundle)})


def model_hash(folder: Path, bundle: Bundle) -> str:
    """Identifies what the model computes: its weights, architecture and preprocessing, and not its prose."""
    with (folder / WEIGHTS_FILE).open("rb") as weights:
        digest = hashlib.file_digest(weights, "sha256")
    spec = bundle.preprocessing
    digest.update(f"{bundle.architecture} {spec.name} {spec.rows} {spec.columns}".encode())
    return digest.hexdigest()
