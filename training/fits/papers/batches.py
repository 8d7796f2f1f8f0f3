"""Cached images as batches of tensors. Only the next few passes are ever in memory."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ...data.cache import read_array
from ...data.examples import Example
from .sampling import Pass

_READ_AHEAD = 4


@dataclass(frozen=True, eq=False)
class LabelledImages:
    """Files of the cache, with a category (0-3) or a VAS for each."""

    files: Sequence[Path]
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.files)

    def load(self, passes: Sequence[Pass], device: torch.device) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Inputs and labels on the device. Threads read ahead, which is all that ready-made arrays need."""
        with ThreadPoolExecutor(_READ_AHEAD) as pool:
            waiting = []
            for part in passes:
                waiting.append(pool.submit(self._read, part.draws, device))
                if len(waiting) > _READ_AHEAD:
                    yield _to_device(waiting.pop(0).result(), device)
            for future in waiting:
                yield _to_device(future.result(), device)

    def _read(self, draws: np.ndarray, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
        images = [
            read_array(self.files[index])[:, :: -1 if up_down else 1, :: -1 if left_right else 1]
            for index, up_down, left_right in draws
        ]
        inputs, labels = torch.from_numpy(np.stack(images)), torch.from_numpy(self.labels[draws[:, 0]])
        if device.type == "cuda":
            with torch.cuda.device(device):  # A new thread starts on GPU 0, and pinning would take memory there.
                return inputs.pin_memory(), labels.pin_memory()
        return inputs, labels


def images_of(examples: Sequence[Example], label: str) -> LabelledImages:
    labels = np.array([getattr(example.info.labels, label) for example in examples], dtype=np.float32)
    return LabelledImages([example.file for example in examples], labels)


def _to_device(batch: tuple[torch.Tensor, torch.Tensor], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    inputs, labels = (tensor.to(device, non_blocking=True).float() for tensor in batch)
    return inputs, labels
