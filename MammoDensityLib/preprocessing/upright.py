"""The second default model's input: the crop of breast.py, the same however the picture is turned or flipped."""

from dataclasses import replace

import numpy as np

from ..io.images.raw import as_processed
from ..io.mammogram import Mammogram
from .breast import cut_out, is_plausible
from .equalised import is_equalised
from .orientation import is_on_its_side
from .outline import find_breast
from .spec import NetworkInput

_EQUALISED = "its histogram has been equalised, which hides how much of the breast is bright"


def prepare(mammogram: Mammogram, shape: tuple[int, int]) -> NetworkInput:
    mammogram = as_processed(mammogram)
    breast, air = find_breast(mammogram.pixels)
    transposed = is_plausible(breast) and is_on_its_side(breast)
    if transposed:
        mammogram = replace(mammogram, pixels=np.ascontiguousarray(mammogram.pixels.T))
        breast, air = find_breast(mammogram.pixels)
    seen = cut_out(mammogram, breast, air, shape, find_top=True)
    if transposed and seen.placement:
        left, top, right, bottom = seen.placement.box
        seen = replace(seen, placement=replace(seen.placement, box=(top, left, bottom, right), transposed=True))
    return (
        replace(seen, ood_reasons=(*seen.ood_reasons, _EQUALISED))
        if is_equalised(mammogram.pixels, breast.mean())
        else seen
    )
