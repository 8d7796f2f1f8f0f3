"""The recipe of default-1 on held-out patients of its training tables. No test table is opened.

python -m experiments.frozen_cross_validation DATA --cache runs/cache
"""

import numpy as np
from scipy.special import softmax

from MammoDensityLib.statistics.agreement import linear_kappa
from training.data.rows import DENSITY, exam_categories, exam_means
from training.fits.dinov2.frozen import fit_heads, load_sample
from training.fits.dinov2.recipes import FrozenRecipe
from training.recipe import read_recipe

from .common import table
from .default_cross_validation import parse_run, table_names

TRAINING_TABLES = ("cbis-ddsm/train.csv", "cdd-cesm/train.csv", "rsna/adapt.csv", "rsna/unlabelled.csv")
_REPEATS = 3


def main() -> None:
    run, recipe = parse_run(__doc__, TRAINING_TABLES), FrozenRecipe.checked(read_recipe("default-1") | {"folds": 5})
    everything, _ = load_sample(recipe, run)
    repeats = [softmax(fit_heads(everything, recipe, seed)["birads"].held_out, axis=1) for seed in range(_REPEATS)]
    sample, rows = everything[everything.known(DENSITY)], []
    for name in np.unique(tables := table_names(sample)):
        own = tables == name
        labels = exam_categories(sample.density[own], sample.exam[own])
        kappas = [linear_kappa(labels, exam_means(each[own], sample.exam[own]).argmax(axis=1)) for each in repeats]
        rows.append([name, str(len(labels)), f"{np.mean(kappas):.2f}"])
    print(table(["Held out", "Exams", "Linear kappa"], rows))


if __name__ == "__main__":
    main()
