"""How often each verdict of adapt is wrong, at simulated sites where the truth is known.

python -m experiments.adapt_verdicts [--sites 60]

Each site's readers have thresholds, and an agreement with the model, of their own. A profile is fitted on some of its
women, and measured on 3,000 others.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from MammoDensityLib.adaptation.birads import exam_probabilities, unadapted_probabilities
from MammoDensityLib.adaptation.fit import fit_profile
from MammoDensityLib.adaptation.sample import sample_of
from MammoDensityLib.io.mammogram import ImageInfo, Labels
from MammoDensityLib.models.bundle import Bundle, read_bundle
from MammoDensityLib.models.folders import RELEASED_DEFAULTS
from MammoDensityLib.models.outputs import ExamOutputs, ImageOutputs
from MammoDensityLib.progress import progress_bar
from MammoDensityLib.statistics.agreement import log_losses
from MammoDensityLib.uncertainty.sets import prediction_sets

from .common import parser_of, table

_SIZES = (20, 56, 150)
_OTHERS = 3000
_SLOPE, _THRESHOLDS = 3.5, np.array([0.6, 1.5, 2.4])
_MATTERS = 0.02  # In log loss.
_LEVEL = 0.9
# The first whose words a verdict holds is its kind.
_WORDS = {
    "too few to tell": "too few",
    "probably better": "probably",
    "better in its sets": "better than none in",
    "no better": "no better",
    "worse": "worse than none",
    "better": "is better than none",
}


@dataclass(frozen=True)
class _Model:
    bundle: Bundle
    hash: str = "simulated"

    def head_parameters(self, head: str) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError


def _logits(scores: np.ndarray, slope: float, thresholds: np.ndarray) -> np.ndarray:
    return slope * (scores[:, None] * np.arange(4) - np.append(0, thresholds.cumsum()))


def _site(women: int, random: np.random.Generator) -> list[ExamOutputs]:
    """A third of the sites read just as the model does."""
    other = random.random() > 1 / 3
    slope = _SLOPE * np.exp(other * random.normal(-0.1, 0.25))
    thresholds = _THRESHOLDS + other * (random.normal(0, 0.3) + random.normal(0, 0.1, 3))
    scores, features = random.normal(1.45, 0.6, women), random.normal(size=(women, 8))
    labels = (_logits(scores, slope, thresholds) + random.gumbel(size=(women, 4))).argmax(axis=1)
    images = (
        ImageOutputs(
            ImageInfo("", labels=Labels(int(label))), random.bytes(8).hex(), {"birads": own}, {"birads": logits}
        )
        for label, own, logits in zip(labels, features, _logits(scores, _SLOPE, _THRESHOLDS), strict=True)
    )
    return [ExamOutputs("exam", str(number), (image,)) for number, image in enumerate(images)]


def trial(women: int, model: _Model, random: np.random.Generator) -> tuple[str, tuple[float, float]]:
    """The verdict; by how much the profile truly lowers the log loss, and what its sets truly cover."""
    exams = _site(women + _OTHERS, random)
    fit, others = fit_profile(exams[:women], {"birads": model}, name="site"), sample_of(exams[women:], "birads")
    assert fit.profile.birads
    before = unadapted_probabilities(others, model.bundle.heads["birads"])
    after = exam_probabilities(others, fit.profile.birads.layer)
    gain = log_losses(others.labels, before) - log_losses(others.labels, after)
    sets = prediction_sets(after, _LEVEL, fit.profile.birads.calibration.threshold(_LEVEL))
    verdict = next(name for name, words in _WORDS.items() if words in fit.verdicts["birads"].text)
    return verdict, (gain.mean(), sets[np.arange(_OTHERS), others.labels].mean())


def main() -> None:
    parser = parser_of(__doc__, data=False)
    parser.add_argument("--sites", type=int, default=60, help="for each number of women")
    sites, random, model = (
        parser.parse_args().sites,
        np.random.default_rng(0),
        _Model(read_bundle(RELEASED_DEFAULTS[0])),
    )
    rows = []
    for women in _SIZES:
        truths = defaultdict(list)
        with progress_bar(f"{women} women", "sites") as progress:
            for done in range(1, sites + 1):
                verdict, truth = trial(women, model, random)
                truths[verdict].append(truth)
                progress(done, sites)
        for verdict in filter(truths.get, _WORDS):
            gains, coverages = np.transpose(truths[verdict])
            counts = len(gains), np.sum(gains > _MATTERS), np.sum(gains < -_MATTERS)
            rows.append([str(women), verdict, *map(str, counts), f"{coverages.mean():.2f}"])
    print(table(["Women", "Verdict", "Sites", "Truly better", "Truly worse", "Coverage"], rows))


if __name__ == "__main__":
    main()
