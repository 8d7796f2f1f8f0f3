"""Linear layers in whole numbers, which a CPU multiplies about twice as fast. Needs only NumPy.

Each token is rounded to 8 bits on its own scale, and each output's weights to 7. With 7, no sum of two products
overflows the 16 bits that a processor without VNNI has for it, so every processor gets the same whole numbers.

First, both are turned by a Hadamard matrix, which leaves their product as it is (Ashkboos et al. 2024). That spreads a
token's few large values over their neighbours, and halves the noise of rounding.
"""

from functools import reduce

import numpy as np

TOKEN_STEPS, WEIGHT_STEPS = 127, 63
LEAST_SCALE = 1e-12
TURN = (reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 5) / np.sqrt(32)).astype(np.float32)
WHOLE, SCALE = ".int8", ".step"
"""A graph takes a weight W as the tensors W.int8, which is transposed, and W.step."""


def rounded_weight(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (outputs, inputs) to whole numbers, (inputs, outputs), and each output's step."""
    weight = (weight.reshape(-1, len(TURN)) @ TURN).reshape(weight.shape)
    step = np.maximum(np.maximum(weight.max(axis=1), -weight.min(axis=1)), np.float32(LEAST_SCALE)) / np.float32(
        WEIGHT_STEPS
    )
    weight /= step[:, None]
    return np.ascontiguousarray(np.rint(weight, out=weight).astype(np.int8).T), step
