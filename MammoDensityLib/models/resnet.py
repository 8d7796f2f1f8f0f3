"""ResNet-18 (He et al. 2016), the encoder of Squires et al., with the parameter names of the published weights."""

from collections.abc import Callable

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn.functional import max_pool2d, relu
from torch.utils.checkpoint import checkpoint

from .published import RESNET18, fetch

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_SD = (0.229, 0.224, 0.225)


class Stage(nn.Sequential):
    """Residual blocks of one width. A stage that widens also halves the resolution.

    With ``recompute``, only each block's input is kept for the backward pass: gradient checkpointing.
    """

    def __init__(self, block: Callable[[int, int, int], nn.Module], inputs: int, outputs: int, depth: int) -> None:
        first = block(inputs, outputs, 1 if inputs == outputs else 2)
        super().__init__(first, *(block(outputs, outputs, 1) for _ in range(depth - 1)))
        self.recompute = False

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        for block in self:
            maps = checkpoint(block, maps, use_reentrant=False) if self.recompute and self.training else block(maps)
        return maps


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = convolution(outputs, outputs, 3), nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = nn.Sequential(convolution(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        residual = self.bn2(self.conv2(relu(self.bn1(self.conv1(maps)))))
        return relu(self.downsample(maps) + residual)


class ResNet18(nn.Module):
    """Takes one channel in 0..1, which it copies to three and normalises as ImageNet's pictures were."""

    feature_count = 512
    mean: torch.Tensor
    sd: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, values in (("mean", _IMAGENET_MEAN), ("sd", _IMAGENET_SD)):
            # No file holds these, so they must be real even when the network is built on the meta device.
            self.register_buffer(name, torch.tensor(values, device="cpu").view(3, 1, 1), persistent=False)
        self.conv1, self.bn1 = convolution(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.layer1 = Stage(_Block, 64, 64, 2)
        self.layer2 = Stage(_Block, 64, 128, 2)
        self.layer3 = Stage(_Block, 128, 256, 2)
        self.layer4 = Stage(_Block, 256, 512, 2)

    def load_imagenet(self) -> None:
        """Every published tensor but those of the 1000-class layer."""
        tensors = load_file(fetch(RESNET18))
        self.load_state_dict({name: tensor for name, tensor in tensors.items() if not name.startswith("fc.")})

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = max_pool2d(relu(self.bn1(self.conv1((images - self.mean) / self.sd))), 3, 2, 1)
        return self.layer4(self.layer3(self.layer2(self.layer1(maps)))).mean(dim=(2, 3))
