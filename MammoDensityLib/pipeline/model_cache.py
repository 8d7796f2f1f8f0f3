"""Loading the networks once, however many runs, calls or Dask tasks of this process want them."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..models.folders import load_models

if TYPE_CHECKING:
    from .infer import Models

_PACKAGE = Path(__file__).parents[1]
_loading = threading.Lock()


@dataclass(frozen=True)
class ModelChoice:
    """``hashes`` says what ``folders`` must hold, and ``description`` is a digest of the rest of their content."""

    folders: tuple[Path, ...]
    hashes: frozenset[str]
    description: str
    device: str


def portable(folders: Iterable[Path]) -> tuple[Path, ...]:
    """Absolute, except for the package's own models, which each machine has where it installed the package."""
    return tuple(f.relative_to(_PACKAGE) if f.is_relative_to(_PACKAGE) else f.absolute() for f in folders)


def warm_models(choice: ModelChoice) -> "Models":
    with _loading:
        return _load(choice)


@lru_cache(maxsize=1)
def _load(choice: ModelChoice) -> "Models":
    folders = [_PACKAGE / folder for folder in choice.folders]
    models = load_models(folders, choice.device)
    if {model.hash for model in models.values()} != choice.hashes:
        where = " or ".join(map(str, folders))
        raise MammoDensityError(f"The model in {where} is not the one that this run started with.")
    return models
