"""Tomosynthesis that is saved as one file for each slice: find the series, and make each one image."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..io.mammogram import InMemory, Mammogram, S, Source, info_of, with_info
from ..reasons import Reason

LEAST_SLICES = 3
_ONE_SLICE = "is one slice of tomosynthesis; give the files of all its slices, or the 2D image of the view"
_MAYBE_A_SLICE = Reason(
    "lone_slice", "it is marked as tomosynthesis and is alone in its series, so it was taken for a synthetic 2D view"
)


def merge_slices(sources: Sequence[S]) -> list[S]:
    """The same images in the same order, with each series of slices as one image of the kind ``projection``."""
    merged = {index: source for index, source in enumerate(sources) if info_of(source).slice_number is None}
    for indices in _series(sources):
        if len(indices) >= LEAST_SLICES and not isinstance(sources[indices[0]], Mammogram):
            merged[indices[0]] = _projection([sources[index] for index in indices])
        else:
            merged |= {index: _single(sources[index], len(indices) < LEAST_SLICES) for index in indices}
    return [merged[index] for index in sorted(merged)]


def _series(sources: Sequence[Source]) -> list[list[int]]:
    found = defaultdict(list)
    for index, source in enumerate(sources):
        if (info := info_of(source)).slice_number is not None:
            view = (info.patient_id, info.exam_id, info.laterality, info.view, info.implant_displaced)
            found[(type(source), view, info.shape, info.exclusion), info.series_uid].append(index)
    # Some anonymisers give every file a series of its own.
    pooled: dict[object, list[int]] = defaultdict(list)
    for (volume, series), indices in found.items():
        pooled[volume, series if len(indices) > 1 else None] += indices
    return list(pooled.values())


def _projection(slices: list[S]) -> S:
    """The middle slice lends its header, since the outer ones may be windowed for skin and air."""
    slices = sorted(slices, key=lambda source: info_of(source).slice_number or 0)
    numbers = [info_of(source).slice_number or 0 for source in slices]
    slices.insert(0, slices.pop(len(slices) // 2))
    infos = [info_of(source) for source in slices]
    info = replace(infos[0], kind="projection", slice_number=None, cautions=_gaps(numbers))
    if isinstance(slices[0], InMemory):
        parts = tuple(part for source in slices if isinstance(source, InMemory) for part in source.parts)
        return replace(slices[0], info=info, parts=parts)
    return with_info(slices[0], replace(info, slices=tuple((each.path, each.fingerprint) for each in infos[1:])))


def _gaps(numbers: list[int]) -> tuple[Reason, ...]:
    span = numbers[-1] - numbers[0] + 1
    consecutive = any(number + 1 in numbers for number in numbers)
    if consecutive and len(numbers) < span:
        return (Reason("missing_slices", f"slices are missing: {len(numbers)} of {span} were found"),)
    return ()


def _single(source: S, alone: bool) -> S:
    """Fujifilm gives its synthetic views the marks of its slices, so one that is alone may be either."""
    info = replace(info_of(source), slice_number=None)
    if info.kind == "projection" or not alone:
        return with_info(source, replace(info, exclusion=info.exclusion or _ONE_SLICE))
    ambiguous = info.kind != "synthetic"
    return with_info(source, replace(info, kind="synthetic", cautions=(_MAYBE_A_SLICE,) if ambiguous else ()))
