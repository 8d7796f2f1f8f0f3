"""How far two exams of an unchanged woman may differ.

That limit is a repeatability coefficient, estimated from the agreement within single exams. A change is the mean of k
differences, one for each side and view. At a density of p, as a fraction, its variance is

    4 p (1 - p) (shared + per_view / k)

``per_view`` is the mean squared gap between a breast's CC and MLO views. ``shared`` is what the gap between the two
breasts has beyond that: it stands for what no number of views averages away, such as one day's compression.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt

_Z_95 = 1.96
_REFERENCE_GAPS = 20  # What the reference counts for beside a cohort's gaps, so that one woman is enough.
_COHORT_VIEWS = 4  # What the cohort counts for beside a woman's own views.
_LARGEST_SQUARED_GAP = 36**2  # Five standard deviations: a wrong image, and not noise.


@dataclass(frozen=True)
class Noise:
    """Variances, in squared points, at a density of 50%."""

    shared: float
    per_view: float

    def repeatability_coefficient(self, before: Sequence[float], after: Sequence[float]) -> float:
        """What the mean difference stays within for 95% of women. It widens when her views changed unequally."""
        count = len(before)
        scale = _scale((sum(before) + sum(after)) / (2 * count))
        differences = [new - old for old, new in zip(before, after, strict=True)]
        mean = sum(differences) / count
        scatter = sum((difference - mean) ** 2 for difference in differences)
        usual = scale * self.per_view
        own = (_COHORT_VIEWS * usual + scatter) / (_COHORT_VIEWS + count - 1)
        return _Z_95 * sqrt(scale * self.shared + max(usual, own) / count)


# By the start of a released model's hash, on its digital training exams. The command is
# python -m experiments.repeat_exams DATA/rsna/adapt.csv DATA/rsna/unlabelled.csv --model NAME
_RELEASED = {
    "d594690779db": Noise(shared=12, per_view=39),  # default-1
    "c335d1b22e8e": Noise(shared=4, per_view=28),  # default-2
    "74c292abc7f1": Noise(shared=6, per_view=30),  # default-3
    "45bdb6da0ae5": Noise(shared=7, per_view=29),  # tissue-1
    "76673e6ae84b": Noise(shared=9, per_view=47),  # tissue-2
}
_FIRST_GUESS = Noise(shared=12, per_view=39)  # For any other model, until its own exams outweigh it.


def released_noise(model_hash: str | None) -> Noise | None:
    return _RELEASED.get((model_hash or "")[:12])


class Agreement:
    """Gathers the gaps of a cohort, an exam at a time."""

    def __init__(self) -> None:
        self._views = self._breasts = 0
        self._view_gaps = self._breast_gaps = self._inverse_counts = 0.0

    def add(self, values: Mapping[tuple[str | None, str | None], float]) -> None:
        """``values`` are one exam's, by side and view."""
        left_cc, left_mlo = values.get(("L", "CC")), values.get(("L", "MLO"))
        right_cc, right_mlo = values.get(("R", "CC")), values.get(("R", "MLO"))
        for cc, mlo in (left_cc, left_mlo), (right_cc, right_mlo):
            if cc is not None and mlo is not None:
                self._views += 1
                self._view_gaps += _squared_gap(cc, mlo)
        left = right = count = 0.0
        for one, other in (left_cc, right_cc), (left_mlo, right_mlo):
            if one is not None and other is not None:
                left, right, count = left + one, right + other, count + 1
        if count:
            self._breasts += 1
            self._breast_gaps += _squared_gap(left / count, right / count)
            self._inverse_counts += 1 / count

    def measured(self, reference: Noise = _FIRST_GUESS, reference_gaps: float = 1) -> Noise:
        per_view = (reference_gaps * reference.per_view + self._view_gaps) / (reference_gaps + self._views)
        expected = reference.shared * per_view / reference.per_view
        beyond_views = self._breast_gaps - per_view * self._inverse_counts
        return Noise((reference_gaps * expected + beyond_views) / (reference_gaps + self._breasts), per_view)

    def noise(self, known: Noise | None) -> Noise:
        """Never below what is ``known`` of the model: views that agree show nothing of what they share."""
        found = self.measured(known or _FIRST_GUESS, _REFERENCE_GAPS)
        least = known or Noise(found.per_view * _FIRST_GUESS.shared / _FIRST_GUESS.per_view, 0)
        return Noise(max(found.shared, least.shared), max(found.per_view, least.per_view))


def _squared_gap(one: float, other: float) -> float:
    return min((one - other) ** 2 / _scale((one + other) / 2), _LARGEST_SQUARED_GAP)


def _scale(percent: float) -> float:
    share = min(max(percent / 100, 0.05), 0.95)
    return 4 * share * (1 - share)
