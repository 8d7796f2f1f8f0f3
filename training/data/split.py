"""The split by patient: fitting, selection and calibration each have patients of their own."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.uncertainty.conformal import patients_needed

TRAIN, VALIDATION, CALIBRATION, TEST = SPLITS = ("train", "validation", "calibration", "test")
SPELLINGS = {
    **{split: split for split in SPLITS},
    "training": TRAIN,
    "val": VALIDATION,
    "valid": VALIDATION,
    "cal": CALIBRATION,
    "testing": TEST,
}

FEWEST_TO_CALIBRATE = patients_needed(0.9)
MOST_TO_CALIBRATE = 1000  # Coverage is then within a point of the level, and more patients serve the fit better.


def shuffled(names: Iterable[str], seed: int) -> list[str]:
    """A random order that depends neither on the order of the rows nor on NumPy's version."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())


def folds(patients: Sequence[str] | np.ndarray, count: int, seed: int = 0) -> list[np.ndarray]:
    """For each of at most ``count`` folds, which rows it holds. All of a patient's rows are in one."""
    order = shuffled(set(patients), seed)
    return [np.isin(patients, order[fold::count]) for fold in range(min(count, len(order)))]


def split_patients(
    given: Mapping[str, str | None], validation_share: float, calibration_share: float, seed: int
) -> dict[str, str]:
    """Complete the splits that the tables give. One that they do not name is drawn from the patients left open."""
    splits = {patient: split or TRAIN for patient, split in given.items()}
    count = sum(split != TEST for split in splits.values())
    calibrating = min(round(calibration_share * count), MOST_TO_CALIBRATE)
    wanted = {
        VALIDATION: max(1, round(validation_share * count)),
        CALIBRATION: calibrating if calibrating >= FEWEST_TO_CALIBRATE else 0,
    }
    # Patients whom a table marks as train are taken only when no others are left.
    candidates = sorted(shuffled(given, seed), key=lambda patient: given[patient] is not None)
    for split, size in wanted.items():
        if split not in given.values():
            available = [patient for patient in candidates if splits[patient] == TRAIN]
            if size < len(available):
                splits.update(dict.fromkeys(available[:size], split))
    if not {TRAIN, VALIDATION} <= set(splits.values()):
        found = ", ".join(f"{list(splits.values()).count(split)} in {split}" for split in SPLITS)
        raise MammoDensityError(f"Training needs patients to fit on and others to validate on; found {found}.")
    return splits
