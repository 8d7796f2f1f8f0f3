"""The default model's figures on the test tables, and how steady it is.

python -m experiments.default_model DATA [--model default-1]
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage, special, stats

from MammoDensityLib.evaluation.headline import headline_figures, vas_figures
from MammoDensityLib.io.mammogram import Exam, ImageInfo, Mammogram
from MammoDensityLib.io.read import mammogram_from_array, read_mammogram
from MammoDensityLib.io.tables.labels import exam_density
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.models.device import CPU
from MammoDensityLib.models.torch_encoder import TorchEncoder
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.preprocessing import prepare
from MammoDensityLib.preprocessing.resize import resize, shrink
from MammoDensityLib.statistics.agreement import auc
from MammoDensityLib.statistics.bootstrap import bootstrap_mean, bootstrap_share
from MammoDensityLib.uncertainty.site_spread import widened
from training.fits.dinov2.frozen_copies import as_jpeg

from .common import outputs_of, parser_of, table
from .out_of_distribution import other_pictures

_FAT, _DENSE = 128, 192
_STEADINESS_IMAGES = 50  # Of each test table.
_EXPORTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "A shift of 4 pixels down and across": lambda pixels: ndimage.shift(pixels, 4, order=0, mode="nearest"),
    "Half the resolution": lambda pixels: shrink(pixels, max(pixels.shape) // 2),
    "JPEG quality 90": lambda pixels: as_jpeg(pixels, 90),
    "Gamma 0.8": lambda pixels: pixels**0.8,
    "Gamma 1.25": lambda pixels: pixels**1.25,
}
_TURNS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Turned by 180 degrees": np.flip,
    "Flipped top to bottom": np.flipud,
    "On its side": np.rot90,
}


def agreement(pipeline: Pipeline, manifests: Sequence[Path]) -> str:
    columns = []
    for manifest in manifests:
        exams = outputs_of(pipeline, manifest)
        figures = headline_figures(exams, pipeline.scorer).birads
        assert figures is not None
        results = (pipeline.scorer.score(exam).birads for exam in exams)
        expected = [result.expected_category for result in results if result]
        labels = [exam_density([image.info for image in exam.images]) for exam in exams]
        flagged = [(bool(image.ood_reasons), exam.patient_id) for exam in exams for image in exam.images]
        reasons = Counter(image.ood_reasons[0] for exam in exams for image in exam.images if image.ood_reasons)
        estimates = {
            "Spearman": stats.spearmanr(expected, labels).statistic,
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
            | {"Why": "; ".join(f"{reason} ({count})" for reason, count in reasons.most_common())}
        )
    names = [manifest.parent.name for manifest in manifests]
    return table(["", *names], ([name, *(column[name] for column in columns)] for name in columns[0]))


def against_masks(pipeline: Pipeline, manifest: Path) -> str:
    rows = []
    for exam in outputs_of(pipeline, manifest):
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


def steadiness(pipeline: Pipeline, manifests: Sequence[Path]) -> str:
    random, moves, equalised, changes = np.random.default_rng(0), [], [], _EXPORTS | _TURNS
    for manifest in manifests:
        exams = pipeline.scan_manifest(read_manifest(manifest)).exams
        for index in random.permutation(len(exams))[:_STEADINESS_IMAGES]:
            first = read_mammogram(exams[index].images[random.integers(len(exams[index].images))])
            copies = [Mammogram(change(first.pixels).copy(), ImageInfo("")) for change in changes.values()]
            flat = ImageOps.equalize(Image.fromarray(np.round(255 * first.pixels).astype(np.uint8)))
            copies.append(mammogram_from_array(np.asarray(flat), ImageInfo("")))
            (outputs,) = pipeline.outputs([Exam("", None, (first, *copies))])
            probabilities = pipeline.scorer.probabilities(outputs.images)
            moves.append(np.abs(probabilities[1:-1] - probabilities[0]).max(axis=1))
            equalised.append(bool(outputs.images[-1].ood_reasons))
    exports = np.array(moves)[:, : len(_EXPORTS)]
    each = {"Five exports, pooled": exports.ravel(), "The worst of the five": exports.max(axis=1)}
    each |= dict(zip(changes, np.transpose(moves), strict=True))
    rows = ([name, f"{own.mean():.3f}", f"{np.quantile(own, 0.95):.3f}"] for name, own in each.items())
    figures = table([f"Largest move of a probability, {len(moves)} images", "Mean", "95th percentile"], rows)
    return f"{figures}\n\nFlagged after histogram equalisation: {sum(equalised)} of {len(equalised)}."


def runtimes(pipeline: Pipeline, manifests: Sequence[Path]) -> str:
    """An analysis on the CPU uses ONNX Runtime; training, MONAI and a GPU use torch."""
    model, gaps = pipeline.models["birads"], []
    encoder = TorchEncoder(model.architecture, model.encoder_state(), CPU)
    for manifest in manifests:
        for info in read_manifest(manifest).images[:_STEADINESS_IMAGES]:
            given = prepare(read_mammogram(info), model.bundle.preprocessing)
            both = *model.run([given]), *model.predict(*encoder.encode([given.array], False))
            logits = widened(np.array([each.logits["birads"] for each in both]), model.bundle.heads["birads"])
            gaps.append(np.ptp(special.softmax(logits, axis=1), axis=0).max())
    return f"Torch against ONNX Runtime, {len(gaps)} images: mean {np.mean(gaps):.4f}, largest {max(gaps):.4f}."


def out_of_distribution(pipeline: Pipeline) -> str:
    pictures = [mammogram_from_array(picture, ImageInfo(name)) for name, picture in other_pictures()]
    (outputs,) = pipeline.outputs([Exam("", None, tuple(pictures))])
    missed = [image.info.path for image in outputs.images if not image.ood_reasons]
    return f"Other pictures flagged or skipped: {len(pictures) - len(missed)} of {len(pictures)}. Missed: {missed}"


def report(data: Path, model: str | None) -> Iterator[str]:
    pipeline, tests = Pipeline(model, workers=0), [data / "rsna/test.csv", data / "cbis-ddsm/test.csv"]
    yield agreement(pipeline, tests)
    yield against_masks(Pipeline(model, workers=0, previews=True), data / "tissue-masks/all.csv")
    yield steadiness(pipeline, tests)
    yield runtimes(pipeline, tests)
    yield out_of_distribution(pipeline)


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--model", metavar="NAME|DIR", help="in place of the default")
    options = parser.parse_args()
    for section in report(options.data, options.model):
        print(section, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
