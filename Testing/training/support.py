"""What the training tests share."""

import csv
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from MammoDensityLib.models import preact_resnet, resnet
from MammoDensityLib.models.device import CPU
from MammoDensityLib.models.model import Model
from MammoDensityLib.models.torch_encoder import TorchEncoder
from training.data.examples import load_examples
from training.engine.run import Run
from training.fits.papers.recipe import PaperRecipe
from training.recipe import read_recipe
from training.train import main

SCRIPT = Path(__file__).parents[2] / "training" / "train.py"


class SmallEncoder(nn.Module):
    """Stands in for the papers' networks where the loop is under test.

    It is smooth, since at the kink of a ReLU a difference in rounding becomes a difference in the gradient.
    """

    feature_count = 16

    def __init__(self, norm=nn.BatchNorm2d):
        super().__init__()
        self.stem = resnet.convolution(1, 8, 3, 2)
        self.stage = resnet.Stage(lambda *shape: self._block(norm, *shape), 8, 16, 2)

    @staticmethod
    def _block(norm, inputs, outputs, stride):
        return nn.Sequential(resnet.convolution(inputs, outputs, 3, stride), norm(outputs), nn.SiLU())

    def load_imagenet(self):
        pass

    def forward(self, images):
        return self.stage(self.stem(images)).mean(dim=(2, 3))


def use_small_networks(monkeypatch):
    monkeypatch.setattr(resnet, "ResNet18", SmallEncoder)
    monkeypatch.setattr(preact_resnet, "PreActResNet34", partial(SmallEncoder, partial(nn.GroupNorm, 4)))
    # The graphs for ONNX Runtime are those of the real networks.
    monkeypatch.setattr(Model, "_on_cpu", lambda self, state: TorchEncoder(self.architecture, state, CPU))


def recipe_of(name, /, **changes):
    return PaperRecipe.checked(read_recipe(name) | changes)


def arguments_of(recipe, table, out, *more):
    """Later options win, so ``more`` may change the size or the epochs."""
    given = ["--recipe", recipe, "--manifest", table, "--out", out, "--size", "32x32", "--epochs", 1, "--device", "cpu"]
    return [str(argument) for argument in (*given, "--workers", 0, *more)]


def train(*arguments):
    return main(arguments_of(*arguments))


def examples_of(*tables, labels=("density", "vas"), skip_unusable=False, **more):
    folder = tables[0].parent
    return load_examples(
        Run(tables, folder / "model", folder / "cache", skip_unusable=skip_unusable), None, labels, **more
    )


def read_rows(table):
    with table.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_rows(table, rows):
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows(rows)
    return table


def same_weights(first, second):
    first, second = (load_file(folder / "weights.safetensors") for folder in (first, second))
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)
