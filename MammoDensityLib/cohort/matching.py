"""Which of a cohort's exams a reader's decision was made on. The pixels tell, since IDs and paths may change."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ..results import Area, ExamResult

Key = tuple[str | None, str]
"""A patient's ID and an exam's."""


@dataclass(frozen=True)
class ReadImage:
    """``path`` is the result's, and ``file`` is absolute. ``mask`` is a corrected mask, with its ``area``.

    ``slices`` are the other files of a volume. Release 0.2.0 stored no ``pixel_hash``.
    """

    path: str
    file: str
    laterality: str | None = None
    view: str | None = None
    mask: str | None = None
    area: Area | None = None
    slices: tuple[str, ...] = ()
    spacing_mm: tuple[float, float] | None = None
    pixel_hash: str | None = None


Images = tuple[ReadImage, ...]


def images_of(exam: ExamResult) -> Images:
    return tuple(
        ReadImage(
            own.path,
            str(Path(own.path).absolute()),
            own.laterality,
            own.view,
            spacing_mm=own.spacing_mm,
            pixel_hash=own.pixel_hash,
        )
        for own in exam.images
    )


def has_hashes(images: Images) -> bool:
    return all(image.pixel_hash for image in images)


class Cohort:
    def __init__(self, exams: Iterable[tuple[Key, Images]]) -> None:
        self._exams = dict(exams)
        self._holders: dict[str | None, list[Key]] = defaultdict(list)
        for key, images in self._exams.items():
            for mark in {mark for image in images for mark in (image.pixel_hash, image.path, image.file) if mark}:
                self._holders[mark].append(key)

    def find(self, key: Key, images: Images) -> tuple[Key, Images] | None:
        """The exam that shares most of these images, and its images with their corrected masks.

        Of several exams with the same images, only the one with the same IDs will do. Without hashes, paths decide.
        """
        shared = Counter(holder for image in images for holder in self._holders_of(image))
        found = [own for own, count in shared.items() if 2 * count > max(len(images), len(self._exams[own]))]
        if key not in found and len(found) != 1:
            return None
        key = key if key in found else found[0]
        return key, tuple(_carried_over(now, images) for now in self._exams[key])

    def _holders_of(self, image: ReadImage) -> set[Key]:
        by_path = {key for mark in (image.path, image.file) for key in self._holders.get(mark, ())}
        if not image.pixel_hash:
            return by_path
        return {*self._holders.get(image.pixel_hash, ()), *(key for key in by_path if not has_hashes(self._exams[key]))}


def _carried_over(now: ReadImage, earlier: Images) -> ReadImage:
    def is_same(then: ReadImage) -> bool:
        if now.pixel_hash and then.pixel_hash:
            return now.pixel_hash == then.pixel_hash
        return now.path == then.path or now.file == then.file

    then = min(filter(is_same, earlier), key=lambda image: image.path != now.path, default=None)
    if then is None:
        return now
    file = then.file if then.path == now.path else now.file
    slices = (
        then.slices if file == then.file else tuple(str(Path(file).with_name(Path(each).name)) for each in then.slices)
    )
    return replace(
        now, file=file, mask=then.mask, area=then.area, slices=slices, pixel_hash=now.pixel_hash or then.pixel_hash
    )
