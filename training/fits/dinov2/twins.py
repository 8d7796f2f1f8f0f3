"""Each image's twin: the same breast with a device or a mark on it, or converted from a simulated raw image.

Twins are made before preprocessing, so the network learns to ignore what that leaves of the difference.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.pipeline.decode import read_and_prepare
from MammoDensityLib.preprocessing import prepare
from MammoDensityLib.preprocessing.spec import Preprocessing
from MammoDensityLib.progress import progress_bar

from ...data import painted_objects, raw_twins
from ...data.cache import cached, code_key, read_array
from ...data.examples import Example

_RAW_SHARE = 0.65  # Of the digital images. The others, and all films, get an object.


def make_twins(examples: Sequence[Example], spec: Preprocessing, workers: int) -> None:
    def make(example: Example) -> None:
        cached(_file(example), partial(_twin, example, spec))

    with ThreadPoolExecutor(workers or 1) as threads, progress_bar("Making twins") as progress:
        for done, _ in enumerate(threads.map(make, examples), 1):
            progress(done, len(examples))


def read_twin(example: Example) -> np.ndarray:
    return read_array(_file(example)).astype(np.float32)


def _file(example: Example) -> Path:
    makers = code_key(Path(__file__), Path(painted_objects.__file__), Path(raw_twins.__file__))
    return example.file.with_suffix(f".twin-{makers[:8]}-{example.film:d}.safetensors")


def _twin(example: Example, spec: Preprocessing) -> dict[str, np.ndarray]:
    """The image itself stands in for a twin that cannot be measured."""
    random = np.random.default_rng(int(example.pixel_hash, 16))
    try:
        mammogram, _ = read_and_prepare(example.info, (spec,))
        raw = None if example.film or random.random() > _RAW_SHARE else raw_twins.raw_twin(mammogram.pixels, random)
        if raw is None:
            pixels, _ = painted_objects.painted(mammogram.pixels, random.choice(painted_objects.TRAINED), random)
            twin = prepare(replace(mammogram, pixels=pixels), spec)
        else:
            twin = prepare(
                replace(mammogram, pixels=raw, info=replace(mammogram.info, kind="raw", logarithmic=False)), spec
            )
    except UnusableImageError:
        twin = None
    return {"array": (twin.array if twin and not twin.ood_reasons else example.array()).astype(np.float16)}
