"""Write a self-contained model folder, to carry to a machine that cannot download, or a MONAI bundle."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write")
    parser.add_argument(
        "--model", type=Path, metavar="DIR", help="a model folder, or a name such as default-1 (default: the default)"
    )
    parser.add_argument(
        "--format", choices=("folder", "monai"), default="folder", help="a model folder (default), or a MONAI bundle"
    )


def run(options: argparse.Namespace) -> int:
    from ..models.export import export_model
    from ..models.model import load_models

    [model] = set(load_models(options.model, "cpu").values())
    if options.format == "monai":
        from ..monai.export_bundle import export_bundle

        export_bundle(model, options.out)
        print(f"Wrote the MONAI bundle {options.out}. Its docs/README.md says how to run it.")
    else:
        export_model(model, options.out)
        print(f"Wrote {options.out}. Use it with --model, or as the model folder in 3D Slicer; it needs no network.")
    return 0
