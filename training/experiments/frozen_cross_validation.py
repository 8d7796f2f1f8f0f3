"""The recipe of default-1 on held-out patients of its training tables. No test table is opened.

python -m training.experiments.frozen_cross_validation DATA --cache runs/cache
"""

import numpy as np
from scipy.special import softmax

from MammoDensityLib.statistics.agreement import linear_kappa

from ..data import load_examples
from ..frozen.features import Encoder
from ..frozen.fit import fit_heads
from ..frozen.recipe import frozen_recipe
from ..frozen.sample import sample_of
from ..frozen.score import exam_categories, exam_means
from ..recipe import read_recipe
from .default_cross_validation import parse_run
from .tables import table

TRAINING_TABLES = ("cbis-ddsm/train.csv", "cdd-cesm/train.csv", "rsna/adapt.csv", "rsna/unlabelled.csv")
_REPEATS = 3


def main() -> None:
    run, recipe = parse_run(__doc__, TRAINING_TABLES), frozen_recipe(read_recipe("default-1") | {"folds": 5})
    examples = [own for own in load_examples(run, recipe.spec, ("density",), unlabelled_tables=True) if not own.doubts]
    sample = sample_of(examples, Encoder(recipe.spec, run.cache, run.device))
    repeats = [softmax(fit_heads(sample, recipe, seed)["birads"].held_out, axis=1) for seed in range(_REPEATS)]
    tables, rows = np.array([f"{own.table.parent.name}/{own.table.name}" for own in examples]), []
    for name in np.unique(tables[np.isfinite(sample.density)]):
        own = tables == name
        labels = exam_categories(sample.density[own], sample.exam[own])
        kappas = [linear_kappa(labels, exam_means(each[own], sample.exam[own]).argmax(axis=1)) for each in repeats]
        rows.append([name, str(len(labels)), f"{np.mean(kappas):.2f}"])
    print(table(["Held out", "Exams", "Linear kappa"], rows))


if __name__ == "__main__":
    main()
