"""From the command's options to the way of fitting that the recipe's key ``fit`` names."""

import argparse
import os
import sys
from dataclasses import fields, replace
from functools import partial
from importlib import import_module
from pathlib import Path

from MammoDensityLib.cli.options import labelled_images
from MammoDensityLib.cohort.store import is_store
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.exams.label_matching import LabelOptions, images_in, match_labels
from MammoDensityLib.io.mammogram import Labels
from MammoDensityLib.io.tables.manifest import Manifest
from MammoDensityLib.pipeline.safe_headers import read_info_safely
from MammoDensityLib.progress import progress_bar

from .engine.checkpoint import as_it_began, check_resumable
from .engine.process_group import join_process_group, under_torchrun
from .engine.run import Run, claim_folders
from .recipe import Recipe, read_recipe

# Modules of fits/. Only the chosen one is imported, since MONAI and scikit-learn take seconds to load.
FITS = {"gradient": "papers.fit", "frozen": "dinov2.frozen", "finetune": "dinov2.finetune", "tissue": "tissue.fit"}
_OPTIONS = ("licence", "size", "epochs", "learning_rate", "batch_size", "seed", "micro_batch", "precision", "start")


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
    if options.start and "start" not in known:
        raise MammoDensityError(
            f"The recipe {options.recipe} cannot go on from a model. Use --recipe default or tissue."
        )
    if ignored := [key for key in given if key not in known]:
        print(f"This recipe has no use for {', '.join(ignored)}.")
    recipe = fit.RECIPE.checked(keys | {key: value for key, value in given.items() if key in known})
    if under_torchrun() and not recipe.multi_process:
        raise MammoDensityError("This recipe runs in one process: start it without torchrun.")
    out = options.out.resolve()
    tables, cache = _tables(options), options.cache or out.parent / f"{out.name}-cache"
    with join_process_group(options.device) as group:
        run = Run(tables, options.out, cache, group, options.workers, options.resume, options.skip_unusable)
        group.on_leader(lambda: claim_folders(run))
        recipe = group.on_leader(partial(as_it_began, recipe, run))
        group.on_leader(lambda: check_resumable(run, recipe))  # Before the images are decoded, which can take hours.
        fit.train(recipe, run)


def _tables(options: argparse.Namespace) -> tuple[Path | Manifest, ...]:
    """Of a table of labels, only the images that it gives one."""
    given, keywords = labelled_images(options)
    if options.manifest:
        return tuple(given)
    if any(map(is_store, given)):
        raise MammoDensityError(
            "Training needs the images, and a store keeps no pixels. `mammodensity adapt` takes one."
        )
    labels = LabelOptions(**keywords)
    table = labels.read()
    with progress_bar("Reading headers", "files") as progress:
        manifest, said = match_labels(table, images_in(given, read_info_safely, progress), labels)
    if os.environ.get("RANK", "0") == "0":
        print(said, *manifest.notes, sep="\n")
    images = [info for info in manifest.images if replace(info.labels, row=None) != Labels()]
    return (replace(manifest, images=tuple(images or manifest.images)),)
