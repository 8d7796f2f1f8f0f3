"""A model folder, loaded and ready to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from ..errors import MammoDensityError
from ..preprocessing.spec import NetworkInput
from ..storage.atomic import atomic_path
from ..uncertainty.unfamiliar import PREFIX as FAMILIARITY
from ..uncertainty.unfamiliar import UNLIKE_TRAINING, unfamiliarity
from .bundle import WEIGHTS_FILE, Bundle, model_hash, read_bundle, write_bundle
from .device import choose_device
from .network import Network
from .published import locate

__all__ = ["Model", "Prediction", "choose_device", "save_model"]

_BACKBONE = "encoder.backbone."


@dataclass(frozen=True, eq=False)
class Prediction:
    """One image's outputs. ``doubts`` make it unfamiliar; ``evidence`` covers the network's input."""

    features: np.ndarray
    logits: Mapping[str, np.ndarray]
    doubts: tuple[str, ...] = ()
    evidence: np.ndarray | None = None


class Model:
    def __init__(self, folder: Path, device: str = "auto") -> None:
        self.bundle = read_bundle(folder)
        self.hash = model_hash(folder, self.bundle)
        self.device = choose_device(device)
        with torch.device("meta"):  # Every weight is about to be replaced.
            self.network = Network(self.bundle.architecture, {n: head.kind for n, head in self.bundle.heads.items()})
        try:
            tensors = load_file(folder / WEIGHTS_FILE)
            self._familiarity = {n: tensors.pop(n).float().numpy() for n in [*tensors] if n.startswith(FAMILIARITY)}
            if published := getattr(self.network.encoder, "published", None):
                backbone = self.network.encoder.backbone.select(load_file(locate(published, folder)))
                tensors |= {_BACKBONE + name: tensor for name, tensor in backbone.items()}
            self.network.load_state_dict(tensors, assign=True)
        except (SafetensorError, RuntimeError) as error:
            raise MammoDensityError(f"The weights in {folder} are damaged or are another model's: {error}") from error
        self.network.to(self.device, torch.float32).eval().requires_grad_(False)

    def head_parameters(self, head: str) -> tuple[np.ndarray, np.ndarray]:
        """The weight and the bias of a head."""
        layer = self.network.heads.state_dict()
        return layer[f"{head}.weight"].cpu().numpy(), layer[f"{head}.bias"].cpu().numpy()

    @torch.inference_mode()
    def run(self, inputs: Sequence[NetworkInput], evidence: bool = False) -> list[Prediction]:
        predictions = []
        for batch in batches([image.array for image in inputs], self.device):
            predictions += self.predict(*encode(self.network.encoder, batch, evidence))
        return predictions

    def predict(self, features: torch.Tensor, maps: np.ndarray | None = None) -> list[Prediction]:
        """All that follows the encoder."""
        logits = {name: head(features).cpu().numpy() for name, head in self.network.heads.items()}
        if not all(np.isfinite(values).all() for values in logits.values()):
            raise MammoDensityError(f"The model {self.bundle.name} gave outputs that are not numbers.")
        rows = features.cpu().numpy()
        return [
            Prediction(
                rows[index],
                {name: values[index] for name, values in logits.items()},
                (UNLIKE_TRAINING,) if distance > 1 else (),
                None if maps is None else maps[index],
            )
            for index, distance in enumerate(unfamiliarity(self._familiarity, rows))
        ]


def batches(arrays: Sequence[np.ndarray], device: torch.device) -> list[torch.Tensor]:
    """One pinned batch for CUDA. A CPU is as fast on single images, whose numbers then depend on no other image."""
    if device.type == "cuda" and arrays:
        return [torch.from_numpy(np.stack(arrays)).pin_memory().to(device, non_blocking=True)]
    return [torch.tensor(np.ascontiguousarray(array))[None] for array in arrays]


def encode(encoder: torch.nn.Module, batch: torch.Tensor, evidence: bool) -> tuple[torch.Tensor, np.ndarray | None]:
    """Features in single precision, computed in half precision on CUDA, and maps if wanted and to be had."""
    with_evidence = getattr(encoder, "features_and_evidence", None) if evidence else None
    try:
        with torch.autocast(batch.device.type, torch.float16, enabled=batch.is_cuda):
            features, maps = with_evidence(batch) if with_evidence else (encoder(batch), None)
    except torch.cuda.OutOfMemoryError as error:
        raise MammoDensityError(f"The GPU is out of memory; free it, or choose the device cpu. ({error})") from error
    return features.float(), None if maps is None else maps.cpu().numpy()


def save_model(folder: Path, bundle: Bundle, tensors: Mapping[str, torch.Tensor | np.ndarray]) -> None:
    """``tensors`` are named as in ``Network.state_dict()``, with those of ``fit_familiarity`` beside them."""
    stored = {name: torch.as_tensor(tensor).detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic_path(folder / WEIGHTS_FILE) as scratch:
        scratch.write_bytes(save(stored))
        write_bundle(folder, bundle)
