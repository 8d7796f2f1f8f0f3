"""Which tissue model a run uses, in a form that can travel to another process or machine."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..models.bundle import BUNDLE_FILE, model_hash, read_bundle
from ..preprocessing.spec import Preprocessing
from ..tissue.model_files import DEFAULT_TISSUE, is_tissue_model
from .model_cache import portable

if TYPE_CHECKING:
    from ..tissue.segmenter import Segmenter

_PACKAGE = Path(__file__).parents[1]
_loading = threading.Lock()


@dataclass(frozen=True)
class TissueModel:
    folder: Path
    hash: str
    spec: Preprocessing
    notes: tuple[str, ...]

    def load(self) -> "Segmenter":
        with _loading:
            return _load(self)


def split_off_tissue(folders: Sequence[Path]) -> tuple[list[Path], TissueModel]:
    """The density models among ``folders``, and the tissue model, which is the released one unless they hold one."""
    own = [folder for folder in folders if (folder / BUNDLE_FILE).is_file() and is_tissue_model(folder)]
    if len(set(own)) > 1:
        raise MammoDensityError(f"Give one tissue model; found {' and '.join(map(str, own))}.")
    folder = own[0] if own else DEFAULT_TISSUE
    bundle = read_bundle(folder)
    tissue = TissueModel(portable([folder])[0], model_hash(folder, bundle), bundle.preprocessing, bundle.notes)
    return [each for each in folders if each not in own], tissue


@lru_cache(maxsize=1)
def _load(model: TissueModel) -> "Segmenter":
    from ..tissue.segmenter import Segmenter

    folder = _PACKAGE / model.folder
    segmenter = Segmenter(folder)
    if model_hash(folder, segmenter.bundle) != model.hash:
        raise MammoDensityError(f"The model in {folder} is not the one that this run started with.")
    return segmenter
