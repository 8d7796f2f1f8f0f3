import numpy as np
import pytest

from MammoDensityLib.adaptation.cross_validation import best_supported, cross_validate
from Testing.adaptation.simulated import birads_sample


@pytest.mark.parametrize("patients", [2, 3, 9, 37])
def test_no_prediction_comes_from_a_fit_that_saw_the_patient(patients):
    sample = birads_sample(patients, visits=3)
    candidates = dict.fromkeys("ab", lambda exams: set(sample.patients[exams]))
    validated = cross_validate(sample, candidates, lambda seen: np.zeros(len(sample.labels)))
    assert validated.fitted == set(range(patients))
    assert not validated.predictions(lambda seen: np.isin(sample.patients, list(seen))).any()


def test_a_folds_labels_have_no_say_in_the_choice_made_for_it():
    sample = birads_sample(30)
    first_fold = sample.patients % 10 == 0

    def losses(fitted):
        name, seen = fitted
        # Only the first fold speaks for "new": by its own losses, or by being fitted on.
        gain = np.where(first_fold, 1.0, 0.5 if seen[first_fold].any() else 0)
        return -gain * (name == "new")

    validated = cross_validate(sample, {name: lambda exams, n=name: (n, exams) for name in ("old", "new")}, losses)
    assert validated.method == "new"
    assert [name for name, _ in validated.held_out] == ["old", *["new"] * 9]


def test_a_candidate_must_beat_the_default_by_a_standard_error():
    default = np.ones(4)
    lucky = default - [4, -1, -1, -1]  # A mean gain of 0.25, with a standard error of 1.25.
    steady, better = default - [0.1, 0.2, 0.1, 0.2], default - [0.1, 0.3, 0.1, 0.3]
    assert best_supported(np.array([default, lucky])) == 0
    assert best_supported(np.array([default, default + 1])) == 0
    assert best_supported(np.array([default, lucky, steady])) == 2
    assert best_supported(np.array([default, steady, better, lucky])) == 2
