"""The figures of a tissue model, as docs/validation.md gives them.

python -m experiments.tissue_figures --phantoms --masks MASKS.csv --exams TEST.csv OTHER_SITE.csv
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import stats

from MammoDensityLib.io.mammogram import ImageInfo, Mammogram
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.models.folders import named
from MammoDensityLib.phantom.anatomy import Build
from MammoDensityLib.phantom.render import VIEWS, render
from MammoDensityLib.preprocessing import rows_to_decode
from MammoDensityLib.preprocessing.orientation import leans_right
from MammoDensityLib.tissue.field import frame_tissue
from MammoDensityLib.tissue.label_image import DENSE, MUSCLE, breast_of, on_grid
from MammoDensityLib.tissue.model_files import DEFAULT_TISSUE
from MammoDensityLib.tissue.segmenter import Segmenter, Tissue

from .common import parser_of, table

_GREYS = (64, 128, 192, 255)  # Air, fat, dense tissue and muscle in Tiryaki's masks.
_OTHER_VIEW = {"CC": "MLO", "MLO": "CC"}
_CUT = 0.1, 0.35  # Of the breast's depth or height.

Rows = Iterator[tuple[str, str]]


def mask_figures(segmenter: Segmenter, manifest: Path) -> Rows:
    """Against the drawn masks that the column ``mask`` names. Dice is the mean over images."""
    dice, percents = [], []
    for mammogram in _mammograms(segmenter, manifest):
        greys = np.asarray(Image.open(manifest.parent / mammogram.info.columns["mask"]).convert("L"), dtype=int)
        drawn = abs(greys[..., None] - _GREYS).argmin(axis=2)
        found = on_grid(_measure(segmenter, mammogram).labels, drawn.shape)
        parts = [[breast_of(labels), labels == MUSCLE, labels == DENSE] for labels in (drawn, found)]
        dice.append([_dice(*pair) for pair in zip(*parts, strict=True)])
        percents.append([100 * dense.sum() / max(breast.sum(), 1) for breast, _, dense in parts])
    truth, measured = np.transpose(percents)
    yield "Images", str(len(dice))
    yield "Dice: breast, muscle, dense tissue", ", ".join(f"{mean:.3f}" for mean in np.mean(dice, axis=0))
    yield "Percent dense: Spearman", f"{stats.spearmanr(truth, measured).statistic:.3f}"
    errors = measured - truth
    yield "Percent dense: RMSE, bias", f"{np.sqrt(np.mean(errors**2)):.1f}, {errors.mean():+.1f}"


def phantom_figures(segmenter: Segmenter) -> Rows:
    """Means over the four views of three synthetic women."""
    for percent in (10, 40, 70):
        random = np.random.default_rng(percent)
        pictures = [(render(Build(), side, view, percent, 768, random), view) for side, view in VIEWS * 3]
        found = [_measure(segmenter, Mammogram(each.pixels, ImageInfo("", view=view))) for each, view in pictures]
        dice = [_dice(tissue.labels == DENSE, each.dense) for tissue, (each, _) in zip(found, pictures, strict=True)]
        measured = np.mean([tissue.area.percent_dense if tissue.area else 0 for tissue in found])
        yield f"{percent}%: percent dense, Dice", f"{measured:.1f}, {np.mean(dice):.2f}"


def exam_figures(segmenter: Segmenter, manifest: Path) -> Rows:
    """Every image is taken for well positioned. Each is measured again with its view swapped, and with a part cut."""
    random, rows = np.random.default_rng(0), []
    for mammogram in _mammograms(segmenter, manifest):
        info, started = mammogram.info, time.process_time()
        tissue = _measure(segmenter, mammogram)
        seconds = time.process_time() - started
        if tissue.area and info.view in _OTHER_VIEW:
            swapped = replace(mammogram, info=replace(info, view=_OTHER_VIEW[info.view]))
            rows.append(
                {
                    "exam": (info.patient_id, info.exam_id),
                    "side": info.laterality,
                    "category": info.labels.density,
                    "percent": tissue.area.percent_dense,
                    "seconds": seconds,
                    "cut_off: good images flagged": _says(tissue, "cut_off"),
                    "cut_off: caught": _says(_measure(segmenter, _cut(mammogram, tissue, random)), "cut_off"),
                    "wrong_view: good images flagged": _says(tissue, "wrong_view"),
                    "wrong_view: caught": _says(_measure(segmenter, swapped), "wrong_view"),
                    "Inferred view: right": tissue.view == info.view,
                    "Inferred view: wrong": tissue.view == _OTHER_VIEW[info.view],
                }
            )
    images = pd.DataFrame(rows)
    sides = images.pivot_table("percent", "exam", "side").dropna()
    exams = images.groupby("exam").agg({"percent": "mean", "category": "max"})
    yield "Images, exams", f"{len(images)}, {len(exams)}"
    yield "Left against right: Pearson", f"{sides['L'].corr(sides['R']):.3f} ({len(sides)} exams)"
    if exams["category"].notna().any():
        yield "With the readers' category: Spearman", f"{exams['percent'].corr(exams['category'], 'spearman'):.3f}"
        medians = exams.groupby("category")["percent"].median()
        yield "Median of each category, from a", ", ".join(f"{median:.0f}" for median in medians)
    yield from ((name, f"{share:.1%}") for name, share in images.select_dtypes(bool).mean().items())
    yield "CPU time an image, median", f"{1000 * images['seconds'].median():.0f} ms"


def _mammograms(segmenter: Segmenter, manifest: Path) -> Iterator[Mammogram]:
    rows = rows_to_decode(segmenter.bundle.preprocessing)
    return (read_mammogram(info, rows) for info in read_manifest(manifest).images)


def _measure(segmenter: Segmenter, mammogram: Mammogram) -> Tissue:
    return segmenter.measure(frame_tissue(mammogram, segmenter.bundle.preprocessing))


def _says(tissue: Tissue, code: str) -> bool:
    return any(reason.code == code for reason in tissue.reasons)


def _dice(first: np.ndarray, second: np.ndarray) -> float:
    total = first.sum() + second.sum()
    return float(2 * (first & second).sum() / total) if total else 1.0


def _cut(mammogram: Mammogram, tissue: Tissue, random: np.random.Generator) -> Mammogram:
    """The image ends inside the breast, at the nipple's side or at the bottom."""
    breast = on_grid(mammogram.turn.apply(breast_of(tissue.labels)), mammogram.pixels.shape)
    facing = np.s_[:, :: -1 if leans_right(breast) else 1]
    axis = int(random.integers(2))
    first, last = np.flatnonzero(breast[facing].any(axis=1 - axis))[[0, -1]]
    pixels = mammogram.pixels[facing].take(range(round(last - random.uniform(*_CUT) * (last - first))), axis)
    return Mammogram(np.ascontiguousarray(pixels[facing]), replace(mammogram.info, shape=None))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_of(__doc__, data=False)
    parser.add_argument("--model", type=Path, default=DEFAULT_TISSUE)
    parser.add_argument("--phantoms", action="store_true", help="also measure phantoms of 10, 40 and 70%%")
    parser.add_argument("--masks", type=Path, nargs="*", default=[], help="tables of images with drawn masks")
    parser.add_argument("--exams", type=Path, nargs="*", default=[], help="tables of exams with sides and views")
    options = parser.parse_args(arguments)
    segmenter = Segmenter(named(options.model))
    if options.phantoms:
        print(table(["Figure", "Phantoms"], phantom_figures(segmenter)), end="\n\n", flush=True)
    for figures, manifests in ((mask_figures, options.masks), (exam_figures, options.exams)):
        for manifest in manifests:
            print(table(["Figure", manifest.name], figures(segmenter, manifest)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
