"""From the command's options to the way of fitting that the recipe's key ``fit`` names."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from MammoDensityLib.errors import MammoDensityError

from .recipe import read_recipe
from .run import Run

_OPTIONS = ("licence", "size", "epochs", "learning_rate", "batch_size", "seed", "micro_batch", "precision")


@dataclass(frozen=True)
class Fit:
    """``check`` makes a recipe of keys, and ``train`` takes it with a run. Both are named, since they load slowly."""

    check: str
    train: str
    options: Sequence[str] = _OPTIONS


FITS = {
    "gradient": Fit("recipe.gradient_recipe", "gradient.train_network"),
    "frozen": Fit("frozen.recipe.frozen_recipe", "frozen.train.train_frozen", ("licence", "size")),
    "finetune": Fit("finetune.recipe.finetune_recipe", "finetune.train.train_finetuned"),
    "tissue": Fit(
        "tissue.tissue_recipe.tissue_recipe",
        "tissue.train_tissue.train_tissue",
        ("licence", "size", "epochs", "learning_rate", "batch_size", "seed"),
    ),
}


def train(options: argparse.Namespace) -> int:
    """Returns the exit status."""
    try:
        _train(options)
    except (MammoDensityError, OSError) as error:
        # Under torchrun, most errors reach every process, and a list of bad rows is long.
        rank = os.environ.get("RANK", "0")
        message = error if rank == "0" else f"process {rank}: {str(error).splitlines()[0]}"
        print(f"mammodensity: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mammodensity: interrupted. Add --resume to go on from the last finished epoch.", file=sys.stderr)
        return 130
    return 0


def _train(options: argparse.Namespace) -> None:
    keys = read_recipe(options.recipe)
    name = keys.get("fit", "gradient")
    if not isinstance(name, str) or name not in FITS:
        raise MammoDensityError(f"The fit of {options.recipe} must be one of {', '.join(FITS)}; found {name!r}.")
    fit = FITS[name]
    given = {key: getattr(options, key) for key in _OPTIONS if getattr(options, key) is not None}
    if ignored := [key for key in given if key not in fit.options]:
        print(f"This recipe has no use for {', '.join(ignored)}.")
    recipe = _function(fit.check)(keys | {key: value for key, value in given.items() if key in fit.options})
    out = options.out.resolve()
    cache = options.cache or out.parent / f"{out.name}-cache"
    tables = tuple(options.manifest)
    run = Run(tables, options.out, cache, options.device, options.workers, options.resume, options.skip_unusable)
    _function(fit.train)(recipe, run)


def _function(name: str) -> Callable[..., Any]:
    module, _, function = name.rpartition(".")
    return getattr(import_module(f".{module}", __package__), function)
