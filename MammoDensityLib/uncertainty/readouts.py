"""From a VAS head's outputs to estimates: the four read-outs of Squires et al., and the regression head's."""

import numpy as np

from ..errors import MammoDensityError
from . import classification, ordinal
from .distributions import INNER_EDGES, masses
from .head_kinds import OUTPUT_COUNTS, Head
from .vas_estimates import BINS, VasEstimates

_READOUTS = {
    "regression": ("residual",),
    "classification": ("distribution-free", "gamma"),
    "ordinal": ("distribution-free", "logistic"),
}
_FROM_LOGITS = {
    ("classification", "distribution-free"): classification.distribution_free,
    ("classification", "gamma"): classification.gamma,
    ("ordinal", "distribution-free"): ordinal.distribution_free,
    ("ordinal", "logistic"): ordinal.logistic,
}
_LARGEST_LOGIT = 1e30  # Infinite logits mean certainty, and must not become inf - inf.


def readouts_of(kind: str) -> tuple[str, ...]:
    """The read-outs that suit a kind of head. The first is its default."""
    if kind not in _READOUTS:
        raise MammoDensityError(f"A VAS head is of the kind {', '.join(_READOUTS)}; found {kind!r}.")
    return _READOUTS[kind]


def check_readout(kind: str, readout: str) -> None:
    suitable = readouts_of(kind)
    if readout not in suitable:
        raise MammoDensityError(
            f"The read-out {readout!r} does not suit this model's {kind} head, which has "
            f"{' and '.join(map(repr, suitable))}. Leave the read-out unset to get {suitable[0]!r}."
        )


def read_out(logits: np.ndarray, head: Head, readout: str) -> VasEstimates:
    """``logits`` is (N, 100), before the softmax or the sigmoids; a regression head's is (N, 1), in VAS points."""
    check_readout(head.kind, readout)
    logits = np.clip(np.asarray(logits, dtype=np.float64), -_LARGEST_LOGIT, _LARGEST_LOGIT)
    if logits.shape[1:] != (OUTPUT_COUNTS[head.kind],):
        raise ValueError(f"Expected logits of shape (N, {OUTPUT_COUNTS[head.kind]}); found {logits.shape}.")
    if np.isnan(logits).any():
        raise MammoDensityError("The model's VAS head gave values that are not numbers: its weights may be damaged.")
    if head.kind == "regression":
        return _residual(logits[:, 0], head.residual_sd)
    return _FROM_LOGITS[head.kind, readout](logits)


def _residual(predicted: np.ndarray, residual_sd: float | None) -> VasEstimates:
    """A normal distribution with the same SD for every image, since the head knows nothing of its own error."""
    from scipy.special import ndtr

    if residual_sd is None or not 0 <= residual_sd < np.inf:
        raise MammoDensityError(
            f"A regression head needs residual_sd, its error on validation patients; found {residual_sd}. "
            "Train the model again with a validation split."
        )
    mean = np.clip(predicted, BINS[0], BINS[-1])
    sd = np.full_like(mean, residual_sd)
    distribution = masses(ndtr((INNER_EDGES - mean[:, None]) / max(residual_sd, 1e-6)))
    return VasEstimates(mean, sd, distribution, sd, np.zeros(len(mean), dtype=bool))
