"""Going on from a released model or a folder, with a brake: a few labels must not undo what many have taught."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.bundle import WEIGHTS_FILE, Bundle, TrainingData
from MammoDensityLib.models.folders import RELEASED_DEFAULTS, named
from MammoDensityLib.models.model import Model
from MammoDensityLib.models.network import build_encoder
from MammoDensityLib.models.tuned import TunedDinov2
from MammoDensityLib.models.weights import read_tensors
from MammoDensityLib.uncertainty.site_spread import AXES

from ...heads.linear import Linear
from .recipes import FinetuneRecipe
from .tuning_set import TuningSet

_ARCHITECTURES = {"dinov2-int8": True, "dinov2-tuned": False}
_LEAST_SLOPE = 0.25  # Of the labels on the start's score, in their SDs. A few noisy labels must not turn it over.


@dataclass(frozen=True)
class Start:
    model: Model

    @classmethod
    def named(cls, name: str) -> "Start":
        model = Model(RELEASED_DEFAULTS[0] if name == "default" else named(Path(name).expanduser()), "cpu")
        if model.bundle.architecture not in _ARCHITECTURES:
            raise MammoDensityError(
                f"Training goes on from a model of the recipe default, such as default-2; {name} is a "
                f"{model.bundle.architecture}. Give --start default."
            )
        return cls(model)

    def recipe(self, recipe: FinetuneRecipe) -> FinetuneRecipe:
        """With the start's input and arithmetic."""
        bundle = self.model.bundle
        spec, int8 = bundle.preprocessing, _ARCHITECTURES[bundle.architecture]
        return replace(recipe, size=(spec.rows, spec.columns), unmarked=spec.name == "unmarked", int8=int8)

    def encoder(self) -> TunedDinov2:
        encoder = build_encoder(self.model.architecture)
        encoder.load_state_dict({name: torch.tensor(tensor) for name, tensor in self.model.encoder_state().items()})
        return encoder.requires_grad_(False)

    def score_layer(self, data: TuningSet, features: np.ndarray, rows: np.ndarray) -> Linear:
        """The start's own scores, each with the scale and the offset that fit the labels of the mask ``rows``."""
        heads = self.model.bundle.heads
        weight, bias = np.zeros((2, features.shape[1])), np.zeros(2)
        for column, wanted in enumerate(("birads", "vas")):
            name = wanted if wanted in heads else next(iter(heads))
            axis = np.polyfit(AXES[heads[name].kind], self.model.head_parameters(name)[0], 1)[0]
            if (known := rows & data.known(column)).any():
                scores, labels = features[known] @ axis, data.targets[known, column]
                agreement = np.corrcoef(scores, labels)[0, 1] if scores.std() and labels.std() else 0
                slope = max(agreement, _LEAST_SLOPE) * max(labels.std(), 0.1) / (features @ axis).std()
                weight[column], bias[column] = slope * axis, labels.mean() - slope * scores.mean()
        return Linear(weight, bias)

    def with_own(self, tensors: dict[str, Any]) -> dict[str, Any]:
        """The start's adapters go beside the new ones. Its familiarity stays if too few images gave none."""
        joined = {name: own for name, own in self._tensors.items() if name.startswith(("encoder.", "familiarity."))}
        for name, tensor in tensors.items():
            tensor = np.asarray(tensor.cpu() if isinstance(tensor, torch.Tensor) else tensor)
            axis = {"down": 0, "up": 1}.get(name.rpartition(".")[2])
            joined[name] = (
                np.concatenate([joined[name], tensor], axis) if name in joined and axis is not None else tensor
            )
        return joined

    def inherited(self, bundle: Bundle) -> Bundle:
        """The start's terms and training images hold for its heir too."""
        own, first = bundle.training_data, self.model.bundle
        lists = (
            tuple(sorted({*getattr(own, name), *getattr(first.training_data, name)}))
            for name in ("kinds", "manufacturers", "pixel_hashes")
        )
        terms = [note for note in first.notes if note.startswith("For non-commercial") and note not in bundle.notes]
        return replace(
            bundle,
            version=f"{first.version}-tuned",
            training_data=TrainingData(f"{own.description}, starting from {first.name} {first.version}", *lists),
            licence=f"{bundle.licence} The terms of {first.name} {first.version} apply too: {first.licence}",
            notes=(*terms, *bundle.notes),
        )

    @cached_property
    def _tensors(self) -> dict[str, np.ndarray]:
        return read_tensors(self.model.folder / WEIGHTS_FILE)
