"""A model folder, loaded and ready to run: its encoder on ONNX Runtime or on a GPU, and its heads in NumPy."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..errors import MammoDensityError
from ..preprocessing.spec import NetworkInput
from ..uncertainty.difficulty import with_difficulty
from ..uncertainty.head_kinds import OUTPUT_COUNTS
from ..uncertainty.unfamiliar import PREFIX as FAMILIARITY
from ..uncertainty.unfamiliar import UNLIKE_TRAINING, percentile_of, unfamiliarity
from .architectures import Architecture, architecture_named
from .bundle import WEIGHTS_FILE, Bundle, model_hash, read_bundle, write_bundle
from .device import CPU, Device, find_device, parse_device
from .folders import Folders, model_folders, weights_checksum
from .onnx_graph import Graph, check_shapes, needed_shapes
from .published import read_backbone
from .weights import Tensors, damaged_weights, merged, read_tensors, write_tensors


@dataclass(frozen=True, eq=False)
class Prediction:
    """One image's outputs. ``ood_reasons`` make it unfamiliar; ``evidence`` covers the network's input."""

    features: np.ndarray
    logits: Mapping[str, np.ndarray]
    ood_reasons: tuple[str, ...] = ()
    evidence: np.ndarray | None = None
    distance_percentile: float | None = None


class Encoder(Protocol):
    def encode(self, arrays: Sequence[np.ndarray], evidence: bool) -> tuple[np.ndarray, np.ndarray | None]: ...


class OnnxEncoder:
    """A CPU is as fast on single images as on a batch, and their numbers then depend on no other image."""

    def __init__(self, architecture: Architecture, state: Tensors, size: tuple[int, int] | None = None) -> None:
        shapes = needed_shapes(architecture.graph)
        if unused := [name for name in state if name not in shapes and not name.endswith("num_batches_tracked")]:
            raise ValueError(f"{architecture.name} has no place for the tensor {unused[0]}")
        self._graph = Graph(architecture.graph, state, size)

    def encode(self, arrays: Sequence[np.ndarray], evidence: bool) -> tuple[np.ndarray, np.ndarray | None]:
        runs = [self._graph.run(array[None]) for array in arrays]
        maps = np.concatenate([run["evidence"] for run in runs]) if evidence and "evidence" in runs[0] else None
        return np.concatenate([run["features"] for run in runs]), maps


class Model:
    """Under the device auto, a GPU that fails gives way to the CPU, and ``notice`` then says why."""

    def __init__(self, folder: Path, device: str = "auto") -> None:
        self.folder, self.bundle = folder, read_bundle(folder)
        self.architecture = architecture_named(self.bundle.architecture)
        self.hash = model_hash(folder, self.bundle)
        self.notice: str | None = None
        self._wanted, self._switching = parse_device(device), threading.Lock()
        self._tensors = read_tensors(folder / WEIGHTS_FILE, weights_checksum(self.bundle))
        self._familiarity = {name: tensor for name, tensor in self._tensors.items() if name.startswith(FAMILIARITY)}
        self._check_heads()
        self.device, self._encoder = self._start()

    def head_parameters(self, head: str) -> tuple[np.ndarray, np.ndarray]:
        """The weight and the bias of a head."""
        weight, bias = (self._tensors[f"heads.{head}.{part}"] for part in ("weight", "bias"))
        return weight.astype(np.float32, copy=False), bias.astype(np.float32, copy=False)

    def encoder_state(self) -> Tensors:
        """The encoder's tensors, the published ones among them, named as in its ``state_dict()``."""
        own = {n.removeprefix("encoder."): tensor for n, tensor in self._tensors.items() if n.startswith("encoder.")}
        published = self.architecture.published
        backbone = read_backbone(published, self.folder, needed_shapes(self.architecture.graph)) if published else {}
        try:
            return merged(backbone, own)
        except ValueError as error:
            raise damaged_weights(self.folder, error) from error

    def run(self, inputs: Sequence[NetworkInput], evidence: bool = False) -> list[Prediction]:
        if not inputs:
            return []
        arrays, encoder = [image.array for image in inputs], self._encoder
        try:
            encoded = encoder.encode(arrays, evidence)
        except Exception as error:  # A GPU's failures come as many kinds of error.
            if isinstance(encoder, OnnxEncoder):
                raise
            with self._switching:
                if self._encoder is encoder:
                    self.device, self._encoder = self._give_up_gpu(error, self.encoder_state())
            encoded = self._encoder.encode(arrays, evidence)
        return self.predict(*encoded)

    def predict(self, features: np.ndarray, maps: np.ndarray | None = None) -> list[Prediction]:
        """All that follows the encoder; row by row, so that no image's rounding depends on its batch."""
        rows = np.asarray(features)
        return [self._prediction(row, None if maps is None else maps[index]) for index, row in enumerate(rows)]

    def for_difficulty(self, logits: Mapping[str, np.ndarray], features: np.ndarray) -> dict[str, np.ndarray]:
        """The linear heads' logits for one image, with the VAS as wide as that image calls for."""
        return {
            head: with_difficulty(own, features, self._tensors) if head == "vas" else own
            for head, own in logits.items()
        }

    def _prediction(self, features: np.ndarray, evidence: np.ndarray | None) -> Prediction:
        heads = {name: self.head_parameters(name) for name in self.bundle.heads}
        try:
            with np.errstate(all="ignore"):
                logits = {name: weight @ features + bias for name, (weight, bias) in heads.items()}
                logits = self.for_difficulty(logits, features)
                [distance] = unfamiliarity(self._familiarity, features[None])
        except (KeyError, ValueError) as error:
            raise damaged_weights(self.folder, f"they do not fit {self.architecture.name} ({error!r})") from error
        if not all(np.isfinite(each).all() for each in (*logits.values(), distance, evidence) if each is not None):
            raise MammoDensityError(f"The model {self.bundle.name} gave outputs that are not numbers.")
        return Prediction(
            features,
            logits,
            (UNLIKE_TRAINING,) if distance > 1 else (),
            evidence,
            percentile_of(self._familiarity, distance),
        )

    def _check_heads(self) -> None:
        try:
            for name, head in self.bundle.heads.items():
                check_shapes(self._tensors, {f"heads.{name}.bias": (OUTPUT_COUNTS[head.kind],)})
                width = np.shape(self._tensors.get(f"heads.{name}.weight", 0))[1:2]
                check_shapes(self._tensors, {f"heads.{name}.weight": (OUTPUT_COUNTS[head.kind], *width)})
        except ValueError as error:
            raise damaged_weights(self.folder, error) from error

    def _start(self) -> tuple[Device, Encoder]:
        state = self.encoder_state()
        try:
            if (device := find_device(self._wanted)) != CPU:
                from .torch_encoder import TorchEncoder

                return device, TorchEncoder(self.architecture, state, device)
        except MammoDensityError:
            raise
        except Exception as error:
            return self._give_up_gpu(error, state)
        return CPU, self._on_cpu(state)

    def _on_cpu(self, state: Tensors) -> Encoder:
        try:
            spec = self.bundle.preprocessing
            return OnnxEncoder(self.architecture, state, (spec.rows, spec.columns))
        except ValueError as error:
            raise damaged_weights(self.folder, error) from error

    def _give_up_gpu(self, error: Exception, state: Tensors) -> tuple[Device, Encoder]:
        encoder = self._on_cpu(state)  # First, since weights that do not fit are no fault of the GPU.
        reason = (str(error).strip() or repr(error)).partition("\n")[0].rstrip(".")
        if self._wanted.type != "auto":
            raise MammoDensityError(
                f"The device {self._wanted} failed: {reason}. Free it, or choose the device cpu or auto."
            ) from error
        self.notice = f"Ran on the CPU, because the GPU failed: {reason}."
        return CPU, encoder


def load_models(model: Folders, device: str) -> dict[str, Model]:
    """The model of each head. A folder that serves both is loaded once."""
    folders = model_folders(model)
    loaded = {folder: Model(folder, device) for folder in set(folders.values())}
    return {head: loaded[folder] for head, folder in folders.items()}


def save_model(folder: Path, bundle: Bundle, tensors: Mapping[str, Any]) -> None:
    """``tensors``, torch's or NumPy's, are named as in ``Network.state_dict()``; ``fit_familiarity``'s go beside."""
    arrays = {name: np.asarray(t.detach().cpu() if hasattr(t, "detach") else t) for name, t in tensors.items()}
    write_bundle(folder, replace(bundle, weights_sha256=write_tensors(folder / WEIGHTS_FILE, arrays)))
