"""The loss of the tissue network, for a batch."""

import torch
from monai.losses import DiceLoss
from torch.nn import functional

from MammoDensityLib.tissue.label_image import MUSCLE, NON_DENSE

from .batches import Batch

_DICE = DiceLoss(batch=True, smooth_nr=1, smooth_dr=1)
_SHARE_WEIGHT = 0.5
_VIEW_WEIGHT = 0.15
_LONE_SHARE_WEIGHT = 2.5  # Of a model-labelled share, which is all that its image teaches of dense tissue.
_AGREEMENT_WEIGHT = 0.3
# A model's VAS leans to the middle. A stretch of the logits about a share of 30% brings the categories' medians near
# to the published ones.
_STRETCH, _MIDDLE = 1.25, -0.85


def tissue_loss(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    body, muscle, dense, sure = functional.avg_pool2d(batch.targets, 2).unbind(1)
    body_logit, muscle_logit, dense_logit, oblique_logit = logits.unbind(1)
    breast = (body - muscle).clamp(min=0)
    # Each map is judged only inside the one before it, so that it runs on smoothly past that one's edge.
    loss = 3 * functional.binary_cross_entropy_with_logits(body_logit, body.clamp(0, 1))
    loss += 3 * _cross_entropy(muscle_logit, muscle, body, sure)
    loss += _DICE((muscle_logit.sigmoid() * body * sure)[:, None], (muscle * sure)[:, None])
    loss += _cross_entropy(dense_logit[batch.exact], *(each[batch.exact] for each in (dense, breast, sure)))
    loss += _share_loss(_mean(dense_logit.sigmoid(), breast), dense.sum((1, 2)) / (breast.sum((1, 2)) + 1), batch)
    oblique = batch.oblique
    known = ~oblique.isnan()
    views = functional.binary_cross_entropy_with_logits(
        _mean(oblique_logit, body)[known], 0.01 + 0.98 * oblique[known], reduction="sum"
    )
    return loss + _VIEW_WEIGHT * views / len(logits)


def pixel_accuracy(logits: torch.Tensor, targets: torch.Tensor) -> float:
    """The share of the pixels that get the label of their mask."""

    def labels(body: torch.Tensor, muscle: torch.Tensor, dense: torch.Tensor) -> torch.Tensor:
        return body * torch.where(muscle, MUSCLE, NON_DENSE + dense)

    wanted = functional.avg_pool2d(targets, 2) > 0.5
    same = labels(*(logits[:, :3] > 0).unbind(1)) == labels(*wanted[:, :3].unbind(1))
    return same[wanted[:, 3]].float().mean().item()


def _share_loss(found: torch.Tensor, wanted: torch.Tensor, batch: Batch) -> torch.Tensor:
    """Pixels alone would leave the percentage to chance in fatty breasts, where few of them are at stake."""
    wanted = wanted.logit(0.005)
    errors = found.logit(0.005) - torch.where(batch.exact, wanted, _MIDDLE + _STRETCH * (wanted - _MIDDLE))
    loss = _SHARE_WEIGHT * (_huber(errors) * torch.where(batch.exact, 1, _LONE_SHARE_WEIGHT)).mean()
    if batch.pairs:
        # The network may differ from the label, but by the same in all of an exam. Reframing moves both shares alike.
        first, second = errors[: 2 * batch.pairs].view(-1, 2).unbind(1)
        loss += _AGREEMENT_WEIGHT * _huber(first - second).mean()
    return loss


def _huber(errors: torch.Tensor) -> torch.Tensor:
    return functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=0.5, reduction="none")


def _cross_entropy(logit: torch.Tensor, part: torch.Tensor, whole: torch.Tensor, sure: torch.Tensor) -> torch.Tensor:
    share = (part / whole.clamp(min=1e-3)).clamp(0, 1)
    return _mean(functional.binary_cross_entropy_with_logits(logit, share, reduction="none"), whole * sure).mean()


def _mean(values: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return (values * weights).sum((1, 2)) / (weights.sum((1, 2)) + 1)
