"""Batch norm over the images of all processes, so that sharing a batch out does not change the model."""

from typing import Any

import torch
from torch import distributed, nn


def share_batch_norm(module: nn.Module, device: torch.device) -> None:
    """Replace the layers in place; their tensors keep their names."""
    if device.type == "cuda":
        nn.SyncBatchNorm.convert_sync_batchnorm(module)
        return
    for name, child in module.named_children():
        if isinstance(child, nn.BatchNorm2d):
            shared = _CpuSyncBatchNorm(child.num_features)
            shared.load_state_dict(child.state_dict())
            setattr(module, name, shared)
        else:
            share_batch_norm(child, device)


class _Total(torch.autograd.Function):
    """The sum over processes. Each one's loss depends on every term, so the gradients are summed too."""

    @staticmethod
    def forward(context: Any, term: torch.Tensor) -> torch.Tensor:
        total = term.clone()
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> torch.Tensor:
        return _Total.forward(context, gradients[0])


class _CpuSyncBatchNorm(nn.BatchNorm2d):
    """Torch's SyncBatchNorm takes only tensors on a GPU."""

    running_mean: torch.Tensor
    running_var: torch.Tensor
    num_batches_tracked: torch.Tensor
    momentum: float

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return super().forward(maps)
        variance, mean = (moment.double() for moment in torch.var_mean(maps.float(), dim=(0, 2, 3), correction=0))
        moments = torch.stack([torch.ones_like(mean), mean, variance + mean**2])
        count, total, squares = _Total.apply(moments * maps[:, 0].numel())
        mean = total / count
        variance = squares / count - mean**2
        with torch.no_grad():
            self.running_mean.lerp_(mean.float(), self.momentum)
            self.running_var.lerp_((variance * count / (count - 1)).float(), self.momentum)
            self.num_batches_tracked += 1
        scale = self.weight * (variance + self.eps).rsqrt().float()
        return ((maps - mean.float()[:, None, None]) * scale[:, None, None] + self.bias[:, None, None]).to(maps.dtype)
