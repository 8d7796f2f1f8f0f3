"""Train a model from labelled mammograms, and write a folder that `mammodensity analyze --model` uses."""

import argparse
import os
import re
import sys
from importlib import import_module
from pathlib import Path

from ..extras import require
from .options import add_label_options

_MOST_WORKERS = 32
_LIBRARY = Path(__file__).parents[1]
# A wheel carries the folder training inside the library. In a checkout it lies beside it.
_INSTALLED = (_LIBRARY / "training").is_dir()
_TRAINING = (_LIBRARY if _INSTALLED else _LIBRARY.parent) / "training"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    recipes = ", ".join(sorted(path.stem for path in _TRAINING.glob("recipes/*.toml")))
    add = parser.add_argument
    add("--recipe", required=True, metavar="NAME|FILE", help=f"{recipes}, or a TOML file")
    add("--manifest", type=Path, nargs="+", action="extend", metavar="TABLE", help="labelled images")
    add("--out", required=True, type=Path, metavar="DIR", help="becomes the model folder")
    add("--start", metavar="default|NAME|DIR", help="go on from this model, which suits a few hundred labels")
    add("--resume", action="store_true", help="go on from the checkpoint in DIR, if there is one")
    add("--cache", type=Path, metavar="DIR", help="for preprocessed images (default: DIR-cache, beside the model)")
    add("--skip-unusable", action="store_true", help="list and leave out the files that cannot be used, and go on")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)")
    add(
        "--workers",
        type=_workers,
        default=min(os.cpu_count() or 1, _MOST_WORKERS),
        metavar="N",
        help="processes that decode images on each machine (default: by the cores)",
    )
    add = parser.add_argument_group("in place of the recipe's values").add_argument
    add("--epochs", type=int, metavar="N")
    add("--size", type=_size, metavar="ROWSxCOLUMNS", help="of the network's input")
    add("--learning-rate", type=float, metavar="RATE")
    add("--batch-size", type=int, metavar="N", help="images in one step of the optimiser, over all processes")
    add("--micro-batch", type=int, metavar="N", help="images that one process holds at a time; lower it to save memory")
    add("--precision", choices=("auto", "fp32", "fp16", "bf16"), help="auto: by the device and the recipe")
    add("--seed", type=int, metavar="N", help="for the split, the first weights and the sampling")
    add("--licence", metavar="TEXT", help="the model's terms of use, which follow from those of its data")
    add_label_options(parser, stores=False)


def run(options: argparse.Namespace) -> int:
    for module in ("torch", "monai", "sklearn"):
        require(module, "Training")
    if not _INSTALLED:
        sys.path.insert(0, str(_TRAINING.parent))
    return import_module("MammoDensityLib.training.command" if _INSTALLED else "training.command").train(options)


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)x(\d+)", text.lower())):
        raise argparse.ArgumentTypeError(f"expected ROWSxCOLUMNS, such as 416x320; found {text!r}")
    return int(match[1]), int(match[2])


def _workers(text: str) -> int:
    if not text.isdecimal() or int(text) > 8 * _MOST_WORKERS:
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 to {8 * _MOST_WORKERS}; found {text!r}")
    return int(text)
