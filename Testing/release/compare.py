"""Comparing what the release wrote with what is written now. Anything may be added; nothing may go or move."""

import csv
import json
import re
from contextlib import suppress

PROBABILITY, VAS = 0.005, 0.5
RANKS = 0.05  # Rounding alone decides the ranks of values that tie, such as two views' distances from each other.
_IN_VAS_POINTS = re.compile(r"vas(?!.*(distribution\b|level|coverage))")
# Other text is prose, which may be reworded.
_FIXED_TEXT = re.compile(
    r"\b(id|exam_id|patient_id|path|laterality|view|kind|category|prediction_set|dense|unfamiliar|study_date"
    r"|source|readout|calibrated_on|hashes\.\w+|model_hash|pixel_hashes|method)$"
)
_FREE = re.compile(r"\b(format_version|review|notes|warnings)$")


def read(path):
    return json.loads(path.read_bytes())


def read_table(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [{column: _number_or_text(cell) for column, cell in row.items()} for row in csv.DictReader(file)]


def _number_or_text(cell):
    with suppress(ValueError):
        return float(cell)
    return cell


def differences(old, new, path="", *, exact=False):
    """Each place where ``new`` lacks something of ``old``, or has another number, name or answer."""
    if _FREE.search(path) and not (exact and isinstance(old, list)):
        return []
    if isinstance(old, dict) and isinstance(new, dict):
        lost = [f"{path}.{key} is gone" for key in old if key not in new]
        pairs = [(old[key], new[key], f"{path}.{key}") for key in old if key in new]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        lost, pairs = [], [(*items, path) for items in zip(old, new, strict=True)]
    else:
        return [] if old == new or (not exact and _close(old, new, path)) else [f"{path} was {old!r} and is {new!r}"]
    return lost + [found for pair in pairs for found in differences(*pair, exact=exact)]


def _close(old, new, path):
    if isinstance(old, float) and isinstance(new, float | int):
        return abs(old - new) <= (RANKS if "spearman" in path else VAS if _IN_VAS_POINTS.search(path) else PROBABILITY)
    return isinstance(old, str) and isinstance(new, str) and not _FIXED_TEXT.search(path)


def broken_calls(old, new):
    """The ways in which a call that suited the signature ``old`` fails with ``new``, or means something else."""
    faults = {
        "the order of the arguments changed": new["positional"][: len(old["positional"])] != old["positional"],
        "an argument is gone": not set(old["names"]) <= set(new["names"]),
        "an argument became required": not set(new["required"]) <= set(old["required"]),
        "a default changed": not old["defaults"].items() <= new["defaults"].items(),
    }
    return [fault for fault, holds in faults.items() if holds]
