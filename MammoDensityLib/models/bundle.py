"""``bundle.json``: a model folder's description of itself. Imports without torch."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import MammoDensityError
from ..preprocessing.spec import Preprocessing
from ..storage.atomic import atomic_path
from ..storage.documents import read_document, to_plain
from ..uncertainty.head_kinds import OUTPUT_COUNTS, Head

FORMAT_VERSION = 1
BUNDLE_FILE = "bundle.json"
WEIGHTS_FILE = "weights.safetensors"

_KINDS = {"birads": ["categories"], "vas": [kind for kind in OUTPUT_COUNTS if kind != "categories"]}
_LONGEST_SIDE = 8192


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


def read_bundle(folder: Path) -> Bundle:
    for name in (BUNDLE_FILE, WEIGHTS_FILE):
        if not (folder / name).is_file():
            raise MammoDensityError(f"{folder} is not a model folder: it has no {name}.")
    bundle = read_document(Bundle, folder / BUNDLE_FILE, what="model description", newest=FORMAT_VERSION)
    for fault in _faults(bundle):
        raise MammoDensityError(f"The model description {folder / BUNDLE_FILE} is damaged: {fault}.")
    return bundle


def _faults(bundle: Bundle) -> Iterator[str]:
    rows, columns = bundle.preprocessing.rows, bundle.preprocessing.columns
    if not (min(rows, columns) > 0 and max(rows, columns) <= _LONGEST_SIDE):
        yield f"the input's rows and columns must be from 1 to {_LONGEST_SIDE}; found {rows} and {columns}"
    if not bundle.heads.keys() <= _KINDS.keys():
        yield f"its heads must be birads, vas or both; found {', '.join(bundle.heads)}"
    for name, head in bundle.heads.items():
        if head.kind not in _KINDS[name]:
            yield f"the kind of the {name} head must be {' or '.join(_KINDS[name])}; found {head.kind!r}"
        if head.kind == "regression" and (head.residual_sd is None or not 0 <= head.residual_sd < math.inf):
            yield f"a regression head needs its residual_sd; found {head.residual_sd}"
        if not all(math.isfinite(score) for each in head.calibrations.values() for score in each.scores):
            yield f"the {name} head has calibration scores that are not numbers"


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
