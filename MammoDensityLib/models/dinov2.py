"""The first blocks of DINOv2-small (Oquab et al. 2023), with the published parameter names."""

from typing import cast

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from .published import Published, fetch, published_name

WIDTH = 384
PATCH = 14
_ATTENTION_HEADS = 6
_PUBLISHED_GRID = 37


class Embeddings(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.position_embeddings = nn.Parameter(torch.zeros(1, 1 + _PUBLISHED_GRID**2, WIDTH))
        self.patch_embeddings = nn.ModuleDict({"projection": nn.Conv2d(3, WIDTH, PATCH, PATCH)})

    def forward(self, grey: torch.Tensor) -> torch.Tensor:
        """(N, 1, rows, columns) to the class token and the patch tokens, row by row."""
        weight, bias = self.patch_embeddings.parameters()
        patches = functional.conv2d(grey, weight.sum(dim=1, keepdim=True), bias, stride=PATCH)
        published = self.position_embeddings[:, 1:].unflatten(1, (_PUBLISHED_GRID, -1)).permute(0, 3, 1, 2)
        patches = patches + functional.interpolate(published, patches.shape[2:], mode="bicubic")
        first = (self.cls_token + self.position_embeddings[:, :1]).expand(len(grey), -1, -1)
        return torch.cat([first, patches.flatten(2).transpose(1, 2)], dim=1)


class Block(nn.Module):
    def __init__(self, linear: type[nn.Linear]) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, eps=1e-6), nn.LayerNorm(WIDTH, eps=1e-6)
        projections = nn.ModuleDict({name: linear(WIDTH, WIDTH) for name in ("query", "key", "value")})
        output = nn.ModuleDict({"dense": linear(WIDTH, WIDTH)})
        self.attention = nn.ModuleDict({"attention": projections, "output": output})
        self.mlp = nn.ModuleDict({"fc1": linear(WIDTH, 4 * WIDTH), "fc2": linear(4 * WIDTH, WIDTH)})
        self.layer_scale1 = nn.ParameterDict({"lambda1": torch.ones(WIDTH)})
        self.layer_scale2 = nn.ParameterDict({"lambda1": torch.ones(WIDTH)})

    def forward(self, tokens: torch.Tensor, attention_bias: torch.Tensor) -> torch.Tensor:
        """``attention_bias``, (N, 1, 1, tokens), is the logarithm of each token's weight as a key."""
        normed = self.norm1(tokens)
        query, key, value = (
            projection(normed).unflatten(2, (_ATTENTION_HEADS, -1)).transpose(1, 2)
            for projection in self.attention["attention"].children()
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, attention_bias.to(query.dtype))
        mixed = self.attention.get_submodule("output.dense")(mixed.transpose(1, 2).flatten(2))
        tokens = tokens + self.layer_scale1["lambda1"] * mixed
        hidden = functional.gelu(self.mlp["fc1"](self.norm2(tokens)))
        return tokens + self.layer_scale2["lambda1"] * self.mlp["fc2"](hidden)


class Dinov2(nn.Module):
    def __init__(self, blocks: int, linear: type[nn.Linear] = nn.Linear) -> None:
        super().__init__()
        self.embeddings = Embeddings()
        self.layers = nn.ModuleList(Block(linear) for _ in range(blocks))

    def load_published(self, published: Published) -> None:
        """Only the blocks that this module has."""
        tensors = load_file(fetch(published))
        self.load_state_dict({name: tensors[published_name(name)] for name in self.state_dict()})

    def forward(self, grey: torch.Tensor, weights: torch.Tensor) -> tuple[list[torch.Tensor], torch.Tensor]:
        """Each block's patch tokens, (N, kept, WIDTH), and their indices, (N, kept), among ``weights``, (N, patches).

        Patches of weight 0, the air, are not computed. The others are attended to in proportion to their weight,
        so that a patch fades out as the outline moves across it.
        """
        count = (weights > 0).sum(dim=1).max().clamp(min=1).item()
        torch._check(count >= 1)  # The exporter must be told, since this size depends on the data.
        kept = weights.topk(cast(int, count), dim=1).indices
        with_class = functional.pad(kept + 1, (1, 0))
        tokens = self.embeddings(grey).gather(1, with_class[..., None].expand(-1, -1, WIDTH))
        attention_bias = functional.pad(weights.gather(1, kept).log(), (1, 0))[:, None, None]
        outputs = []
        for layer in self.layers:
            tokens = layer(tokens, attention_bias)
            outputs.append(tokens[:, 1:])
        return outputs, kept
