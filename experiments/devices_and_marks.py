"""How far painted devices and marks move the VAS, and how often a paddle is flagged.

python -m experiments.devices_and_marks DATA/rsna/test.csv [--model default-2] [--images 40]
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from MammoDensityLib.io.mammogram import Exam, ImageInfo, Mammogram
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.preprocessing.foreign_objects import find_objects
from MammoDensityLib.preprocessing.paddle import Paddle, find_paddle
from training.data.painted_objects import SHAPES, TRAINED, painted

from .common import parser_of, table


def moves(pipeline: Pipeline, infos: list[ImageInfo]) -> str:
    """A pacemaker lies on the muscle, so it is painted only on oblique views."""
    random, shapes = np.random.default_rng(0), [shape for shape in SHAPES if shape != "paddle"]
    found: dict[str, list[tuple[float, bool]]] = {shape: [] for shape in shapes}
    for info in infos:
        plain = read_mammogram(info)
        own = [shape for shape in shapes if shape != "pacemaker" or info.view == "MLO"]
        copies = (replace(plain, pixels=painted(plain.pixels, shape, random)[0], pixel_hash="") for shape in own)
        [outputs] = pipeline.outputs([Exam("", None, (plain, *copies))], areas=False)
        before, *after = pipeline.scorer.vas_estimates(outputs.images).mean
        for shape, vas, image in (
            zip(own, after, outputs.images[1:], strict=True) if not outputs.images[0].unfamiliar else ()
        ):
            found[shape].append((abs(vas - before), not image.unfamiliar))
    groups = {
        "Shapes of training": [pair for shape in TRAINED for pair in found[shape]],
        "Other shapes": [pair for shape in shapes if shape not in TRAINED for pair in found[shape]],
    }
    rows = (
        [
            name,
            str(len(own)),
            f"{own[:, 0].mean():.1f}",
            f"{np.quantile(own[:, 0], 0.95):.1f}",
            f"{own[:, 1].mean():.0%}",
        ]
        for name, pairs in (found | groups).items()
        for own in [np.array(pairs)]
    )
    return table(["Painted in", "Images", "Mean move of the VAS", "95th percentile", "Still scored"], rows)


def paddles(infos: list[ImageInfo]) -> str:
    def is_flagged(mammogram: Mammogram, paddle: bool) -> bool:
        pixels = painted(mammogram.pixels, "paddle", random)[0] if paddle else mammogram.pixels
        return find_paddle(find_objects(pixels)) != Paddle()

    random = np.random.default_rng(0)
    ordinary = [is_flagged(read_mammogram(info), False) for info in infos]
    with_one = [is_flagged(read_mammogram(info), True) for info in infos[:100]]
    return f"Flagged: {sum(with_one)} of {len(with_one)} with a paddle, and {sum(ordinary)} of {len(ordinary)} without."


def main() -> None:
    parser = parser_of(__doc__, data=False)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--images", type=int, default=40)
    options = parser.parse_args()
    images = read_manifest(options.manifest).images
    infos = [images[index] for index in np.random.default_rng(0).permutation(len(images))]
    print(moves(Pipeline(options.model, workers=0, force=True), infos[: options.images]), flush=True)
    if not options.model:
        print(paddles(infos))


if __name__ == "__main__":
    main()
