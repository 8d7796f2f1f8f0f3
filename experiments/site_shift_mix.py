"""Calibration without labels, at sites that the model has never seen.

    python -m experiments.site_shift_mix DATA --model WITHOUT_RSNA

The model, which the default recipe fitted without RSNA, meets RSNA's labelled training patients. Then each source in
turn is the unseen site of a linear head on default-1's frozen features, fitted to the other sources.
The thresholds are placed on a draw of the site's patients, and measured on the rest. The mix is the exact one of all
of them, the measured patients included, which no real site knows so well. No test table is read.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from MammoDensityLib.adaptation.axis import density_scores
from MammoDensityLib.adaptation.sample import Sample, sample_of
from MammoDensityLib.adaptation.unlabelled import fit_mix
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.models.bundle import Bundle
from MammoDensityLib.models.outputs import ExamOutputs, ImageOutputs
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.profile.corrections import LastLayer, as_matrix
from MammoDensityLib.statistics.vas_errors import spearman
from training.heads.distributions import fit_categories
from training.heads.linear import Linear

from .common import parser_of, table
from .site_shift_trials import Exams, birads_figures

_TABLES = {"RSNA": "rsna/adapt.csv", "CDD-CESM": "cdd-cesm/train.csv", "CBIS-DDSM": "cbis-ddsm/train.csv"}
_UNSEEN = ("rsna/adapt.csv", "rsna/more.csv")
_MOST_EXAMS = 300
_RIDGE = 1e4
_SIZES = (30, 100)
_DRAWS = 10


@dataclass(frozen=True)
class LeftOutModel:
    bundle: Bundle
    layer: LastLayer
    hash: str = ""

    def head_parameters(self, head: str) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.layer.feature_weight), np.array(self.layer.bias)

    def outputs(self, exam: ExamOutputs) -> ExamOutputs:
        def output(image: ImageOutputs) -> ImageOutputs:
            logits = self.layer.logits(image.features["birads"][None], image.logits["birads"][None])
            return replace(image, logits={"birads": logits[0]})

        return replace(exam, images=tuple(map(output, exam.images)))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--model", type=Path, metavar="DIR", help="a model that has seen no RSNA image")
    options, rows = parser.parse_args(arguments), []
    if options.model:
        pipeline = Pipeline(options.model)
        model = LeftOutModel(pipeline.scorer.bundles["birads"], LastLayer())
        rows += [[f"The model on {path}", *_cells(model, _outputs(pipeline, options.data / path))] for path in _UNSEEN]
    pipeline = Pipeline("default-1")
    sites = {name: _outputs(pipeline, options.data / path) for name, path in _TABLES.items()}
    rows += _left_out(sites, pipeline.scorer.bundles["birads"])
    print(table(["Kappa, coverage, set size", "Spearman", "No profile", *(f"Mix, {n} patients" for n in _SIZES)], rows))


def _outputs(pipeline: Pipeline, manifest: Path) -> Exams:
    exams = pipeline.scan_manifest(read_manifest(manifest)).exams
    drawn = np.random.default_rng(0).permutation(len(exams))[:_MOST_EXAMS]
    return [exam for exam in pipeline.outputs([exams[index] for index in drawn], areas=False) if exam.images]


def _left_out(sites: Mapping[str, Exams], bundle: Bundle) -> Iterator[list[str]]:
    # The bundle's own conformal scores have seen every source, so the sets without a profile are nominal.
    bundle = replace(bundle, heads={"birads": replace(bundle.heads["birads"], calibrations={})})
    for name, site in sites.items():
        model = LeftOutModel(bundle, _head([sample_of(sites[other], "birads") for other in sites if other != name]))
        yield [f"{name} left out", *_cells(model, [*map(model.outputs, site)])]


def _head(sources: Sequence[Sample]) -> LastLayer:
    """A ridge on the differences within each source, and then one set of thresholds for all."""
    features = np.vstack([source.features - source.features.mean(axis=0) for source in sources])
    labels = np.concatenate([source.image_labels - source.image_labels.mean() for source in sources])
    scale = features.std(axis=0) + 1e-6
    score = Linear((Ridge(_RIDGE).fit(features / scale, labels).coef_ / scale)[None], np.zeros(1))
    scores = np.vstack([source.mixing @ score(source.features) for source in sources])
    categories = np.concatenate([source.labels for source in sources])
    centre = Linear(np.ones((1, 1)), categories.mean() - scores.mean(axis=0))
    head = fit_categories(centre(scores), categories, np.ones(len(scores))).after(centre).after(score)
    return LastLayer(as_matrix(np.zeros((4, 4))), tuple(head.bias.tolist()), as_matrix(head.weight))


def _cells(model: LeftOutModel, site: Exams) -> Iterator[str]:
    whole = sample_of(site, "birads")
    shares = (np.bincount(whole.labels, minlength=4) / len(site)).tolist()
    yield f"{spearman(whole.labels, whole.mixing @ density_scores(whole.logits)):.2f}"
    patients = sorted({str(exam.patient_id) for exam in site})
    yield _means([birads_figures(model, None, site)])
    for size in _SIZES:
        figures = []
        for seed in range(_DRAWS):
            drawn = set(np.random.default_rng([size, seed]).permutation(patients)[:size])
            fit = fit_mix([exam for exam in site if exam.patient_id in drawn], model, shares, name="the site")
            figures.append(birads_figures(model, fit.profile, [e for e in site if e.patient_id not in drawn]))
        yield _means(figures)


def _means(figures: Sequence[Mapping[str, float]]) -> str:
    return ", ".join(f"{np.mean([one[name] for one in figures]):.2f}" for name in ("kappa", "coverage", "size"))


if __name__ == "__main__":
    main()
