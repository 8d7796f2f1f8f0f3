"""The default recipe on held-out patients of the training tables. No test table is opened.

python -m experiments.default_cross_validation DATA --out runs/default --cache runs/cache

A finished run in --out is read; otherwise the members are tuned first.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special, stats

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.bundle import WEIGHTS_FILE
from MammoDensityLib.models.device import choose_device
from MammoDensityLib.models.folders import named
from MammoDensityLib.models.model import Model, OnnxEncoder
from MammoDensityLib.models.network import published_encoder
from MammoDensityLib.models.onnx_graph import needed_shapes
from MammoDensityLib.models.published import DINOV2_SMALL, read_backbone
from MammoDensityLib.models.weights import merged, read_tensors
from MammoDensityLib.statistics.agreement import linear_kappa
from MammoDensityLib.statistics.bootstrap import bootstrap
from MammoDensityLib.uncertainty.conformal import Calibration
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.sets import label_scores, prediction_sets
from MammoDensityLib.uncertainty.site_spread import AXES, widened
from training.data.rows import DENSITY, Rows, exam_categories, exam_means
from training.engine.process_group import ProcessGroup
from training.engine.run import Run, claim_folders
from training.fits.dinov2.encode import features_of
from training.fits.dinov2.folder import load_rows
from training.fits.dinov2.recipes import FinetuneRecipe
from training.fits.dinov2.ridge import Features, fit_start, held_out_ridge_scores
from training.fits.dinov2.tuner import held_out_scores, tune_members
from training.fits.dinov2.tuning_set import TuningSet, tuning_set
from training.heads.links import held_out_logits, threshold_rows, to_categories
from training.heads.spread import left_out_errors, site_shifts, spread_of
from training.recipe import read_recipe

from .common import parser_of, table

TRAINING_TABLES = (
    "cbis-ddsm/train.csv",
    "cdd-cesm/train.csv",
    "rsna/adapt.csv",
    "rsna/more.csv",
    "rsna/unlabelled.csv",
)

_EARLIER = "default-2"
_LEVEL = 0.9
_SHIFTS = (-0.4, 0.4)  # In categories.


def released_scores(name: str, run: Run) -> dict[str, float]:
    """A released model's held-out score of each labelled image, by its hash.

    Its folder has the members' adapters side by side, but only the mean of their heads. So each member gets a ridge
    regression on its own features of the patients that it was tuned on.
    """
    recipe, model = FinetuneRecipe.checked(read_recipe(name)), Model(named(Path(name)), "cpu")
    data = tuning_set(load_rows(recipe, run), recipe.members, recipe.seed)
    if {image.pixel_hash for image in data.images} != {*model.bundle.training_data.pixel_hashes}:
        raise MammoDensityError(f"These are not the images that {name} was tuned on, so its folds are not known.")
    data, tensors = data[data.labelled], read_tensors(model.folder / WEIGHTS_FILE)
    published = read_backbone(DINOV2_SMALL, model.folder, needed_shapes(model.architecture.graph))
    scores = np.zeros(len(data))
    for fold in range(recipe.members):
        own = slice(fold * recipe.rank, (fold + 1) * recipe.rank)
        adapters = {key.removeprefix("encoder."): each for key, each in tensors.items() if key.startswith("encoder.")}
        adapters |= {key: each[own] for key, each in adapters.items() if key.endswith(".down")}
        adapters |= {key: recipe.members * each[:, own] for key, each in adapters.items() if key.endswith(".up")}
        encoder, held = OnnxEncoder(model.architecture, merged(published, adapters), recipe.size), data.fold == fold
        features = np.concatenate([encoder.encode([image.array()], False)[0] for image in data.images])
        head = fit_start(data, Features(features, features[:0], np.arange(0)), ~held)
        scores[held] = head(features[held])[:, DENSITY]
    return dict(zip((image.pixel_hash for image in data.images), scores.tolist(), strict=True))


def paired_spearman(data: TuningSet, scores: np.ndarray, baseline: np.ndarray) -> list[str]:
    """By exam: the scores' correlation with the category, and by how much it exceeds the baseline's."""
    labels = exam_categories(data.density, data.exam)
    own, other = (exam_means(each.ravel(), data.exam) for each in (scores, baseline))

    def spearman(values: np.ndarray, rows: np.ndarray | slice) -> float:
        return float(np.corrcoef(stats.rankdata([values[rows], labels[rows]], axis=1))[0, 1])

    patients = data.patient[np.unique(data.exam, return_index=True)[1]]
    gain = bootstrap(lambda rows: spearman(own, rows) - spearman(other, rows), patients)
    return [f"{spearman(own, slice(None)):.3f}", f"{gain:+.3f}"]


def against(name: str, data: TuningSet, tuned: np.ndarray, other: np.ndarray, recipe: FinetuneRecipe) -> str:
    tables = table_names(data)
    logits = [held_out_logits(to_categories, data, scores, data.fold, recipe) for scores in (tuned, other)]
    rows = []
    for part, own in ({each: tables == each for each in np.unique(tables)} | {"All digital": ~data.film}).items():
        labels = exam_categories(data.density[own], data.exam[own])
        kappas = (linear_kappa(labels, _by_exam(each[own], data[own]).argmax(axis=1)) for each in logits)
        figures = paired_spearman(data[own], tuned[own], other[own])
        rows.append([part, str(len(labels)), *figures, " / ".join(f"{kappa:.2f}" for kappa in kappas)])
    return table(["Held out", "Exams", "Spearman", f"Gain over {name}", f"Kappa, and that of {name}"], rows)


def at_other_sites(data: TuningSet, frozen: Features, tuned: np.ndarray, recipe: FinetuneRecipe) -> str:
    """The sets at a source that the ridge and its links have not seen, and for the tuned scores when they shift.

    Neither is wholly held out. The spread is that of all sources, the left-out one among them, and the shifted exams
    are those that calibrated the sets.
    """
    errors, known = (
        left_out_errors(data, partial(held_out_ridge_scores, data, frozen), DENSITY, recipe),
        data.known(DENSITY),
    )
    spreads, digital = (0.0, spread_of(errors)), np.flatnonzero(known)[threshold_rows(data[known])]
    rows = []
    for source, own_errors in errors.items():
        site, others = known & (data.source == source), known & (data.source != source)
        scores = held_out_ridge_scores(data, frozen, data.source != source)[:, [DENSITY]]
        figures = (_sets(data[others], scores[others], data[site], scores[site], sd, recipe) for sd in spreads)
        rows.append([f"{data.images[site][0].source.name} left out, thresholds off by {own_errors.round(2)}", *figures])
    for shift in (0, *_SHIFTS):
        own, scores = data[digital], tuned[digital]
        figures = (_sets(own, scores, own, scores + shift, sd, recipe) for sd in spreads)
        rows.append([f"Tuned digital scores, moved by {shift:+}", *figures])
    return table(["Coverage / size of 90% sets", "No spread", f"Spread of {spreads[1]:.2f} categories"], rows)


def _sets(
    fitted: TuningSet, scores: np.ndarray, site: TuningSet, site_scores: np.ndarray, sd: float, recipe: FinetuneRecipe
) -> str:
    link = to_categories(fitted, scores, recipe)
    head, chosen = Head("categories", site_spread=sd * link.weight[1, 0]), ~fitted.film | fitted.film.all()
    fitted = fitted[chosen]
    moved = link(scores[chosen]) + head.site_spread * site_shifts(fitted.exam, recipe.seed) * AXES[head.kind]
    conformal = label_scores(_by_exam(widened(moved, head), fitted), exam_categories(fitted.density, fitted.exam))
    threshold = Calibration("", tuple(conformal)).threshold(_LEVEL)
    sets = prediction_sets(_by_exam(widened(link(site_scores), head), site), _LEVEL, threshold)
    covered = sets[np.arange(len(sets)), exam_categories(site.density, site.exam)]
    return f"{covered.mean():.2f} / {sets.sum(axis=1).mean():.2f}"


def _by_exam(logits: np.ndarray, data: TuningSet) -> np.ndarray:
    return exam_means(special.softmax(logits, axis=1), data.exam)


def table_names(data: Rows) -> np.ndarray:
    return np.array([f"{image.table.parent.name}/{image.table.name}" for image in data.images])


def parse_run(description: str | None, tables: Sequence[str] = TRAINING_TABLES) -> Run:
    parser = parser_of(description)
    parser.add_argument("--out", type=Path, default=Path("runs/default"), metavar="DIR")
    parser.add_argument("--cache", type=Path, default=Path("runs/cache"), metavar="DIR")
    options, group = parser.parse_args(), ProcessGroup(choose_device("auto"))
    return Run(tuple(options.data / name for name in tables), options.out, options.cache, group, resume=True)


def main() -> None:
    run, recipe = parse_run(__doc__), FinetuneRecipe.checked(read_recipe("default"))
    claim_folders(run)
    data = tuning_set(load_rows(recipe, run), recipe.members, recipe.seed)
    encoder = published_encoder(recipe.architecture).to(run.group.device)
    frozen = features_of(encoder, data, run.cache)
    tuned = held_out_scores(tune_members(recipe, data, encoder, frozen, run), data, run)[:, [DENSITY]]
    print(at_other_sites(data, frozen, tuned, recipe), end="\n\n", flush=True)
    earlier = released_scores(_EARLIER, run)
    other = np.array([[earlier.get(image.pixel_hash, np.nan)] for image in data.images])
    both = np.isfinite(other[:, 0])
    print(against(_EARLIER, data[both], tuned[both], other[both], recipe))


if __name__ == "__main__":
    main()
