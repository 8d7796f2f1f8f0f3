"""The third default model's input: that of upright.py, with devices and marks painted over."""

from dataclasses import replace

from ..io.images.raw import as_processed
from ..io.mammogram import Mammogram
from ..reasons import Reason
from . import upright
from .foreign_objects import find_objects
from .paddle import find_paddle
from .spec import NetworkInput

_NOTED, _MOST_HIDDEN = 0.003, 0.25  # Of the breast.
_FRAME = Reason("paddle", "it seems to show the frame of a spot or magnification paddle")


def prepare(mammogram: Mammogram, shape: tuple[int, int]) -> NetworkInput:
    mammogram = as_processed(mammogram)
    objects = find_objects(mammogram.pixels)
    seen, paddle = upright.prepare(replace(mammogram, pixels=objects.pixels), shape), find_paddle(objects)
    ood_reasons = {
        "it shows a spot or magnification paddle": paddle.frame and paddle.arm,
        "devices or marks hide much of the breast": objects.hidden > _MOST_HIDDEN,
    }
    note = f"devices, marks or calcifications on {100 * objects.hidden:.1f}% of the breast were left out"
    return replace(
        seen,
        ood_reasons=(*seen.ood_reasons, *(text for text, holds in ood_reasons.items() if holds)),
        notes=(note,) if objects.hidden >= _NOTED else (),
        warnings=(_FRAME,) if paddle.frame or paddle.arm else (),
    )
