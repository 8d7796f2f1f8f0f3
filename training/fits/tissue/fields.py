"""Each training image's field and mask, cached on disk so that memory stays flat."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from MammoDensityLib.errors import MammoDensityError, UnusableImageError
from MammoDensityLib.io.mammogram import Mammogram
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.models.folders import model_folders
from MammoDensityLib.models.model import Model
from MammoDensityLib.preprocessing import prepare, rows_to_decode
from MammoDensityLib.preprocessing.outline import GRID
from MammoDensityLib.preprocessing.preview import make_preview
from MammoDensityLib.storage.digests import digest
from MammoDensityLib.tissue.field import find_field, working_pixels
from MammoDensityLib.tissue.mask_reading import read_mask
from MammoDensityLib.uncertainty.readouts import read_out, readouts_of

from ...data.cache import cached, read_array, read_entry, write_entry
from ...data.examples import Example
from .recipe import TissueRecipe
from .targets import dense_percent, drawn_layers, model_labelled_layers

_VERSION = 1  # Raise it when the field or its mask changes. Checkpoints of earlier fields are then refused.
_LEAST_BREAST = 0.15  # Of the field.


@dataclass(frozen=True)
class TrainingField:
    """``exam`` numbers the exams. The mask is ``drawn`` if a table gave it, and else model-labelled."""

    file: Path
    view: str | None
    exam: int
    drawn: bool

    @cached_property
    def share(self) -> float:
        """Of the breast that is dense. NaN if there is next to no breast."""
        body, muscle, dense = self.layers()[2:5]
        breast = (body > 0.5) & (muscle <= 0.5)
        return float(dense[breast].mean()) if breast.mean() > _LEAST_BREAST else np.nan

    def layers(self) -> np.ndarray:
        """Those of ``targets.LAYERS``."""
        return read_array(self.file).astype(np.float32)


@dataclass(frozen=True)
class FieldCache:
    folder: Path
    recipe: TissueRecipe

    def field(self, example: Example) -> TrainingField | None:
        """``None`` for an image that cannot be model-labelled. A drawn mask that does not fit raises."""
        info = example.info
        if info.tissue_mask:
            drawn = read_mask(info.tissue_mask, info.shape or ())
            source: object = hashlib.sha256(drawn.tobytes()).hexdigest()
        else:
            drawn = None
            source = (self._model.hash, info.view, info.labels.density, info.labels.vas, self.recipe.vas_medians)
        upright = example.pixel_hash + str(info.declared_turn)
        file = self.folder / f"{digest(_VERSION, upright, self.recipe.size, source)}.safetensors"
        if not read_entry(file):
            if (layers := self._layers(read_mammogram(info, rows_to_decode(self.recipe.spec)), drawn)) is None:
                return None
            write_entry(file, {"array": layers.astype(np.float16)})
        return TrainingField(file, info.view, example.exam, drawn is not None)

    def _layers(self, mammogram: Mammogram, drawn: np.ndarray | None) -> np.ndarray | None:
        field, info, size = find_field(working_pixels(mammogram)), mammogram.info, self.recipe.size
        if drawn is not None:
            if field is None:
                raise UnusableImageError("shows no breast for its tissue mask to lie on")
            return drawn_layers(field, mammogram.turn.apply(drawn), size)
        prediction = self._prediction(mammogram)
        # The rules that find the anatomy fail on an implant. The network learns implants from augmentation instead.
        if field is None or prediction["unfamiliar"]:
            return None
        percent = dense_percent(float(prediction["vas"]), info.labels, self.recipe.vas_medians)
        return model_labelled_layers(field, prediction["evidence"].astype(np.float32), percent, info.view, size)

    def _prediction(self, mammogram: Mammogram) -> dict[str, np.ndarray]:
        """The density model's, cached apart because it takes most of the time and no key of the recipe changes it."""
        key = digest("prediction", mammogram.pixel_hash + str(mammogram.turn), self._model.hash)
        return cached(self.folder / f"{key}.safetensors", lambda: self._predict(mammogram))

    def _predict(self, mammogram: Mammogram) -> dict[str, np.ndarray]:
        model = self._model
        seen, head = prepare(mammogram, model.bundle.preprocessing), model.bundle.heads["vas"]
        [prediction] = model.run([seen], evidence=True)
        evidence = make_preview(np.zeros(GRID), seen, prediction.evidence).evidence
        if evidence is None:
            raise MammoDensityError(f"The density_model {self.recipe.density_model} gives no evidence map.")
        vas = read_out(prediction.logits["vas"][None], head, readouts_of(head.kind)[0]).mean[0]
        unfamiliar = bool(seen.ood_reasons)
        return {"evidence": evidence.astype(np.float16), "vas": np.array(vas), "unfamiliar": np.array(unfamiliar)}

    @cached_property
    def _model(self) -> Model:
        if (folder := model_folders(self.recipe.density_model).get("vas")) is None:
            raise MammoDensityError(f"The density_model {self.recipe.density_model} gives no VAS.")
        return Model(folder, "cpu")
