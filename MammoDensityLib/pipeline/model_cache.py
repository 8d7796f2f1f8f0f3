"""Which models a run uses, in a form that can travel to another process, and loading each once in that process."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..models.bundle import BUNDLE_FILE, model_hash, read_bundle
from ..preprocessing.spec import Preprocessing
from ..tissue.model_files import DEFAULT_TISSUE, is_tissue_model

if TYPE_CHECKING:
    from ..models.model import Model
    from ..tissue.segmenter import Segmenter

Models = Mapping[str, "Model"]
"""The density model of each head."""

_PACKAGE = Path(__file__).parents[1]
_loading = threading.Lock()


@dataclass(frozen=True)
class ModelChoice:
    """``hashes`` says what ``folders`` must hold, and ``description`` is a digest of the rest of their content."""

    folders: tuple[Path, ...]
    hashes: frozenset[str]
    description: str
    device: str

    def load(self) -> Models:
        with _loading:
            return _load(self)


@dataclass(frozen=True)
class TissueModel:
    folder: Path
    hash: str
    spec: Preprocessing
    notes: tuple[str, ...]

    def load(self) -> "Segmenter":
        with _loading:
            return _load_tissue(self)


def split_off_tissue(folders: Sequence[Path]) -> tuple[list[Path], TissueModel]:
    """The density models among ``folders``, and the tissue model, which is the released one unless they hold one."""
    own = [folder for folder in folders if (folder / BUNDLE_FILE).is_file() and is_tissue_model(folder)]
    if len(set(own)) > 1:
        raise MammoDensityError(f"Give one tissue model; found {' and '.join(map(str, own))}.")
    folder = own[0] if own else DEFAULT_TISSUE
    bundle = read_bundle(folder)
    tissue = TissueModel(portable([folder])[0], model_hash(folder, bundle), bundle.preprocessing, bundle.notes)
    return [each for each in folders if each not in own], tissue


def portable(folders: Iterable[Path]) -> tuple[Path, ...]:
    """Absolute, except for the package's own models, which each machine has where it installed the package."""
    return tuple(f.relative_to(_PACKAGE) if f.is_relative_to(_PACKAGE) else f.absolute() for f in folders)


@lru_cache(maxsize=1)
def _load(choice: ModelChoice) -> Models:
    from ..models.model import load_models

    folders = [_PACKAGE / folder for folder in choice.folders]
    models = load_models(folders, choice.device)
    if {model.hash for model in models.values()} != choice.hashes:
        raise _replaced(*folders)
    return models


@lru_cache(maxsize=1)
def _load_tissue(model: TissueModel) -> "Segmenter":
    from ..tissue.segmenter import Segmenter

    folder = _PACKAGE / model.folder
    segmenter = Segmenter(folder)
    if model_hash(folder, segmenter.bundle) != model.hash:
        raise _replaced(folder)
    return segmenter


def _replaced(*folders: Path) -> MammoDensityError:
    where = " or ".join(map(str, folders))
    return MammoDensityError(f"The model in {where} is not the one that this run started with.")
