"""Write a self-contained model folder, to carry to a machine that cannot download."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write")
    parser.add_argument("--model", type=Path, metavar="DIR", help="the model to export (default: the default model)")


def run(options: argparse.Namespace) -> int:
    from ..models.export import export_model
    from ..models.folders import load_models

    [model] = set(load_models(options.model, "cpu").values())
    export_model(model, options.out)
    print(f"Wrote {options.out}. Use it with --model, or as the model folder in 3D Slicer; it needs no network.")
    return 0
