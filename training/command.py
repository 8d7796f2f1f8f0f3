"""From the command's options to the way of fitting that the recipe's key ``fit`` names."""

import argparse
import os
import sys
from dataclasses import fields
from importlib import import_module

from MammoDensityLib.errors import MammoDensityError

from .engine.checkpoint import check_resumable
from .engine.process_group import join_process_group, under_torchrun
from .engine.run import Run, claim_folders
from .recipe import Recipe, read_recipe

# Modules of fits/. Only the chosen one is imported, since MONAI and scikit-learn take seconds to load.
FITS = {"gradient": "papers.fit", "frozen": "dinov2.frozen", "finetune": "dinov2.finetune", "tissue": "tissue.fit"}
_OPTIONS = ("licence", "size", "epochs", "learning_rate", "batch_size", "seed", "micro_batch", "precision")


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
    name = keys.get("fit", Recipe.fit)
    if not isinstance(name, str) or name not in FITS:
        raise MammoDensityError(f"The fit of {options.recipe} must be one of {', '.join(FITS)}; found {name!r}.")
    fit = import_module(f".fits.{FITS[name]}", __package__)
    known = {field.name for field in fields(fit.RECIPE)}
    given = {key: getattr(options, key) for key in _OPTIONS if getattr(options, key) is not None}
    if ignored := [key for key in given if key not in known]:
        print(f"This recipe has no use for {', '.join(ignored)}.")
    recipe = fit.RECIPE.checked(keys | {key: value for key, value in given.items() if key in known})
    if under_torchrun() and not recipe.multi_process:
        raise MammoDensityError("This recipe runs in one process: start it without torchrun.")
    out = options.out.resolve()
    tables, cache = tuple(options.manifest), options.cache or out.parent / f"{out.name}-cache"
    with join_process_group(options.device) as group:
        run = Run(tables, options.out, cache, group, options.workers, options.resume, options.skip_unusable)
        group.on_leader(lambda: claim_folders(run))
        group.on_leader(lambda: check_resumable(run, recipe))  # Before the images are decoded, which can take hours.
        fit.train(recipe, run)
