"""Peak memory and speed of training's data path, at the size of the recipe matthews and without the network.

    python -m Testing.benchmarks.training_data FOLDER [IMAGES ...]

FOLDER needs 270 KB an image while it runs. Linux only.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from training.data.examples import load_examples
from training.engine.run import Run
from training.fits.papers.batches import images_of
from training.fits.papers.recipe import PaperRecipe
from training.fits.papers.sampling import draw_epoch, plan_passes
from training.recipe import read_recipe


def write_table(folder, count):
    random = np.random.default_rng(0)
    breast = np.hypot(*np.ogrid[-40:40, 0:64]) < 36
    lines = ["path,patient_id,density"]
    for number in range(count):
        Image.fromarray(breast * random.integers(80, 255, breast.shape, np.uint8)).save(folder / f"{number}.png")
        lines.append(f"{number}.png,{number // 4},{'abcd'[number // 4 % 4]}")
    (folder / "table.csv").write_text("\n".join(lines))
    return folder / "table.csv"


def measure(parent, count):
    recipe = PaperRecipe.checked(read_recipe("matthews"))
    with TemporaryDirectory(dir=parent) as name:
        folder = Path(name)
        run = Run((write_table(folder, count),), folder / "model", folder / "cache")
        images = images_of(load_examples(run, recipe.spec, [recipe.label]), recipe.label)
        start = time.process_time()
        passes = plan_passes(draw_epoch(images.labels, recipe, 1), recipe, 0, 1)
        speed = sum(len(labels) for _, labels in images.load(passes, run.group.device)) / (time.process_time() - start)
    return f"| {count:,} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} | {speed:,.0f} |"


if __name__ == "__main__":
    print("| Images | Peak memory, MB | Images read in a core-second |\n|---|---|---|")
    for count in map(int, sys.argv[2:] or (1000, 10_000)):
        with ProcessPoolExecutor(1) as fresh:
            print(fresh.submit(measure, sys.argv[1], count).result(), flush=True)
