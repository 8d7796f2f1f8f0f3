"""Each training image's field and mask, cached on disk so that memory stays flat."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from MammoDensityLib.errors import MammoDensityError, UnusableImageError
from MammoDensityLib.io.mammogram import ImageInfo, Mammogram
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.models.folders import model_folders
from MammoDensityLib.models.model import Model
from MammoDensityLib.preprocessing import prepare, rows_to_decode
from MammoDensityLib.preprocessing.outline import GRID
from MammoDensityLib.preprocessing.preview import make_preview
from MammoDensityLib.preprocessing.spec import Preprocessing
from MammoDensityLib.storage.atomic import atomic_path
from MammoDensityLib.storage.digests import digest
from MammoDensityLib.tissue.field import find_field, working_pixels
from MammoDensityLib.tissue.mask_reading import read_mask
from MammoDensityLib.uncertainty.readouts import read_out, readouts_of

from ..cache import read_array
from .targets import dense_percent, drawn_layers, model_labelled_layers
from .tissue_recipe import TissueRecipe

_VERSION = 1  # Raise it when the field or its model-labelled mask changes.


@dataclass(frozen=True)
class TaughtField:
    file: Path
    view: str | None

    def layers(self) -> np.ndarray:
        """Those of ``targets.LAYERS``."""
        return read_array(self.file).astype(np.float32)


@dataclass(frozen=True)
class FieldCache:
    folder: Path
    recipe: TissueRecipe

    @property
    def spec(self) -> Preprocessing:
        return Preprocessing("tissue", *self.recipe.size)

    def field(self, info: ImageInfo, pixel_hash: str) -> TaughtField | None:
        """``None`` for an image that cannot be model-labelled. A drawn mask that does not fit raises."""
        if info.tissue_mask:
            drawn = read_mask(info.tissue_mask, info.shape or ())
            source: object = hashlib.sha256(drawn.tobytes()).hexdigest()
        else:
            drawn = None
            source = (self._model.hash, info.view, info.labels.density, info.labels.vas, self.recipe.vas_medians)
        upright = pixel_hash + str(info.declared_turn)
        file = self.folder / f"{digest(_VERSION, upright, self.recipe.size, source)}.safetensors"
        if not _cached(file):
            if (layers := self._layers(read_mammogram(info, rows_to_decode(self.spec)), drawn)) is None:
                return None
            _store(file, {"array": layers.astype(np.float16)})
        return TaughtField(file, info.view)

    def _layers(self, mammogram: Mammogram, drawn: np.ndarray | None) -> np.ndarray | None:
        field, info, size = find_field(working_pixels(mammogram)), mammogram.info, self.recipe.size
        if drawn is not None:
            if field is None:
                raise UnusableImageError("shows no breast for its tissue mask to lie on")
            return drawn_layers(field, mammogram.turn.apply(drawn), size)
        opinion = self._opinion(mammogram)
        # The geometry knows no implant. Painted ones teach those instead.
        if field is None or opinion["doubted"]:
            return None
        percent = dense_percent(float(opinion["vas"]), info.labels, self.recipe.vas_medians)
        return model_labelled_layers(field, opinion["evidence"].astype(np.float32), percent, info.view, size)

    def _opinion(self, mammogram: Mammogram) -> dict[str, np.ndarray]:
        """The density model's, cached apart because it takes most of the time and no key of the recipe changes it."""
        model = self._model
        file = self.folder / f"{digest(mammogram.pixel_hash + str(mammogram.turn), model.hash)}.safetensors"
        if opinion := _cached(file):
            return opinion
        seen, head = prepare(mammogram, model.bundle.preprocessing), model.bundle.heads["vas"]
        [prediction] = model.run([seen], evidence=True)
        evidence = make_preview(np.zeros(GRID), seen, prediction.evidence).evidence
        if evidence is None:
            raise MammoDensityError(f"The density_model {self.recipe.density_model} gives no evidence map.")
        vas = read_out(prediction.logits["vas"][None], head, readouts_of(head.kind)[0]).mean[0]
        opinion = {
            "evidence": evidence.astype(np.float16),
            "vas": np.array(vas),
            "doubted": np.array(bool(seen.ood_reasons)),
        }
        _store(file, opinion)
        return opinion

    @cached_property
    def _model(self) -> Model:
        if (folder := model_folders(self.recipe.density_model).get("vas")) is None:
            raise MammoDensityError(f"The density_model {self.recipe.density_model} gives no VAS.")
        return Model(folder, "cpu")


def _cached(file: Path) -> dict[str, np.ndarray]:
    try:
        return load(file.read_bytes())
    except (OSError, SafetensorError):  # Absent, or cut short by a power failure.
        return {}


def _store(file: Path, arrays: dict[str, np.ndarray]) -> None:
    with atomic_path(file) as scratch:
        scratch.write_bytes(save({name: np.array(array, order="C") for name, array in arrays.items()}))
