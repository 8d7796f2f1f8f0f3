"""Group files, folders, manifests and images in memory into exams, from headers alone."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import UnusableImageError
from ..io.files import walk
from ..io.in_memory import as_sources
from ..io.mammogram import Exam, ImageInfo, InMemory, Mammogram, Source, info_of, with_info
from ..io.read import info_in_memory, read_info
from ..io.validation import checked_info
from ..results import Skipped
from .lost_views import Casualty, casualty_of, with_losses
from .redundant_images import better_twins, redundant
from .slices import merge_slices

if TYPE_CHECKING:
    from ..io.tables.manifest import Manifest

Progress = Callable[[int, int], None]
Reader = Callable[[str], ImageInfo]

_OVERRIDES = (
    *("patient_id", "exam_id", "laterality", "view", "implant", "implant_displaced", "implant_stated"),
    *("study_date", "spacing_mm", "tissue_mask", "labels", "columns"),
)


@dataclass(frozen=True)
class Inventory:
    """Every input is in one exam or in ``skipped``."""

    exams: tuple[Exam, ...]
    skipped: tuple[Skipped, ...]


def scan(
    sources: Any,
    *,
    force: bool = False,
    raw: bool = False,
    raw_twins: bool = False,
    progress: Progress | None = None,
    read: Reader = read_info,
) -> Inventory:
    """The exams in one or more paths, pydicom data sets, arrays, tensors or :class:`Mammogram` objects.

    ``force`` overrides the rules on which images count. ``raw`` says that the models take raw images, and
    ``raw_twins`` that one of them does. An :class:`ImageInfo` stands for its file, and overrides its header as a
    table's row does. ``read`` lets a caller read headers in another process, since ITK can crash on a damaged one.
    """
    items = list(as_sources(sources))
    found = {item for path in {Path(item) for item in items if isinstance(item, str)} for item in walk(path)}
    files = sorted(str(item) for item in found if isinstance(item, Path))
    skipped = sorted((item for item in found if isinstance(item, Skipped)), key=lambda item: item.path)
    given = [item for item in items if not isinstance(item, str)]
    run = _Scan(force, raw, raw_twins, read, skipped)
    return run.grouped(
        (_study_key(image), image) for image in run.described([*map(ImageInfo, files), *given], progress)
    )


def scan_manifest(
    manifest: "Manifest",
    *,
    force: bool = False,
    raw: bool = False,
    raw_twins: bool = False,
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
    run = _Scan(force, raw, raw_twins, read, skipped, {str(Path(row.path)) for row in manifest.images})
    return run.grouped((_table_key(info_of(image), manifest), image) for image in run.described(rows, progress))


@dataclass(frozen=True)
class _Key:
    """``alone`` keeps apart the images that nothing ties to an exam."""

    patient_id: str | None
    exam_id: str | None
    alone: object = None


def _study_key(source: Source) -> _Key:
    info = info_of(source)
    return _Key(info.patient_id, info.exam_id, None if info.exam_id else info.series_uid or _identity(source))


def _table_key(info: ImageInfo, manifest: "Manifest") -> _Key:
    if info.patient_id is None and "patient_id" in manifest.fields:
        # An exam called "1" or "baseline" may be anyone's.
        return _Key(None, None, info.series_uid or _identity(info))
    if info.exam_id is None and "patient_id" in manifest.fields:
        return _Key(info.patient_id, info.study_date)
    return _study_key(info)


def _identity(source: Source) -> object:
    """What is the same for one file under two names, and for one array given twice."""
    if isinstance(source, Mammogram):
        return source.info.path, id(source.pixels)
    if isinstance(source, InMemory):
        return id(source.parts[0])
    return os.path.normcase(os.path.realpath(source.path))


@dataclass
class _Scan:
    """``listed`` are the paths that a table names."""

    force: bool
    raw: bool
    raw_twins: bool
    read: Reader
    skipped: list[Skipped]
    listed: set[str] = field(default_factory=set)
    casualties: list[Casualty] = field(default_factory=list)

    def described(self, sources: Sequence[Source], progress: Progress | None) -> Iterator[Source]:
        """The sources that count, with their headers. The others go to ``skipped``."""
        for done, source in enumerate(sources, 1):
            try:
                yield from self._admitted([with_info(source, replace(self._header(source), forced=self.force))])
            except UnusableImageError as error:
                self.skipped.append(skipped := _skip(info_of(source), str(error)))
                if isinstance(source, ImageInfo) and (lost := casualty_of(source, error, skipped, self.listed)):
                    self.casualties.append(lost)
            if progress:
                progress(done, len(sources))

    def grouped(self, keyed: Iterable[tuple[_Key, Source]]) -> Inventory:
        groups = defaultdict(list)
        for key, source in keyed:
            groups[key].append(source)
        exams = []
        for key, sources in groups.items():
            distinct = _distinct(sources, self.force, self.skipped)
            images = self._admitted(_with_slices_labels(merge_slices(distinct), distinct))
            name = key.exam_id or (key.patient_id if key.alone is None else None) or info_of(sources[0]).path
            if kept := images if self.force else self._chosen(images):
                exams.append(Exam(name, key.patient_id, tuple(kept)))
        return Inventory(with_losses(exams, self.casualties), tuple(self.skipped))

    def _header(self, source: Source) -> ImageInfo:
        if isinstance(source, InMemory):
            return info_in_memory(source)
        given = checked_info(info_of(source))
        if isinstance(source, Mammogram):
            return given
        info = replace(self.read(given.path), **{name: value for name in _OVERRIDES if (value := getattr(given, name))})
        return replace(info, implant=given.implant) if given.implant_stated else info

    def _admitted(self, sources: Iterable[Source]) -> list[Source]:
        kept = []
        for source in sources:
            if (exclusion := info_of(source).exclusion) and not self.force:
                self.skipped += _skips(info_of(source), exclusion)
            else:
                kept.append(source)
        return kept

    def _chosen(self, images: list[Source]) -> list[Source]:
        infos = [info_of(image) for image in images]
        reasons = redundant(infos, prefer_raw=self.raw)
        kept = {index: image for index, image in enumerate(images) if index not in reasons}
        if self.raw_twins and not self.raw:
            pool = {n: info for n, info in enumerate(infos) if n in kept or info.kind == "raw"}
            for index, twin in better_twins(pool, prefer_raw=True).items():
                if index in kept and twin in reasons and type(images[twin]) is type(images[index]):
                    kept[index] = with_info(images[index], replace(infos[index], raw_twin=images[twin]))
                    del reasons[twin]
        self.skipped += [item for index in sorted(reasons) for item in _skips(infos[index], reasons[index])]
        return list(kept.values())


def _distinct(sources: Sequence[Source], force: bool, skipped: list[Skipped]) -> list[Source]:
    kept: list[Source] = []
    seen: dict[object, int] = {}
    for source in sources:
        info = info_of(source)
        keys = [_identity(source)]
        if info.sop_instance_uid and not force:  # some anonymisers give all images one UID
            keys.append((info.sop_instance_uid, info.laterality, info.view, info.shape, info.kind, info.slice_number))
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


def _with_slices_labels(images: list[Source], files: list[Source]) -> Iterator[Source]:
    """A table may label any of a volume's slices."""
    rows = {file.path: file for file in files if isinstance(file, ImageInfo)}
    for image in images:
        if isinstance(image, ImageInfo):
            image = reduce(_with_labels_of, (rows[path] for path, _ in image.slices), image)
        yield image


def _with_labels_of(original: ImageInfo, duplicate: ImageInfo) -> ImageInfo:
    """Dropping a repeated row must hide neither its labels nor their conflict with the first row's."""
    first, second = original.labels, duplicate.labels
    problems = first.problems + second.problems
    if any(len({*pair} - {None}) > 1 for pair in ((first.density, second.density), (first.vas, second.vas))):
        problems += (f"Rows {first.row} and {second.row}: one image has conflicting labels.",)
    vas = second if first.vas is None else first
    density = second.density if first.density is None else first.density
    return replace(original, labels=replace(vas, density=density, row=first.row, problems=problems))


def _skips(info: ImageInfo, reason: str) -> list[Skipped]:
    return [_skip(replace(info, path=path), reason) for path in info.files]


def _skip(info: ImageInfo, reason: str) -> Skipped:
    if not isinstance(info, ImageInfo):
        return Skipped("an image in memory", reason)
    return Skipped(str(info.path), reason + (f" (row {info.labels.row} of the table)" if info.labels.row else ""))
