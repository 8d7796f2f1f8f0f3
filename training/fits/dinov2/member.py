"""One member of the ensemble: a given network with adapters, a linear head for the scores, and its loss."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import nn

from MammoDensityLib.models.tuned import TunedDinov2, gland_shares, patch_weights, pool

from ...heads.linear import Linear
from .adapters import add_adapters, averaged
from .recipes import FinetuneRecipe
from .ridge import Features


class Member(nn.Module):
    """The head works on standardised features, so that one learning rate suits all of its weights."""

    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, recipe: FinetuneRecipe, encoder: TunedDinov2, frozen: Features, start: Linear) -> None:
        super().__init__()
        self.recipe, self.encoder = recipe, deepcopy(encoder).cpu()
        blocks = self.encoder.backbone.layers[-recipe.tuned_blocks :]
        add_adapters(blocks, recipe.rank, torch.Generator().manual_seed(recipe.seed))
        centre, scale = frozen.original.mean(axis=0), frozen.scale
        self.register_buffer("centre", torch.tensor(centre))
        self.register_buffer("scale", torch.tensor(scale))
        self.head = nn.Linear(len(scale), len(start.bias))
        self.head.load_state_dict({"weight": torch.tensor(start.weight * scale), "bias": torch.tensor(start(centre))})

    def learnt(self) -> dict[str, torch.Tensor]:
        return {name: tensor.detach() for name, tensor in self.named_parameters() if tensor.requires_grad}

    def adapters(self) -> dict[str, torch.Tensor]:
        """As a model folder stores them."""
        parts = {name.rpartition("."): tensor for name, tensor in self.learnt().items() if name.startswith("encoder.")}
        return {f"{layer}.weight.{part}": tensor.half() for (layer, _, part), tensor in parts.items()}

    def score_layer(self) -> Linear:
        """From the encoder's features to the scores."""
        weight = (self.head.weight / self.scale).detach()
        bias = self.head.bias.detach() - weight @ self.centre
        return Linear(weight.cpu().numpy().astype(np.float64), bias.cpu().numpy().astype(np.float64))

    def loss(
        self, inputs: torch.Tensor, tokens: torch.Tensor, targets: torch.Tensor, two_views: torch.Tensor
    ) -> torch.Tensor:
        """The sum over pairs, whose images are neighbours: errors against the labels, and disagreement in a pair."""
        shares = gland_shares(patch_weights(inputs)) * tokens.detach().any(dim=3)
        scores = self.head((pool(tokens, shares) - self.centre) / self.scale)
        errors = (scores - targets.nan_to_num()) * targets.isfinite()
        strength = torch.where(two_views, self.recipe.views_agree, self.recipe.copies_agree)
        return errors.square().sum() / 2 + strength @ (scores[::2] - scores[1::2]).square().sum(dim=1)

    def some_tokens(self, inputs: torch.Tensor, random: torch.Generator) -> torch.Tensor:
        """The tokens of random patches, and zeros for all others."""
        weights = patch_weights(inputs)
        lots = torch.rand(len(inputs), weights[0].numel(), generator=random).to(inputs.device)
        lots *= weights.flatten(1) > 0
        chosen = lots.topk(min(self.recipe.patches, lots.shape[1])).indices
        return self.encoder.tokens(inputs, weights * torch.zeros_like(lots).scatter(1, chosen, 1).view_as(weights))


def average_of(members: Sequence[Member]) -> Member:
    """One network with the members' mean weights. It scores much as their ensemble does, in the time of one."""
    average = deepcopy(members[0])
    for name, tensor in averaged([member.learnt() for member in members]).items():
        average.get_parameter(name).data = tensor
    return average
