"""The experiment of Squires et al. on phantoms and simulated readers: train three heads, and test each finding.

    python -m training.experiments.squires --out DIR

After an interruption, the same command goes on where it stopped.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from MammoDensityLib.analysis import Analyzer
from MammoDensityLib.atomic import atomic_path
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.evaluation.arrays import json_ready
from MammoDensityLib.evaluation.headline import VasFigures, headline_of
from MammoDensityLib.evaluation.readings import Readings, readings_of, vas_images
from MammoDensityLib.evaluation.vas_assessment import VasAssessment, assess_vas
from MammoDensityLib.io.manifest import read_manifest
from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.phantom.cohort import write_cohort
from training import train

from .squires_report import LEVEL, markdown, write_plot

HEADS = ("regression", "classification", "ordinal")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return _run(options)
    except MammoDensityError as error:
        print(f"squires: {error}", file=sys.stderr)
        return 1


def _run(options: argparse.Namespace) -> int:
    out = options.out
    fitting, test = _cohort(out, options.women, seed=0), _cohort(out, options.test_women, seed=1)
    for head in HEADS:
        settings = {
            "recipe": f"squires-{head}",
            "manifest": fitting,
            "out": out / head,
            "cache": out / "cache",
            "size": options.size,
            "epochs": options.epochs,
            "batch-size": 32,
            "learning-rate": 5e-4,
        }
        if status := train.main(["--resume", *(f"--{name}={value}" for name, value in settings.items())]):
            return status
    assessment, nominal = assess([out / head for head in HEADS], test)
    tables = markdown(assessment, nominal)
    figures = json_ready({"labels": "simulated", "vas": assessment, "by_exam_without_calibration": nominal})
    for name, text in (("results.md", tables), ("results.json", json.dumps(figures, indent=1))):
        with atomic_path(out / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
    write_plot(assessment, out / "uncertainty.png")
    print(tables)
    return 0


def assess(models: Sequence[Path], manifest: Path) -> tuple[VasAssessment, dict[str, VasFigures]]:
    """Every read-out of every model, and beside them the same exams' figures without conformal calibration."""
    conformal: list[Readings] = []
    nominal: list[Readings] = []
    for folder in models:
        analyzer = Analyzer(folder, level=LEVEL)
        exams = list(analyzer.outputs(analyzer.scan_manifest(read_manifest(manifest)).exams))
        bundle = analyzer.scorer.bundles["vas"]
        for readings, variant in ((conformal, bundle), (nominal, _uncalibrated(bundle))):
            for one in readings_of(variant, LEVEL):
                for exam in exams:
                    one.add(exam)
                readings.append(one)
    images = [image for exam in exams for image in vas_images(exam)]
    assessment = assess_vas(conformal[0].cases, (), images, conformal)
    assert assessment is not None
    return assessment, {one.name: figures for one in nominal if (figures := headline_of(one.cases).vas)}


def _uncalibrated(bundle: Bundle) -> Bundle:
    return replace(bundle, heads={"vas": replace(bundle.heads["vas"], calibrations={})})


def _cohort(out: Path, women: int, seed: int) -> Path:
    """A manifest is written last, so one that exists is whole."""
    manifest = out / f"cohort-{seed}-of-{women}" / "manifest.csv"
    if not manifest.exists():
        print(f"Generating {women} simulated women in {manifest.parent}")
        write_cohort(manifest.parent, women, seed=seed)
    return manifest


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="for the cohorts, the three models and the results")
    add("--women", type=int, default=750, metavar="N", help="to fit, select and calibrate on (default: %(default)s)")
    add("--test-women", type=int, default=300, metavar="N", help="to measure on (default: %(default)s)")
    add("--epochs", type=int, default=8, metavar="N", help="default: %(default)s")
    add("--size", default="64x48", metavar="ROWSxCOLUMNS", help="default: %(default)s")
    return parser


if __name__ == "__main__":
    sys.exit(main())
