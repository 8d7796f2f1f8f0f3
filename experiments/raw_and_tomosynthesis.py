"""The VAS of simulated raw images and tomosynthesis against that of the pictures they were simulated from.

python -m experiments.raw_and_tomosynthesis DATA/rsna/adapt.csv DATA/cdd-cesm/train.csv
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian
from scipy.stats import spearmanr

from MammoDensityLib import Analyzer, ImageInfo
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.preprocessing.resize import resize

from .common import parser_of, table
from .x_ray_simulation import Detector, breast_in, raw_image, slices

_SHAPE = (640, 500)
_THICKNESSES_MM = (30, 50, 80)
_PHOTONS = (20_000, 200_000)
_DETECTORS = {
    "Raw: linear, 14 bits, an offset, saturated air": Detector(14, air=2.0, offset=50),
    "Raw: linear, 16 bits, falling values, no grid": Detector(16, air=0.9, falling=True, scatter=0.4),
    "Raw: logarithmic, 12 bits": Detector(12, air=0.8, logarithmic=True),
}
_RECONSTRUCTIONS = {"Tomosynthesis": (0.02, 0.0), "Tomosynthesis: noisy and edge-enhanced": (0.06, 0.4)}
_SLICE_MM = 2


def pictures_of(manifest: Path, per_category: int) -> Iterator[np.ndarray]:
    """One picture a woman, and as many women of each category as there are, up to ``per_category``."""
    women: dict[int | None, dict[str | None, ImageInfo]] = defaultdict(dict)
    images = read_manifest(manifest).images
    for index in np.random.default_rng(0).permutation(len(images)):
        women[images[index].labels.density].setdefault(images[index].patient_id, images[index])
    for group in women.values():
        for info in list(group.values())[:per_category]:
            yield np.clip(resize(read_mammogram(info).pixels, _SHAPE), 0, 1)


def simulations_of(picture: np.ndarray, number: int) -> dict[str, Dataset]:
    """Thickness and dose go through their six combinations from one picture to the next."""
    random = np.random.default_rng(number)
    breast = breast_in(picture, _THICKNESSES_MM[number % len(_THICKNESSES_MM)])
    datasets = {
        name: _dataset(
            raw_image(breast, _PHOTONS[number % len(_PHOTONS)], detector, random),
            detector.bits,
            PresentationIntentType="FOR PROCESSING",
            PixelIntensityRelationship="LOG" if detector.logarithmic else "LIN",
            PixelIntensityRelationshipSign=-1 if detector.falling else 1,
        )
        for name, detector in _DETECTORS.items()
    }
    for name, (noise, sharpening) in _RECONSTRUCTIONS.items():
        volume = slices(breast, int(breast.thickness_mm // _SLICE_MM), noise, sharpening, random)
        datasets[name] = _dataset(volume, 12, WindowCenter=2048, WindowWidth=4096)
    return datasets


def agreement(pictures: Sequence[np.ndarray], analyzer: Analyzer) -> str:
    def vas(image: Any) -> float:
        (exam,) = analyzer.analyze(image).exams
        assert exam.vas is not None
        return exam.vas.mean

    expected, found = np.array([vas(picture) for picture in pictures]), defaultdict(list)
    for number, picture in enumerate(pictures):
        for name, dataset in simulations_of(picture, number).items():
            found[name].append(vas(dataset))
    rows = []
    for name, values in found.items():
        errors = values - expected
        sizes = (np.abs(errors).mean(), errors.mean(), np.abs(errors).max())
        rows.append([name, f"{spearmanr(values, expected).statistic:.2f}", *(f"{size:.1f}" for size in sizes)])
    return table([f"{len(pictures)} women", "Spearman", "Mean distance", "Mean difference", "Largest distance"], rows)


def _dataset(values: np.ndarray, bits: int, **attributes: Any) -> Dataset:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.set_pixel_data(values, "MONOCHROME2", bits)
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def main() -> None:
    parser = parser_of(__doc__, data=False)
    parser.add_argument("manifests", type=Path, nargs="+", help="training tables of digital images")
    parser.add_argument("--per-category", type=int, default=6, help="women from each table")
    parser.add_argument("--model")
    options = parser.parse_args()
    pictures = [picture for manifest in options.manifests for picture in pictures_of(manifest, options.per_category)]
    print(agreement(pictures, Analyzer(options.model, workers=0)))


if __name__ == "__main__":
    main()
