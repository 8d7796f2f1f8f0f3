"""The frozen encoder's features of each image and of its altered copies, cached on disk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.numpy import save
from safetensors.torch import load_file

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.io.mammogram import Exam, ImageInfo, info_of
from MammoDensityLib.models.device import choose_device
from MammoDensityLib.models.model import Model
from MammoDensityLib.models.outputs import ExamOutputs, ImageOutputs
from MammoDensityLib.models.pooled import PooledDinov2, pool
from MammoDensityLib.models.published import fetch
from MammoDensityLib.pipeline.decode import read_and_prepare
from MammoDensityLib.preprocessing import Preprocessing, prepare
from MammoDensityLib.progress import progress_bar
from MammoDensityLib.results import Skipped
from MammoDensityLib.storage.atomic import atomic_path

from ..cache import LIBRARY, UNREADABLE, code_key, file_key
from .copies import exported, restyled
from .evidence import sample_patches

COPIES = {"restyled": restyled, "exported": exported}
_MAKERS = (
    *(LIBRARY / "models" / name for name in ("dinov2.py", "pooled.py")),
    *(Path(__file__).with_name(name) for name in ("copies.py", "evidence.py", "features.py")),
)


@dataclass(frozen=True, eq=False)
class Encoded:
    """``arrays`` holds features under original and each name in ``COPIES``, and a few tokens with their ranks."""

    info: ImageInfo
    pixel_hash: str
    doubts: tuple[str, ...]
    arrays: dict[str, np.ndarray]


class Encoder:
    def __init__(self, spec: Preprocessing, cache: Path, device: str = "auto") -> None:
        self._spec, self._cache, self._device = spec, cache, choose_device(device)
        self._network = PooledDinov2()
        backbone = self._network.backbone
        backbone.load_state_dict(backbone.select(load_file(fetch(self._network.published))))
        self._network.to(self._device).eval()

    def encode(self, exams: Sequence[Exam], *, copies: bool) -> list[list[Encoded | Skipped]]:
        """A list for each exam."""
        encoded: list[list[Encoded | Skipped]] = []
        done, total = 0, sum(len(exam.images) for exam in exams)
        with progress_bar("Encoding") as progress:
            for exam in exams:
                encoded.append([self._entry(info_of(source), copies) for source in exam.images])
                done += len(exam.images)
                progress(done, total)
        return encoded

    def _entry(self, info: ImageInfo, copies: bool) -> Encoded | Skipped:
        try:
            key = file_key(info, self._spec, code_key(*_MAKERS), self._network.published, torch.__version__)
            path = self._cache / key[:2] / f"{key}.safetensors"
            entry = _read(path, info)
            if entry is None or (copies and not COPIES.keys() <= entry.arrays.keys()):
                entry = self._compute(info, copies)
                metadata = {"pixel_hash": entry.pixel_hash, "doubts": json.dumps(entry.doubts)}
                with atomic_path(path) as scratch:
                    scratch.write_bytes(save(entry.arrays, metadata))
        except (UnusableImageError, OSError) as error:
            return Skipped(info.path, str(error))
        return entry

    @torch.inference_mode()
    def _compute(self, info: ImageInfo, copies: bool) -> Encoded:
        mammogram, inputs = read_and_prepare(info, (self._spec,))
        seen, seed = inputs[self._spec], int(mammogram.pixel_hash, 16)
        tokens, weights = self._network.tokens(self._batch(seen.array))
        arrays = {"original": pool(tokens, weights)[0].cpu().numpy()}
        arrays |= sample_patches(seen.array, tokens[0, 0].cpu().numpy(), weights[0, 0].cpu().numpy(), seed)
        for number, (name, alter) in enumerate(COPIES.items() if copies else (), 1):
            copy = replace(mammogram, pixels=alter(mammogram.pixels, np.random.default_rng([seed, number])))
            arrays[name] = self._network(self._batch(prepare(copy, self._spec).array))[0].cpu().numpy()
        return Encoded(info, mammogram.pixel_hash, seen.ood_reasons, arrays)

    def _batch(self, array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, device=self._device)[None]


def _read(path: Path, info: ImageInfo) -> Encoded | None:
    try:
        with safe_open(path, "np") as file:
            metadata, names = file.metadata(), file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
        return Encoded(info, metadata["pixel_hash"], tuple(json.loads(metadata["doubts"])), arrays)
    except UNREADABLE:
        return None


def outputs_of(folder: Path, exams: Sequence[Exam], cache: Path) -> list[ExamOutputs]:
    """What ``Pipeline.outputs`` gives for a model of this recipe, from cached features."""
    model = Model(folder, "cpu")

    def outputs(image: Encoded) -> ImageOutputs:
        (prediction,) = model.predict(image.arrays["original"][None])
        features = dict.fromkeys(prediction.logits, prediction.features)
        return ImageOutputs(
            image.info, image.pixel_hash, features, prediction.logits, image.doubts + prediction.ood_reasons
        )

    return [
        ExamOutputs(
            exam.id,
            exam.patient_id,
            tuple(outputs(image) for image in images if isinstance(image, Encoded)),
            tuple(image for image in images if isinstance(image, Skipped)),
        )
        for exam, images in zip(
            exams, Encoder(model.bundle.preprocessing, cache).encode(exams, copies=False), strict=True
        )
    ]
