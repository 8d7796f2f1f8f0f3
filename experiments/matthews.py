"""Matthews's network from scratch on CBIS-DDSM, at a size that one core trains in under a quarter of an hour.

    python -m experiments.matthews DATA --out runs/matthews

The same command goes on after an interruption. The test table is opened only when the model is final.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.evaluation.headline import BiradsFigures, headline_figures
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.statistics.arrays import json_ready

from .common import exit_status, outputs_of, parser_of, run_training, table, write_text

RECIPE = Path(__file__).with_suffix(".toml")
PAPER = {"linear_kappa": 0.75, "accuracy": 0.822, "macro_auc": 0.952}
_ROWS = {
    "linear_kappa": "Linear kappa",
    "accuracy": "Accuracy",
    "macro_auc": "Macro AUC",
    "coverage": "Coverage of the 90% sets",
    "set_size": "Categories in a set",
}


def table_of(figures: BiradsFigures) -> str:
    rows = [(title, f"{getattr(figures, key):.2f}", str(PAPER.get(key, ""))) for key, title in _ROWS.items()]
    return table(("By exam", f"Here, {figures.patients} test patients", "Matthews et al."), rows)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_of(__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/matthews"), metavar="DIR")
    options, for_training = parser.parse_known_args(arguments)
    return exit_status(lambda: _run(options.data / "cbis-ddsm", options.out, for_training))


def _run(tables: Path, out: Path, for_training: Sequence[str]) -> None:
    run_training(*for_training, recipe=RECIPE, manifest=tables / "train.csv", out=out / "model")
    pipeline = Pipeline(out / "model")
    figures = headline_figures(outputs_of(pipeline, tables / "test.csv"), pipeline.scorer).birads
    if figures is None:
        raise MammoDensityError(f"{tables / 'test.csv'} has no usable exam with a density label.")
    write_text(out / "figures.json", json.dumps(json_ready(figures), indent=1))
    print(table_of(figures))


if __name__ == "__main__":
    sys.exit(main())
