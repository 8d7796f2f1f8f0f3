"""The tissue network. Training imports it; analysis runs the graph that is exported from it.

After any change to it, export that again: python -m MammoDensityLib.tissue.unet
"""

import torch
from monai.networks.nets import UNet
from torch import nn

from .model_files import GRAPH, MAPS

_INPUTS, _STEM, _DECODED = 3, 16, 8


class TissueUnet(nn.Module):
    """A logit for each of ``MAPS``, at half the input's resolution.

    Convolutions at the full resolution would double the work, and the image's own pixels restore the detail.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(_INPUTS, _STEM, 4, 2, 1, bias=False), nn.BatchNorm2d(_STEM), nn.ReLU())
        self.unet = UNet(
            spatial_dims=2,
            in_channels=_STEM,
            out_channels=_DECODED,
            channels=(24, 32, 48, 64, 64),
            strides=(2, 2, 2, 2),
            num_res_units=2,
            act="relu",
            norm="batch",
        )
        self.head = nn.Conv2d(_STEM + _DECODED, len(MAPS), 1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        fine = self.stem(inputs)
        # The factor lets a few epochs reach the large logits of a sharp edge.
        return 3 * self.head(torch.cat([fine, self.unet(fine)], dim=1))


if __name__ == "__main__":
    from ..models.onnx_export import export_graph

    export_graph(TissueUnet(), torch.ones(1, _INPUTS, 192, 128), GRAPH, ("maps",))
