"""The loss of each kind of head, for each image."""

import torch
from torch.nn.functional import cross_entropy

from MammoDensityLib.uncertainty.vas_estimates import BINS


def vas_bins(vas: torch.Tensor) -> torch.Tensor:
    """Bins 1..100. The mean of two readers often ends in .5, and rounding that to even would starve the odd bins."""
    return torch.floor(vas + 0.5).clamp(1, len(BINS)).long()


def losses(kind: str, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Matthews's cross entropy over a-d, or one of the three losses in sections 2.4 to 2.6 of Squires et al."""
    if kind == "categories":
        return cross_entropy(logits, labels.long(), reduction="none")
    if kind == "regression":
        return (logits[:, 0] - labels) ** 2
    bins = vas_bins(labels)
    if kind == "classification":
        return cross_entropy(logits, bins - 1, reduction="none")
    reached = torch.arange(1, len(BINS) + 1, device=labels.device) <= bins[:, None]
    return ((logits.sigmoid() - reached.float()) ** 2).mean(dim=1)
