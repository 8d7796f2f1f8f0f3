"""The model card's figures: the shipped default model on the test tables.

python -m training.experiments.default_model DATA --out runs/default-model --cache runs/cache
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from MammoDensityLib.evaluation.headline import headline_figures, vas_figures
from MammoDensityLib.io.mammogram import Exam, ImageInfo, Mammogram
from MammoDensityLib.io.manifest import read_manifest
from MammoDensityLib.io.read import mammogram_from_array, read_mammogram
from MammoDensityLib.models.bundle import BUNDLE_FILE
from MammoDensityLib.models.folders import RELEASED_DEFAULTS
from MammoDensityLib.models.outputs import ExamOutputs
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.preprocessing.resize import resize, shrink
from MammoDensityLib.statistics.agreement import auc
from MammoDensityLib.statistics.bootstrap import bootstrap_mean, bootstrap_share
from training import train
from training.frozen.copies import as_jpeg
from training.frozen.features import outputs_of

from .default_choices import TRAINING_TABLES
from .other_pictures import other_pictures
from .tables import table

_FAT, _DENSE = 128, 192
_STEADINESS_IMAGES = 50  # Of each test table.
_CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "A shift of 4 pixels down and across": lambda pixels: ndimage.shift(pixels, 4, order=0, mode="nearest"),
    "Half the resolution": lambda pixels: shrink(pixels, max(pixels.shape) // 2),
    "JPEG quality 90": lambda pixels: as_jpeg(pixels, 90),
    "Gamma 0.8": lambda pixels: pixels**0.8,
    "Gamma 1.25": lambda pixels: pixels**1.25,
}


def agreement(runs: dict[str, tuple[Path, Sequence[ExamOutputs]]]) -> str:
    columns = []
    for model, exams in runs.values():
        figures = headline_figures(exams, Pipeline(model).scorer).birads
        assert figures is not None
        flagged = [(bool(image.doubts), exam.patient_id) for exam in exams for image in exam.images]
        doubts = Counter(image.doubts[0] for exam in exams for image in exam.images if image.doubts)
        estimates = {
            "Linear kappa": figures.linear_kappa,
            "Accuracy": figures.accuracy,
            "Macro AUC": figures.macro_auc,
            "AUC, dense against not dense": figures.dense.auc,
            "Coverage of the 90% sets": figures.coverage,
            "Categories in a set": figures.set_size,
        }
        columns.append(
            {"Patients": str(figures.patients)}
            | {name: f"{estimate:.2f}" for name, estimate in estimates.items()}
            | {f"Recall of {name}": f"{own.recall:.2f} of {own.exams}" for name, own in figures.categories.items()}
            | {"Images flagged": f"{bootstrap_share(*map(np.array, zip(*flagged, strict=True))):.1%}"}
            | {"Why": "; ".join(f"{doubt} ({count})" for doubt, count in doubts.most_common())}
        )
    return table(["", *runs], ([name, *(column[name] for column in columns)] for name in columns[0]))


def against_masks(manifest: Path) -> str:
    pipeline = Pipeline(previews=True)
    rows = []
    for exam in pipeline.outputs(_exams(manifest)):
        (image,), vas = exam.images, pipeline.scorer.score(exam).vas
        assert vas and image.preview and image.preview.evidence is not None
        mask = np.asarray(Image.open(manifest.parent / image.info.columns["mask"]))
        tissue = np.isin(mask, (_FAT, _DENSE))
        maps = (resize(own, mask.shape)[tissue] for own in (image.preview.evidence, image.preview.picture))
        areas = [auc(mask[tissue] == _DENSE, own) for own in maps]
        rows.append((float(image.info.columns["percent_dense"]), vas.mean, *vas.interval, *areas))
    values, patients = np.array(rows), np.arange(len(rows))
    figures = vas_figures(values[:, 0], values[:, 1], values[:, 2:4], patients)
    both = np.isfinite(values[:, 4])
    lines = {
        "VAS, Spearman": f"{figures.spearman:.2f}",
        "VAS, RMSE": f"{figures.rmse:.1f}",
        "VAS, bias": f"{figures.bias:+.1f}",
        "Coverage of the nominal 90% interval": f"{figures.coverage:.2f}",
        "Width of that interval": f"{figures.interval_width:.0f}",
        "Evidence map, AUC within an image": f"{bootstrap_mean(values[both, 4], patients[both]):.2f}",
        "Brightness alone, AUC within an image": f"{bootstrap_mean(values[both, 5], patients[both]):.2f}",
    }
    return table([f"Against {len(rows)} tissue masks", "Measured"], lines.items())


def steadiness(manifests: Sequence[Path]) -> str:
    pipeline, random, moves = Pipeline(), np.random.default_rng(0), []
    for manifest in manifests:
        exams = _exams(manifest)
        for index in random.permutation(len(exams))[:_STEADINESS_IMAGES]:
            first = read_mammogram(exams[index].images[random.integers(len(exams[index].images))])
            copies = [Mammogram(change(first.pixels), ImageInfo("")) for change in _CHANGES.values()]
            (outputs,) = pipeline.outputs([Exam("", None, (first, *copies))])
            probabilities = pipeline.scorer.probabilities(outputs.images)
            moves.append(np.abs(probabilities[1:] - probabilities[0]).max(axis=1))
    each = dict(zip(_CHANGES, np.transpose(moves), strict=True))
    each |= {"All five, pooled": np.ravel(moves), "The worst of the five": np.max(moves, axis=1)}
    rows = ([name, f"{own.mean():.3f}", f"{np.quantile(own, 0.95):.3f}"] for name, own in each.items())
    return table([f"Largest move of a probability, {len(moves)} images", "Mean", "95th percentile"], rows)


def strangers() -> str:
    pictures = [mammogram_from_array(picture, ImageInfo(name)) for name, picture in other_pictures()]
    (outputs,) = Pipeline().outputs([Exam("", None, tuple(pictures))])
    missed = [image.info.path for image in outputs.images if not image.doubts]
    return f"Other pictures flagged or skipped: {len(pictures) - len(missed)} of {len(pictures)}. Missed: {missed}"


def report(data: Path, out: Path, cache: Path) -> Iterator[str]:
    other, shipped = out / "without-rsna", RELEASED_DEFAULTS[0]
    if not (other / BUNDLE_FILE).exists():
        tables = [data / name for name in TRAINING_TABLES if not name.startswith("rsna")]
        if train.main([*map(str, ("--recipe", "default", "--out", other, "--cache", cache, "--manifest", *tables))]):
            raise SystemExit(1)
    rsna, cbis = data / "rsna/test.csv", data / "cbis-ddsm/test.csv"
    runs = {"RSNA": (shipped, rsna), "CBIS-DDSM": (shipped, cbis), "RSNA, trained without RSNA": (other, rsna)}
    yield agreement({name: (model, outputs_of(model, _exams(own), cache)) for name, (model, own) in runs.items()})
    yield against_masks(data / "tissue-masks/all.csv")
    yield steadiness([rsna, cbis])
    yield strangers()


def _exams(manifest: Path) -> Sequence[Exam]:
    return Pipeline().scan_manifest(read_manifest(manifest)).exams


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--out", type=Path, default=Path("runs/default-model"), metavar="DIR")
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"), metavar="DIR")
    options = parser.parse_args()
    for section in report(options.data, options.out, options.cache):
        print(section, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
