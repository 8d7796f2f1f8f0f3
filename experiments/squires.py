"""The experiment of Squires et al. on phantoms and simulated readers: train three heads, and test each finding.

    python -m experiments.squires --out DIR

After an interruption, the same command goes on where it stopped.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from MammoDensityLib.evaluation.headline import headline_of
from MammoDensityLib.evaluation.readings import Readings, readings_of, vas_images
from MammoDensityLib.evaluation.vas_assessment import assess_vas
from MammoDensityLib.models.bundle import Bundle, read_bundle, write_bundle
from MammoDensityLib.models.outputs import ExamOutputs
from MammoDensityLib.phantom.cohort import write_cohort
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.statistics.arrays import json_ready
from MammoDensityLib.statistics.vas_errors import rmse
from MammoDensityLib.uncertainty.readouts import read_out, readouts_of

from .common import exit_status, outputs_of, parser_of, run_training, write_text
from .squires_report import LEVEL, Outcome, markdown, write_plot

HEADS = ("regression", "classification", "ordinal")
_SIMULATED = "SIMULATED: its patients were phantoms and its readers were simulated. It means nothing on a real exam."


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return exit_status(lambda: _run(options))


def _run(options: argparse.Namespace) -> None:
    out = options.out
    fitting, test = _cohort(out, options.women, seed=0), _cohort(out, options.test_women, seed=1)
    shared = {"manifest": fitting, "cache": out / "cache", "size": options.size, "epochs": options.epochs}
    for head in HEADS:
        run_training(recipe=f"squires-{head}", out=out / head, batch_size=32, **shared)
        bundle = read_bundle(out / head)
        write_bundle(out / head, replace(bundle, notes=(_SIMULATED, *bundle.notes)))
    outcome = measure([out / head for head in HEADS], test)
    tables = markdown(outcome)
    write_text(out / "results.md", tables)
    write_text(out / "results.json", json.dumps({"labels": "simulated", **json_ready(outcome)}, indent=1))
    write_plot(outcome.vas, out / "uncertainty.png")
    print(tables)


def measure(models: Sequence[Path], manifest: Path) -> Outcome:
    """Every read-out of every model, as `mammodensity evaluate` assesses it, and once more without calibration."""
    conformal: list[Readings] = []
    nominal: list[Readings] = []
    fell_back: dict[str, int] = {}
    for folder in models:
        pipeline = Pipeline(folder, level=LEVEL)
        exams = outputs_of(pipeline, manifest)
        bundle = pipeline.scorer.bundles["vas"]
        head = bundle.heads["vas"]
        conformal += _readings(bundle, exams)
        nominal += _readings(replace(bundle, heads={"vas": replace(head, calibrations={})}), exams)
        logits = np.array([image.logits["vas"] for exam in exams for image in exam.images])
        fell_back |= {fit: int(read_out(logits, head, fit).fell_back.sum()) for fit in readouts_of(head.kind)[1:]}
    assessment = assess_vas(conformal[0].cases, (), [image for exam in exams for image in vas_images(exam)], conformal)
    assert assessment is not None
    infos = [image.info for exam in exams for image in exam.images]
    return Outcome(
        assessment,
        {one.name: figures for one in nominal if (figures := headline_of(one.cases).vas)},
        fell_back,
        rmse(*np.array([(info.labels.vas, info.columns["true_density"]) for info in infos], dtype=float).T),
    )


def _readings(bundle: Bundle, exams: Sequence[ExamOutputs]) -> list[Readings]:
    readings = readings_of(bundle, LEVEL)
    for one, exam in product(readings, exams):
        one.add(exam)
    return readings


def _cohort(out: Path, women: int, seed: int) -> Path:
    """A manifest is written last, so one that exists is whole."""
    manifest = out / f"cohort-{seed}-of-{women}" / "manifest.csv"
    if not manifest.exists():
        print(f"Generating {women} simulated women in {manifest.parent}")
        write_cohort(manifest.parent, women, seed=seed)
    return manifest


def _parser() -> argparse.ArgumentParser:
    parser = parser_of(__doc__, data=False)
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="for the cohorts, the three models and the results")
    add("--women", type=int, default=750, metavar="N", help="to fit, select and calibrate on (default: %(default)s)")
    add("--test-women", type=int, default=300, metavar="N", help="to measure on (default: %(default)s)")
    add("--epochs", type=int, default=8, metavar="N", help="default: %(default)s")
    add("--size", default="64x48", metavar="ROWSxCOLUMNS", help="default: %(default)s")
    return parser


if __name__ == "__main__":
    sys.exit(main())
