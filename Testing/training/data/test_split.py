from collections import Counter

import pytest

from MammoDensityLib.errors import MammoDensityError
from Testing.training.support import recipe_of
from training.data.split import split_patients

RECIPE = recipe_of("matthews")


def splits_of(given, seed=RECIPE.seed):
    return split_patients(given, RECIPE.validation_share, RECIPE.calibration_share, seed)


def patients(count, split=None):
    return {f"{split}{number}": split for number in range(count)}


@pytest.mark.parametrize(
    ("count", "expected"),
    [(2, (1, 1, 0)), (24, (22, 2, 0)), (56, (50, 6, 0)), (57, (42, 6, 9)), (25_000, (21_500, 2500, 1000))],
)
def test_patients_calibrate_only_when_there_are_enough(count, expected):
    sizes = Counter(splits_of(patients(count)).values())
    assert (sizes["train"], sizes["validation"], sizes["calibration"]) == expected


def test_the_split_follows_the_seed_and_not_the_order_of_the_rows():
    given = patients(100)
    assert splits_of(given) == splits_of(dict(reversed(given.items())))
    assert splits_of(given) != splits_of(given, seed=1)


def test_given_splits_stand_and_the_missing_one_comes_from_the_open_patients():
    given = patients(50, "train") | patients(5, "validation") | patients(500, "test")
    splits = splits_of(given | patients(45))
    assert splits.items() >= given.items()
    assert Counter(splits[patient] for patient in patients(45)) == {"calibration": 15, "train": 30}


def test_with_no_open_patients_validation_comes_from_train_and_never_from_test():
    splits = splits_of(patients(20, "train") | patients(20, "test"))
    assert Counter(splits.values()) == {"train": 18, "validation": 2, "test": 20}
    assert splits.items() >= patients(20, "test").items()


@pytest.mark.parametrize("given", [patients(1), patients(9, "validation"), patients(9, "test")])
def test_a_split_with_nobody_to_fit_or_validate_on_is_refused(given):
    with pytest.raises(MammoDensityError, match="needs patients to fit on and others to validate on; found"):
        splits_of(given)
