"""Which models a run uses, in a form that can travel to another process, and loading each once in that process."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..models.bundle import BUNDLE_FILE, model_hash, read_bundle
from ..models.folders import named
from ..preprocessing.spec import Preprocessing
from ..profile.corrections import DenseScale
from ..profile.site_profile import AreaAdaptation
from ..tissue.model_files import DEFAULT_TISSUE, RELEASED_TISSUE, is_tissue_model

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
    """``scale`` is a site profile's."""

    folder: Path
    hash: str
    spec: Preprocessing
    notes: tuple[str, ...]
    scale: DenseScale

    def load(self) -> "Segmenter":
        with _loading:
            return _load_tissue(self.folder, self.hash)


def split_off_tissue(folders: Sequence[Path], wanted: str | None = None) -> tuple[list[Path], TissueModel]:
    """The density models among ``folders``, and the tissue model.

    Unless they hold one, that is the released one with the ``wanted`` hash, or else the newest.
    """
    folders = [*map(named, folders)]
    own = [folder for folder in folders if (folder / BUNDLE_FILE).is_file() and is_tissue_model(folder)]
    if len(set(own)) > 1:
        raise MammoDensityError(f"Give one tissue model; found {' and '.join(map(str, own))}.")
    fitting = (folder for folder in RELEASED_TISSUE if wanted and model_hash(folder, read_bundle(folder)) == wanted)
    folder = own[0] if own else next(fitting, DEFAULT_TISSUE)
    bundle = read_bundle(folder)
    tissue = TissueModel(
        portable([folder])[0], model_hash(folder, bundle), bundle.preprocessing, bundle.notes, DenseScale()
    )
    return [each for each in folders if each not in own], tissue


def on_scale_of(area: AreaAdaptation | None, tissue: TissueModel) -> TissueModel:
    if area and area.model_hash != tissue.hash:
        raise MammoDensityError(
            f"The site profile was fitted to another model: it needs the tissue model {area.model_hash[:12]}, and "
            f"found {tissue.hash[:12]}. Choose that model, or calibrate to your site again."
        )
    return replace(tissue, scale=area.scale) if area else tissue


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
def _load_tissue(folder: Path, expected: str) -> "Segmenter":
    from ..tissue.segmenter import Segmenter

    folder = _PACKAGE / folder
    segmenter = Segmenter(folder)
    if model_hash(folder, segmenter.bundle) != expected:
        raise _replaced(folder)
    return segmenter


def _replaced(*folders: Path) -> MammoDensityError:
    where = " or ".join(map(str, folders))
    return MammoDensityError(f"The model in {where} is not the one that this run started with.")
