"""The encoded images of several tables, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import Exam
from MammoDensityLib.io.tables.labels import listed
from MammoDensityLib.results import Skipped

from ..data import Example
from ..links import Rows
from .features import COPIES, Encoded, Encoder


@dataclass(frozen=True, eq=False)
class Sample(Rows):
    """The features of each image, and of its altered copies."""

    original: np.ndarray
    restyled: np.ndarray
    exported: np.ndarray


def sample_of(examples: Sequence[Example], encoder: Encoder) -> Sample:
    [images] = encoder.encode([Exam("", None, tuple(example.info for example in examples))], copies=True)
    if lost := [f"{image.path}: {image.reason}" for image in images if isinstance(image, Skipped)]:
        raise MammoDensityError(f"Images that passed the data check could not be encoded:\n{listed(lost)}")
    encoded = [image for image in images if isinstance(image, Encoded)]
    return Sample(
        images=np.array(encoded, dtype=object),
        **{name: np.array([image.arrays[name] for image in encoded]) for name in ("original", *COPIES)},
        source=np.unique([example.source.name for example in examples], return_inverse=True)[1],
        patient=np.array([example.patient for example in examples]),
        exam=np.array([example.exam for example in examples], dtype=int),
        film=np.array([example.film for example in examples], dtype=bool),
        density=np.array([example.info.labels.density for example in examples], dtype=float),
        vas=np.array([example.info.labels.vas for example in examples], dtype=float),
    )
