"""Matthews's network from scratch on CBIS-DDSM, at a size that one core trains in under a quarter of an hour.

    python -m training.experiments.matthews DATA --out runs/matthews

The same command goes on after an interruption. The test table is opened only when the model is final.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.evaluation.headline import BiradsFigures, headline_figures
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.progress import progress_bar
from MammoDensityLib.statistics.arrays import json_ready
from MammoDensityLib.storage.atomic import atomic_path
from training import train
from training.experiments.tables import table

RECIPE = Path(__file__).with_suffix(".toml")
PAPER = {"linear_kappa": 0.75, "accuracy": 0.822, "macro_auc": 0.952}
_ROWS = {
    "linear_kappa": "Linear kappa",
    "accuracy": "Accuracy",
    "macro_auc": "Macro AUC",
    "coverage": "Coverage of the 90% sets",
    "set_size": "Categories in a set",
}


def measure(model: Path, manifest: Path) -> BiradsFigures:
    """By exam, through the pipeline of ``mammodensity analyze``."""
    pipeline = Pipeline(model)
    exams = pipeline.scan_manifest(read_manifest(manifest)).exams
    with progress_bar("Testing") as progress:
        figures = headline_figures(pipeline.outputs(exams, progress), pipeline.scorer).birads
    if figures is None:
        raise MammoDensityError(f"{manifest} has no usable exam with a density label.")
    return figures


def table_of(figures: BiradsFigures) -> str:
    rows = [(title, f"{getattr(figures, key):.2f}", str(PAPER.get(key, ""))) for key, title in _ROWS.items()]
    return table(("By exam", f"Here, {figures.patients} test patients", "Matthews et al."), rows)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA", help="holds cbis-ddsm/train.csv and cbis-ddsm/test.csv")
    parser.add_argument("--out", type=Path, default=Path("runs/matthews"), metavar="DIR")
    options, for_training = parser.parse_known_args(arguments)
    tables, model = options.data / "cbis-ddsm", options.out / "model"
    given = ["--recipe", RECIPE, "--manifest", tables / "train.csv", "--out", model, "--resume", *for_training]
    if status := train.main([str(argument) for argument in given]):
        return status
    try:
        figures = measure(model, tables / "test.csv")
        with atomic_path(options.out / "figures.json") as scratch:
            scratch.write_text(json.dumps(json_ready(figures), indent=1), encoding="utf-8")
    except MammoDensityError as error:
        print(error, file=sys.stderr)
        return 1
    print(table_of(figures))
    return 0


if __name__ == "__main__":
    sys.exit(main())
