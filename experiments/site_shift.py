"""The adaptation experiment of Matthews et al., on our shift from scanned film to digital images.

    python -m experiments.site_shift DATA --out runs/site-shift

It asks three things of `mammodensity adapt`: that it repairs a shift, that it does no harm where there is none, and
that its sets and intervals cover. No test table is fitted on.
"""

import argparse
import csv
import json
import sys
from collections.abc import Collection, Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from tqdm import tqdm

from MammoDensityLib.categories import CATEGORIES
from MammoDensityLib.exams.scan import scan_manifest
from MammoDensityLib.io.mammogram import Exam, info_of
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.models.bundle import BUNDLE_FILE
from MammoDensityLib.models.model import Model
from MammoDensityLib.phantom.cohort import write_cohort
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.statistics.arrays import json_ready
from MammoDensityLib.storage.atomic import atomic_path

from .common import exit_status, outputs_of, parser_of, run_training, write_text
from .site_shift_report import Setting, markdown, write_plot
from .site_shift_trials import birads_figures, birads_trials, draw, vas_figures, vas_trial

_HELD_OUT_SHARE = 0.45  # Of the film patients: a little over 500 images.
_PHANTOM_ROWS = 320


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return exit_status(lambda: _run(options))


def _run(options: argparse.Namespace) -> None:
    data, out = options.data, options.out
    options.cache = options.cache or out / "cache"
    film_table = data / "cbis-ddsm/train.csv"
    film = scan_manifest(read_manifest(film_table)).exams
    patients = np.random.default_rng(0).permutation(sorted({str(exam.patient_id) for exam in film}))
    held_out = set(patients[: round(_HELD_OUT_SHARE * len(patients))])
    whole = _trained(options, "film", film_table)
    part = _trained(options, "film-part", _write_table(out / "film-part.csv", film, {*patients} - held_out))
    other_film = _write_table(out / "film-other.csv", film, held_out)
    birads = [
        _birads(options, "Film model on digital images", whole, data / "rsna/adapt.csv", data / "rsna/test.csv"),
        _birads(options, "Film model on other film patients", part, other_film, data / "cbis-ddsm/test.csv"),
    ]
    vas = _vas(options, whole)
    tables = markdown(birads, vas)
    write_text(out / "results.md", tables)
    write_text(out / "results.json", json.dumps(json_ready([*birads, vas]), indent=1))
    write_plot(birads, vas, out / "site-shift.png")
    print(tables)


def _birads(options: argparse.Namespace, title: str, folder: Path, pool: Path, test: Path) -> Setting:
    model, pipeline = Model(folder, "cpu"), Pipeline(folder)
    site, measured = outputs_of(pipeline, pool), outputs_of(pipeline, test)
    trials = [
        trial
        for images, seed in _draws(options, title)
        for trial in birads_trials(model, draw(site, images, seed)[0], measured, images)
    ]
    return Setting(title, birads_figures(model, None, measured), trials)


def _vas(options: argparse.Namespace, folder: Path) -> Setting:
    """Each draw is measured on the women that it left."""
    title = "VAS of the film model on phantoms, with simulated readers"
    manifest = options.out / f"phantoms-{options.women}" / "manifest.csv"
    if not manifest.exists():
        write_cohort(manifest.parent, options.women, rows=_PHANTOM_ROWS)
    model, cohort = Model(folder, "cpu"), outputs_of(Pipeline(folder), manifest)
    trials = [vas_trial(model, *draw(cohort, images, seed), images) for images, seed in _draws(options, "VAS")]
    return Setting(title, vas_figures(model, None, cohort), trials)


def _draws(options: argparse.Namespace, title: str) -> Iterable[tuple[int, int]]:
    return tqdm(list(product(options.sizes, range(options.draws))), desc=title, disable=None, leave=False)


def _trained(options: argparse.Namespace, name: str, table: Path) -> Path:
    folder = options.out / name
    if not (folder / BUNDLE_FILE).exists():
        run_training(recipe="default-1", manifest=table, out=folder, cache=options.cache)
    return folder


def _write_table(path: Path, exams: Sequence[Exam], patients: Collection[str]) -> Path:
    infos = [info_of(image) for exam in exams if exam.patient_id in patients for image in exam.images]
    with atomic_path(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "patient_id", "exam_id", "laterality", "view", "density"])
        for info in infos:
            density = "" if info.labels.density is None else CATEGORIES[info.labels.density]
            writer.writerow(
                [Path(info.path).absolute(), info.patient_id, info.exam_id, info.laterality, info.view, density]
            )
    return path


def _parser() -> argparse.ArgumentParser:
    parser = parser_of(__doc__)
    add = parser.add_argument
    add("--out", type=Path, default=Path("runs/site-shift"), metavar="DIR", help="default: %(default)s")
    add("--cache", type=Path, metavar="DIR", help="of features, shared with train.py (default: in the output folder)")
    add("--sizes", type=int, nargs="+", default=[50, 100, 250, 500], metavar="N", help="default: %(default)s images")
    add("--draws", type=int, default=20, metavar="N", help="of each size (default: %(default)s)")
    add("--women", type=int, default=200, metavar="N", help="simulated, for the VAS (default: %(default)s)")
    return parser


if __name__ == "__main__":
    sys.exit(main())
