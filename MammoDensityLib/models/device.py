"""Where a network runs. Importing torch takes seconds, so it is asked only when there can be a GPU."""

import ctypes
import os
import re
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..extras import require

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Device:
    """``type`` is auto, cpu, cuda or mps."""

    type: str
    index: int | None = None

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"


CPU = Device("cpu")


def parse_device(name: object) -> Device:
    match = re.fullmatch(r"(auto|cpu|mps|cuda)|(cuda):(0|[1-9]\d?)", str(name).strip().lower())
    if not match:
        raise MammoDensityError(f"The device must be auto, cpu, cuda, cuda:N or mps; found {name!r}.")
    return Device(match[1]) if match[1] else Device(match[2], int(match[3]))


def find_device(wanted: Device) -> Device:
    """For auto, CUDA or the CPU; a driver that torch cannot use raises torch's own error, which says why."""
    if wanted == CPU or (wanted.type == "auto" and not gpu_is_possible()):
        return CPU
    if wanted.type != "auto":
        return _checked(wanted)
    import torch

    if not torch.cuda.is_available():
        if not (_torch_has_cuda() and _has_driver()):
            return CPU
        torch.cuda.init()
    return Device("cuda")


def choose_device(name: str) -> "torch.device":
    """For training. ``auto`` is CUDA when there is one, and the CPU otherwise."""
    import torch

    wanted = parse_device(name)
    if wanted.type == "auto":
        wanted = Device("cuda") if torch.cuda.is_available() else CPU
    return torch.device(str(find_device(wanted)))


def gpu_is_possible() -> bool:
    """Whether torch is worth asking. Once it is loaded, asking is free."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    return sys.modules.get("torch") is not None or (_torch_has_cuda() and _has_driver())


def _checked(device: Device) -> Device:
    require("torch", f"The device {device}")
    try:
        import torch
    except (ImportError, OSError) as error:
        raise MammoDensityError(
            f"The device {device} needs torch, which cannot be loaded ({error}). Choose the device cpu or auto."
        ) from error
    count = torch.cuda.device_count() if device.type == "cuda" else int(torch.backends.mps.is_available())
    if (device.index or 0) >= count:
        raise MammoDensityError(
            f"There is no device {device}: torch {torch.__version__} sees {count} {device.type.upper()} devices. "
            "Choose the device cpu or auto."
        )
    return device


def _torch_has_cuda() -> bool:
    """A build for ROCm counts: torch calls those GPUs cuda too."""
    try:
        spec = find_spec("torch")
        build = Path(spec.origin).with_name("version.py").read_text("utf-8") if spec and spec.origin else ""
    except (ImportError, OSError):
        return False
    return re.search(r"""^(cuda|hip)\b.*= ['"]""", build, re.MULTILINE) is not None


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # AMD's.
    return True
