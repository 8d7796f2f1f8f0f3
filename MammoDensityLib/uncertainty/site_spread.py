"""Sites put their thresholds in different places. At an unknown one, a prediction is the mixture over all of them.

A head's logits are those of an average site. Another site adds ``shift * axis`` to them, with a normal shift.
"""

from collections.abc import Collection

import numpy as np

from .head_kinds import Head
from .vas_estimates import BINS

AXES = {"categories": np.arange(4) - 1.5, "classification": np.log(BINS / (101 - BINS))}
"""By the kind of head. A shift of 1 adds 1 to the log odds of each category over the one below it."""

_SHIFTS = np.linspace(-4, 4, 33)  # In SDs.
_WEIGHTS = np.exp(-(_SHIFTS**2) / 2) / np.exp(-(_SHIFTS**2) / 2).sum()
_WIDE = {"birads": "BI-RADS sets", "vas": "VAS intervals"}


def widened(logits: np.ndarray, head: Head) -> np.ndarray:
    """The logits, (N, outputs), for a site that the head is not calibrated to."""
    if not head.site_spread:
        return logits
    shifted = logits[:, None] + head.site_spread * _SHIFTS[:, None] * AXES[head.kind]
    masses = np.exp(shifted - shifted.max(axis=2, keepdims=True))
    mixture = np.einsum("ns,nsk->nk", _WEIGHTS / masses.sum(axis=2), masses)
    return np.log(np.maximum(mixture, np.finfo(float).tiny))


def note(heads: Collection[str]) -> str:
    """What every display says about the heads, birads or vas, that were widened."""
    wide = " and ".join(wording for head, wording in _WIDE.items() if head in heads)
    return (
        f"The {wide} are wide because the model is not calibrated to your site; "
        "a site profile makes them as narrow or as wide as your readers need."
    )
