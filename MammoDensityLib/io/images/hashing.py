"""Short hashes by which a model or a profile recognises the images that it was fitted on.

Model folders and profiles store them, so they must never change.
"""

import hashlib

import numpy as np

_ROWS_HASHED = 64


def hash_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def hash_pixels(values: np.ndarray) -> str:
    """A hash of the shape and of evenly spaced rows, whatever the type and byte order that hold the values."""
    rows = values[:: max(1, len(values) // _ROWS_HASHED)]
    with np.errstate(over="ignore"):
        return hash_bytes(repr(values.shape).encode() + rows.astype("<f4").tobytes())
