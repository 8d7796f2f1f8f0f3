"""Group files, folders, manifests and images in memory into exams, from headers alone."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError, UnusableImageError
from ..results import Skipped
from .files import walk
from .mammogram import Exam, ImageInfo, Mammogram, Source, info_of
from .read import PathLike, read_info
from .redundant_images import redundant
from .validation import checked_info

if TYPE_CHECKING:
    from .manifest import Manifest

Progress = Callable[[int, int], None]
Reader = Callable[[str], ImageInfo]

_RAW = "is a raw (FOR PROCESSING) image, and this model takes processed ones; choose one trained on raw with --model"
_OVERRIDES = ("patient_id", "exam_id", "laterality", "view", "implant", "implant_displaced", "labels", "columns")


@dataclass(frozen=True)
class Inventory:
    """Every input is in one exam or in ``skipped``."""

    exams: tuple[Exam, ...]
    skipped: tuple[Skipped, ...]


def scan(
    sources: Iterable[PathLike | Source],
    *,
    force: bool = False,
    raw: bool = False,
    progress: Progress | None = None,
    read: Reader = read_info,
) -> Inventory:
    """``force`` overrides the rules on which images count, and ``raw`` says that the model takes raw images.

    An :class:`ImageInfo` stands for its file, and overrides that file's patient, exam, side and view. ``read``
    lets a caller read headers in another process, since ITK can crash on a damaged one.
    """
    paths, given = set(), []
    for source in sources:
        if isinstance(source, ImageInfo | Mammogram):
            given.append(source)
        elif isinstance(source, str | os.PathLike):
            paths.add(Path(source))
        else:
            raise MammoDensityError(f"Expected a path or a Mammogram; found {type(source).__name__}.")
    found = {item for path in paths for item in walk(path)}
    files = sorted(str(item) for item in found if isinstance(item, Path))
    skipped = sorted((item for item in found if isinstance(item, Skipped)), key=lambda item: item.path)
    images = _described([*map(ImageInfo, files), *given], force, raw, skipped, progress, read)
    return _grouped(((_study_key(image), image) for image in images), force, raw, skipped)


def scan_manifest(
    manifest: "Manifest",
    *,
    force: bool = False,
    raw: bool = False,
    progress: Progress | None = None,
    read: Reader = read_info,
) -> Inventory:
    """The table overrides the headers, and exams keep its order."""
    rows, skipped = [], list(manifest.skipped)
    for row in manifest.images:
        for item in walk(Path(row.path)):
            if isinstance(item, Skipped):
                skipped.append(_skip(replace(row, path=item.path), item.reason))
            else:
                rows.append(replace(row, path=str(item)))
    images = _described(rows, force, raw, skipped, progress, read)
    return _grouped(((_table_key(info_of(image), manifest), image) for image in images), force, raw, skipped)


def _described(
    sources: Sequence[Source], force: bool, raw: bool, skipped: list[Skipped], progress: Progress | None, read: Reader
) -> Iterator[Source]:
    """The sources that count, with their headers. The others go to ``skipped``."""
    for done, source in enumerate(sources, 1):
        try:
            info = checked_info(info_of(source))
            if not isinstance(source, Mammogram):
                overrides = {name: value for name in _OVERRIDES if (value := getattr(info, name))}
                info = replace(read(info.path), **overrides)
            exclusion = info.exclusion or (_RAW if info.kind == "raw" and not raw else None)
            if exclusion and not force:
                raise UnusableImageError(exclusion)
        except UnusableImageError as error:
            skipped.append(_skip(info_of(source), str(error)))
        else:
            info = replace(info, exclusion=exclusion, forced=force)
            yield replace(source, info=info) if isinstance(source, Mammogram) else info
        if progress:
            progress(done, len(sources))


@dataclass(frozen=True)
class _Key:
    """``alone`` keeps apart the images that nothing ties to an exam."""

    patient_id: str | None
    exam_id: str | None
    alone: object = None


def _study_key(source: Source) -> _Key:
    info = info_of(source)
    return _Key(info.patient_id, info.exam_id, None if info.exam_id else _identity(source))


def _table_key(info: ImageInfo, manifest: "Manifest") -> _Key:
    if info.patient_id is None and "patient_id" in manifest.fields:
        return _Key(None, None, _identity(info))  # an exam called "1" or "baseline" may be anyone's
    if info.exam_id is None and "patient_id" in manifest.fields:
        return _Key(info.patient_id, info.study_date)
    return _study_key(info)


def _identity(source: Source) -> object:
    """What is the same for one file under two names, and for one array given twice."""
    if isinstance(source, Mammogram):
        return source.info.path, id(source.pixels)
    return os.path.normcase(os.path.realpath(source.path))


def _grouped(keyed: Iterable[tuple[_Key, Source]], force: bool, raw: bool, skipped: list[Skipped]) -> Inventory:
    groups = defaultdict(list)
    for key, source in keyed:
        groups[key].append(source)
    exams = []
    for key, sources in groups.items():
        images = _distinct(sources, force, skipped)
        infos = [info_of(image) for image in images]
        reasons = {} if force else redundant(infos, prefer_raw=raw)
        skipped += [_skip(infos[index], reason) for index, reason in sorted(reasons.items())]
        kept = tuple(image for index, image in enumerate(images) if index not in reasons)
        name = key.exam_id or (key.patient_id if key.alone is None else None) or infos[0].path
        if kept:
            exams.append(Exam(name, key.patient_id, kept))
    return Inventory(tuple(exams), tuple(skipped))


def _distinct(sources: Sequence[Source], force: bool, skipped: list[Skipped]) -> list[Source]:
    kept: list[Source] = []
    seen: dict[object, int] = {}
    for source in sources:
        info = info_of(source)
        keys = [_identity(source)]
        if info.sop_instance_uid and not force:  # some anonymisers give all images one UID
            keys.append((info.sop_instance_uid, info.laterality, info.view, info.shape, info.kind))
        first = next((seen[key] for key in keys if key in seen), None)
        if first is None:
            seen.update(dict.fromkeys(keys, len(kept)))
            kept.append(source)
            continue
        original = kept[first]
        skipped.append(_skip(info, f"is a duplicate of {info_of(original).path}"))
        if isinstance(original, ImageInfo):
            kept[first] = _with_labels_of(original, info)
    return kept


def _with_labels_of(original: ImageInfo, duplicate: ImageInfo) -> ImageInfo:
    """Dropping a repeated row must hide neither its labels nor their conflict with the first row's."""
    first, second = original.labels, duplicate.labels
    problems = first.problems + second.problems
    if any(len({*pair} - {None}) > 1 for pair in ((first.density, second.density), (first.vas, second.vas))):
        problems += (f"Rows {first.row} and {second.row}: one image has conflicting labels.",)
    vas = second if first.vas is None else first
    density = second.density if first.density is None else first.density
    return replace(original, labels=replace(vas, density=density, row=first.row, problems=problems))


def _skip(info: ImageInfo, reason: str) -> Skipped:
    if not isinstance(info, ImageInfo):
        return Skipped("an image in memory", reason)
    return Skipped(str(info.path), reason + (f" (row {info.labels.row} of the table)" if info.labels.row else ""))
