"""Group files, folders, manifests and images in memory into exams, from headers alone."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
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
from ..reasons import Reason
from ..results import Skipped
from .lost_views import Casualty, casualty_of, with_losses
from .redundant_images import better_twins, redundant
from .slices import merge_slices
from .visits import visits_of, without_repeated_sets
from .women import in_other_womens_exams, why_not_one_woman, without_placeholders

if TYPE_CHECKING:
    from ..io.tables.manifest import Manifest

Progress = Callable[[int, int], None]
Reader = Callable[[str], ImageInfo]

_NOT_ONE_WOMAN = "Give each woman an ID of her own in a table. On the command line, --force takes them for one"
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
    return run.grouped([*run.described([*map(ImageInfo, files), *given], progress)])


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
    for row in without_placeholders(manifest.images):
        for item in walk(Path(row.path)):
            if isinstance(item, Skipped):
                skipped.append(_skip(replace(row, path=item.path), item.reason))
            else:
                rows.append(replace(row, path=str(item)))
    run = _Scan(force, raw, raw_twins, read, skipped, {str(Path(row.path)) for row in manifest.images})
    return run.grouped([*run.described(rows, progress)], by_table="patient_id" in manifest.fields)


def _identity(source: Source) -> Hashable:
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

    def grouped(self, sources: Sequence[Source], *, by_table: bool = False) -> Inventory:
        infos = without_placeholders([*map(info_of, sources)])
        sources = [with_info(source, info) for source, info in zip(sources, infos, strict=True)]
        found: list[tuple[Exam, str | None]] = []
        for visit in visits_of(infos, [*map(_identity, sources)], by_table=by_table):
            images = self._counted([sources[index] for index in visit.members])
            whole = replace(visit, name=visit.name or infos[visit.members[0]].path, members=(*range(len(images)),))
            for part in without_repeated_sets(whole, [*map(info_of, images)]) if images else ():
                found.append(
                    (Exam(str(part.name), part.patient_id, tuple(images[n] for n in part.members)), part.conflict)
                )
        return Inventory(with_losses([*self._settled(found)], self.casualties), tuple(self.skipped))

    def _counted(self, sources: list[Source]) -> list[Source]:
        distinct = _distinct(sources, self.force, self.skipped)
        images = self._admitted(_with_slices_rows(merge_slices(distinct), distinct))
        return images if self.force else self._chosen(images)

    def _settled(self, found: Sequence[tuple[Exam, str | None]]) -> Iterator[Exam]:
        """An exam with a conflict is skipped, or with ``force`` flagged. So are all of an ID that is not one woman."""
        women: dict[str | int, list[ImageInfo]] = defaultdict(list)
        for place, (exam, _) in enumerate(found):
            women[exam.patient_id or place] += map(info_of, exam.images)
        mixed = {who: why_not_one_woman(infos) for who, infos in women.items()}
        shared = in_other_womens_exams(info for infos in women.values() for info in infos)
        for place, (exam, conflict) in enumerate(found):
            if why := mixed[exam.patient_id or place]:
                whose = f"its ID {exam.patient_id}" if exam.patient_id else "its exam"
                conflict = f"may be another woman's, since {whose} goes with {why}. {_NOT_ONE_WOMAN}"
            if conflict and not self.force:
                self.skipped += [row for image in exam.images for row in _skips(info_of(image), conflict)]
            else:
                yield replace(exam, images=tuple(_with_cautions(image, conflict, shared) for image in exam.images))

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


def _with_cautions(image: Source, conflict: str | None, shared: Mapping[str, str]) -> Source:
    info = info_of(image)
    texts = [f"it {conflict.partition('. ')[0]}"] if conflict else []
    texts += (
        [f"the same file is given for the patients {shared[info.fingerprint]}"] if info.fingerprint in shared else []
    )
    cautions = (*info.cautions, *(Reason("grouping", text) for text in texts))
    return with_info(image, replace(info, cautions=cautions)) if texts else image


def _distinct(sources: Sequence[Source], force: bool, skipped: list[Skipped]) -> list[Source]:
    kept: list[Source] = []
    seen: dict[object, int] = {}
    for source in sources:
        info = info_of(source)
        keys = [_identity(source)]
        # Some anonymisers give all images one UID. If the files differ, the pipeline compares their pixels.
        content = info.fingerprint if info.slice_number is None else f"slice {info.slice_number}"
        if info.sop_instance_uid and content and not force:
            keys.append((info.sop_instance_uid, info.laterality, info.view, info.shape, info.kind, content))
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


def _with_slices_rows(images: list[Source], files: list[Source]) -> Iterator[Source]:
    """A table may give the labels or the mask in the row of any of a volume's slices."""
    rows = {file.path: file for file in files if isinstance(file, ImageInfo)}
    for image in images:
        if isinstance(image, ImageInfo):
            image = reduce(_with_labels_of, (rows[path] for path, _ in image.slices), image)
        yield image


def _with_labels_of(original: ImageInfo, duplicate: ImageInfo) -> ImageInfo:
    """Dropping a repeated row must hide neither its labels and mask, nor their conflict with the first row's."""
    first, second = original.labels, duplicate.labels
    problems = first.problems + second.problems
    if any(len({*pair} - {None}) > 1 for pair in ((first.density, second.density), (first.vas, second.vas))):
        problems += (f"Rows {first.row} and {second.row}: one image has conflicting labels.",)
    vas = second if first.vas is None else first
    density = second.density if first.density is None else first.density
    labels = replace(vas, density=density, row=first.row, problems=problems)
    return replace(original, labels=labels, tissue_mask=original.tissue_mask or duplicate.tissue_mask)


def _skips(info: ImageInfo, reason: str) -> list[Skipped]:
    return [_skip(replace(info, path=path), reason) for path in info.files]


def _skip(info: ImageInfo, reason: str) -> Skipped:
    if not isinstance(info, ImageInfo):
        return Skipped("an image in memory", reason)
    return Skipped(str(info.path), reason + (f" (row {info.labels.row} of the table)" if info.labels.row else ""))
