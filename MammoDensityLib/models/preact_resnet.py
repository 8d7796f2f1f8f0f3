"""The encoder of Matthews et al.: a pre-activation ResNet-34 (He et al. 2016) with group norm (Wu and He 2018)."""

import torch
from torch import nn
from torch.nn.functional import max_pool2d, relu

from .resnet import Stage, convolution

_GROUPS = 32


class _Block(nn.Module):
    """Norm and ReLU come before each convolution, so that nothing stands on the path of the identity."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.norm1, self.conv1 = nn.GroupNorm(_GROUPS, inputs), convolution(inputs, outputs, 3, stride)
        self.norm2, self.conv2 = nn.GroupNorm(_GROUPS, outputs), convolution(outputs, outputs, 3)
        self.projection = convolution(inputs, outputs, 1, stride) if stride > 1 else None

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        activated = relu(self.norm1(maps))
        shortcut = maps if self.projection is None else self.projection(activated)
        return shortcut + self.conv2(relu(self.norm2(self.conv1(activated))))


class PreActResNet34(nn.Module):
    """Takes one channel in 0..1. No image's output depends on the others in its batch."""

    feature_count = 512

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.norm1 = convolution(1, 64, 7, 2), nn.GroupNorm(_GROUPS, 64)
        self.layer1 = Stage(_Block, 64, 64, 3)
        self.layer2 = Stage(_Block, 64, 128, 4)
        self.layer3 = Stage(_Block, 128, 256, 6)
        self.layer4 = Stage(_Block, 256, 512, 3)
        self.final_norm = nn.GroupNorm(_GROUPS, 512)
        # He's initialisation. Torch's default is 2.4 times smaller, which makes each of Adam's steps that much larger.
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and not layer.weight.is_meta:
                nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        maps = max_pool2d(relu(self.norm1(self.conv1(images))), 3, 2, 1)
        maps = self.layer4(self.layer3(self.layer2(self.layer1(maps))))
        return relu(self.final_norm(maps)).mean(dim=(2, 3))
