"""Train a density model from labelled mammograms, and write a folder that `mammodensity analyze --model` uses."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

if not __package__:  # Run as a script, from any folder.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from MammoDensityLib.errors import MammoDensityError
from training.recipe import PRECISIONS, gradient_recipe, read_recipe, recipe_names
from training.run import Run

_MOST_WORKERS = 32
_GRADIENT_KEYS = ("epochs", "learning_rate", "batch_size", "micro_batch", "precision", "seed")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        _train(options)
    except MammoDensityError as error:
        # Under torchrun, most errors reach every process, and a list of bad rows is long.
        rank = os.environ.get("RANK", "0")
        message = error if rank == "0" else f"process {rank}: {str(error).splitlines()[0]}"
        print(f"train.py: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("train.py: interrupted. Add --resume to go on from the last finished epoch.", file=sys.stderr)
        return 130
    return 0


def _train(options: argparse.Namespace) -> None:
    keys = read_recipe(options.recipe)
    out = options.out.resolve()
    cache = options.cache or out.parent / f"{out.name}-cache"
    run = Run(
        tuple(options.manifest),
        options.out,
        cache,
        options.device,
        options.workers,
        options.resume,
        options.skip_unusable,
    )
    if keys.get("fit") == "frozen":
        if ignored := _given(options, _GRADIENT_KEYS):
            print(f"This recipe trains no network, and has no use for {', '.join(ignored)}.")
        from training.frozen.recipe import frozen_recipe
        from training.frozen.train import train_frozen

        train_frozen(frozen_recipe(keys | _given(options, ["licence", "size"])), run)
        return
    recipe = gradient_recipe(keys | _given(options, ["licence", "size", *_GRADIENT_KEYS]))

    from training.gradient import train_network

    train_network(recipe, run)


def _given(options: argparse.Namespace, keys: Sequence[str]) -> dict[str, Any]:
    return {key: getattr(options, key) for key in keys if getattr(options, key) is not None}


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)x(\d+)", text.lower())):
        raise argparse.ArgumentTypeError(f"expected ROWSxCOLUMNS, such as 416x320; found {text!r}")
    return int(match[1]), int(match[2])


def _workers(text: str) -> int:
    if not text.isdecimal() or int(text) > 8 * _MOST_WORKERS:
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 to {8 * _MOST_WORKERS}; found {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="train.py", description=__doc__)
    add = parser.add_argument
    add("--recipe", required=True, metavar="NAME|FILE", help=f"{', '.join(recipe_names())}, or a TOML file")
    add("--manifest", required=True, type=Path, nargs="+", action="extend", metavar="TABLE", help="labelled images")
    add("--out", required=True, type=Path, metavar="DIR", help="becomes the model folder")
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
    add("--precision", choices=PRECISIONS, help="auto is bf16 or fp16 on CUDA, and fp32 on a CPU")
    add("--seed", type=int, metavar="N", help="for the split, the first weights and the sampling")
    add("--licence", metavar="TEXT", help="the model's terms of use, which follow from those of its data")
    return parser


if __name__ == "__main__":
    sys.exit(main())
