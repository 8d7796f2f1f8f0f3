"""An encoder on torch, which is how it runs on a GPU."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from .architectures import Architecture
from .device import Device
from .network import build_encoder


class TorchEncoder:
    def __init__(self, architecture: Architecture, state: Mapping[str, np.ndarray], device: Device) -> None:
        with torch.device("meta"):  # Every weight is about to be replaced.
            self.module = build_encoder(architecture)
        self.module.load_state_dict({name: torch.tensor(tensor) for name, tensor in state.items()}, assign=True)
        self._device, self._turn = device, threading.Lock()
        self.module.to(str(device), torch.float32).eval().requires_grad_(False)

    @torch.inference_mode()
    def encode(self, arrays: Sequence[np.ndarray], evidence: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """Features, and maps if wanted and to be had. One batch at a time is on the GPU; CUDA's in half precision."""
        with_evidence = getattr(self.module, "features_and_evidence", None) if evidence else None
        batch, cuda = torch.from_numpy(np.stack(arrays)), self._device.type == "cuda"
        with self._turn, torch.autocast("cuda", torch.float16, enabled=cuda):
            batch = (batch.pin_memory() if cuda else batch).to(str(self._device), non_blocking=cuda)
            features, maps = with_evidence(batch) if with_evidence else (self.module(batch), None)
            if not features.isfinite().all():
                raise ArithmeticError("its outputs are not numbers")
            return features.float().cpu().numpy(), None if maps is None else maps.float().cpu().numpy()
