"""An encoder's features of whole images, in single precision as in an analysis, and kept in the cache."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np
import torch

from MammoDensityLib.models.tuned import TunedDinov2, gland_shares, patch_weights, pool
from MammoDensityLib.progress import progress_bar

from ...data.cache import cached
from ...heads.evidence import sample_patches
from .augment import augmented
from .ridge import Features
from .tuning_set import TuningSet

_MOST_COPIES = 800
_BATCH = 8
_CHUNK = 256  # Images in one file of the cache.


def features_of(encoder: TunedDinov2, data: TuningSet, cache: Path) -> Features:
    copied = np.arange(min(len(data), _MOST_COPIES))  # The order of the examples is that of their hashes.
    copies = encode(encoder, data[copied], cache, augment=True)
    return Features(encode(encoder, data, cache)["features"], copies["features"], copied)


def encode(encoder: TunedDinov2, data: TuningSet, cache: Path, *, augment: bool = False) -> dict[str, np.ndarray]:
    """A row for each image of features, and of the tokens and ranks that the evidence map is fitted on."""
    network = hashlib.sha256(type(encoder).__name__.encode())
    for tensor in encoder.backbone.state_dict().values():
        network.update(tensor.cpu().numpy().tobytes())
    parts = []
    with progress_bar("Encoding") as progress:
        for first in range(0, len(data), _CHUNK):
            progress(first, len(data))
            inputs = data.inputs(np.arange(first, min(first + _CHUNK, len(data))))
            if augment:
                random = torch.Generator().manual_seed(first)
                inputs = torch.cat([augmented(own, random) for own in inputs.split(16)])
            key = network.copy()
            key.update(inputs.numpy().tobytes())
            path = cache / "features" / f"{key.hexdigest()}.safetensors"
            parts.append(cached(path, partial(_computed, encoder, inputs)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@torch.inference_mode()
def _computed(encoder: TunedDinov2, inputs: torch.Tensor) -> dict[str, np.ndarray]:
    """Images of about as many patches go together, since each pass rounds an int8 network's weights anew."""
    rows: dict[int, dict[str, np.ndarray]] = {}
    for chosen in (patch_weights(inputs) > 0).sum(dim=(1, 2)).argsort(stable=True).split(_BATCH):
        batch = inputs[chosen].to(encoder.evidence.weight.device)
        weights = patch_weights(batch)
        tokens = encoder.tokens(batch, weights)
        arrays = (each.cpu().numpy() for each in (pool(tokens, gland_shares(weights)), batch[:, :2], tokens, weights))
        for number, (features, *image) in zip(chosen.tolist(), zip(*arrays, strict=True), strict=True):
            rows[number] = {"features": features, **sample_patches(image[0], image[1], image[2], number)}
    return {name: np.stack([rows[number][name] for number in sorted(rows)]) for name in rows[0]}
