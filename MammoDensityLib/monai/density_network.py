"""A model folder as a torch module with one output, which is what MONAI's inferers and checks expect."""

import torch
from torch import nn

from ..models.model import Model, load_models
from ..models.network import Network
from ..pipeline.pipeline import PathLike
from ..uncertainty.head_kinds import OUTPUT_COUNTS


class DensityNetwork(nn.Module):
    """Maps a batch from ``LoadMammogramd`` to a row an image: BI-RADS logits, VAS logits, and then the features."""

    def __init__(self, model: PathLike | None = None) -> None:
        super().__init__()
        [loaded] = set(load_models(model, "cpu").values())
        network = Network(loaded.architecture.name, {n: head.kind for n, head in sorted(loaded.bundle.heads.items())})
        self.encoder, self.heads = network.encoder, network.heads
        self.encoder.load_state_dict({name: torch.tensor(tensor) for name, tensor in loaded.encoder_state().items()})
        for name, head in self.heads.items():
            weight, bias = map(torch.tensor, loaded.head_parameters(name))
            head.load_state_dict({"weight": weight, "bias": bias})
        self.eval()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.encoder(images.as_subclass(torch.Tensor))  # An image's metadata does not describe its row.
        return torch.cat([*(head(features) for head in self.heads.values()), features], dim=1)


def output_parts(model: Model) -> dict[str, slice]:
    """Where each head's logits, and the features, lie in a row of ``DensityNetwork``."""
    parts, start = {}, 0
    for name, head in sorted(model.bundle.heads.items()):
        parts[name] = slice(start, start := start + OUTPUT_COUNTS[head.kind])
    return parts | {"features": slice(start, start + model.head_parameters(name)[0].shape[1])}
