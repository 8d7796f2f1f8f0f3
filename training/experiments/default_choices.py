"""What each part of the default recipe earns, in cross-validation on the training tables. No test table is opened.

python -m training.experiments.default_choices DATA --cache runs/cache
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import softmax

from MammoDensityLib.statistics.agreement import linear_kappa, log_losses
from MammoDensityLib.statistics.bootstrap import bootstrap_mean
from MammoDensityLib.uncertainty.unfamiliar import unfamiliarity
from training.check import survey_tables
from training.frozen.fit import familiarity_of, fit_heads
from training.frozen.recipe import FrozenRecipe, frozen_recipe
from training.frozen.sample import Sample, sample_of
from training.frozen.score import exam_means
from training.recipe import read_recipe

from .tables import table

TRAINING_TABLES = ("cbis-ddsm/train.csv", "cdd-cesm/train.csv", "rsna/adapt.csv", "rsna/unlabelled.csv")

_REPEATS = 3
_VARIANTS: dict[str, dict[str, float]] = {
    "The recipe": {},
    "Without restyled copies": {"restyled": 0},
    "Without exported copies": {"exported": 0},
    "Ridge alone": {"restyled": 0, "exported": 0},
}


def trial(sample: Sample, recipe: FrozenRecipe) -> tuple[np.ndarray, list[float]]:
    """Each exam's log loss, and the figures of a row of the table."""
    known = sample[np.isfinite(sample.density)]
    labels = np.ceil(exam_means(known.density, known.exam)).astype(int)
    sources = exam_means(known.source.astype(float), known.exam).round().astype(int)

    def kappas(logits: np.ndarray) -> np.ndarray:
        predicted = exam_means(softmax(logits, axis=1), known.exam).argmax(axis=1)
        return np.array([linear_kappa(labels[sources == own], predicted[sources == own]) for own in np.unique(sources)])

    repeats = [
        fit_heads(sample, recipe, seed)["birads"].held_out[np.isfinite(sample.density)] for seed in range(_REPEATS)
    ]
    losses = np.mean([log_losses(labels, exam_means(softmax(own, axis=1), known.exam)) for own in repeats], axis=0)
    left_out, moves = np.zeros((len(known), 4)), np.zeros((2, len(known)))
    for source in np.unique(sources):
        layer, rows = fit_heads(sample[sample.source != source], recipe)["birads"].layer, known.source == source
        left_out[rows] = layer(known.original[rows])
        copies = softmax(layer(np.stack([known.restyled[rows], known.exported[rows]])), axis=2)
        moves[:, rows] = np.abs(copies - softmax(left_out[rows], axis=1)).max(axis=2)
    return losses, [*np.mean([kappas(own) for own in repeats], axis=0), *kappas(left_out), *moves.mean(axis=1)]


def flagged_when_left_out(sample: Sample) -> list[float]:
    """For each table, the share of its images that are unfamiliar to a fit on the other tables."""
    tables = (sample.source == source for source in np.unique(sample.source))
    return [(unfamiliarity(familiarity_of(sample[~own]), sample.original[own]) > 1).mean() for own in tables]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"), metavar="DIR")
    options = parser.parse_args()
    keys = read_recipe("default") | {"folds": 5}
    survey = survey_tables([options.data / name for name in TRAINING_TABLES], ("density",), unlabelled_tables=True)
    survey.accept(skip_unusable=False)
    sample, _ = sample_of(survey.exams_by_table(), frozen_recipe(keys), options.cache)
    trials = {name: trial(sample, frozen_recipe(keys | changes)) for name, changes in _VARIANTS.items()}
    rows = []
    for name, (losses, figures) in trials.items():
        change = bootstrap_mean(losses - trials["The recipe"][0], np.arange(len(losses)))
        groups = (figures[:3], figures[3:6], figures[6:])
        loss = f"{change:+.3f}" if change.value else f"{losses.mean():.3f}"
        rows.append([name, loss, *(" / ".join(f"{value:.2f}" for value in group) for group in groups)])
    print(table(["", "Log loss", "Kappa", "Kappa, source left out", "Move: restyled / exported"], rows))
    shares = [f"{share:.1%}" for share in flagged_when_left_out(sample)]
    print("", table(["", *TRAINING_TABLES], [["Unfamiliar when left out", *shares]]), sep="\n")


if __name__ == "__main__":
    main()
