"""Where a network runs."""

import re

import torch

from ..errors import MammoDensityError


def choose_device(name: str) -> torch.device:
    """``auto`` is CUDA when there is one, and the CPU otherwise."""
    wanted = str(name).strip().lower()
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", wanted):
        raise MammoDensityError(f"The device must be auto, cpu, cuda or cuda:N; found {name!r}.")
    device = torch.device(wanted)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise MammoDensityError(
            f"There is no device {wanted}: torch {torch.__version__} sees {torch.cuda.device_count()} CUDA devices. "
            "Choose the device cpu or auto."
        )
    return device
