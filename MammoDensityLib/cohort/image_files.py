"""A folder with a file for each image. Its name tells whose it is, and ends in the hash of the image's pixels."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from ..io.mammogram import Exam
from ..reports.names import image_words
from ..results import ExamResult, ImageResult, Skipped


class ImageFiles:
    """Written while a run goes on, because a cohort's previews are too large to keep.

    ``failures`` gathers the images that were analysed but got no file, and ``refused`` those that can have none, as a
    PNG has no DICOM study to file it in. ``claimed`` are the files of this run's exams.
    """

    def __init__(self, folder: Path, suffix: str) -> None:
        self.folder, self._suffix = folder, suffix
        self.failures: list[Skipped] = []
        self.refused: list[Skipped] = []
        self.claimed: set[Path] = set()
        self._by_hash: dict[str, set[str]] = defaultdict(set)
        with suppress(OSError):
            for name in os.listdir(folder):  # noqa: PTH208
                if name.endswith(suffix):
                    words, _, pixel_hash = name.removesuffix(suffix).rpartition("_")
                    self._by_hash[pixel_hash].add(words)

    def paths(self, result: ExamResult) -> list[Path]:
        return [self.path_of(result, image) for image in result.images]

    def path_of(self, result: ExamResult, image: ImageResult) -> Path:
        return self.named(image_words(result.patient_id, result.study_date, image), str(image.pixel_hash))

    def named(self, words: str, pixel_hash: str) -> Path:
        return self.folder / f"{words}_{pixel_hash}{self._suffix}"

    def others(self, path: Path, pixel_hash: str) -> list[Path]:
        """The same image's files under other names: from before its ID was corrected, or, if claimed, of a copy."""
        found = (self.named(words, pixel_hash) for words in sorted(self._by_hash.get(pixel_hash, ())))
        return [other for other in found if other != path and other.exists()]

    def claim(self, result: ExamResult) -> None:
        """For pictures, which are nobody's work: those of the exam's images under earlier names are removed."""
        self.claimed.update(self.paths(result))
        for image in result.images:
            for outdated in {*self.others(self.path_of(result, image), str(image.pixel_hash))} - self.claimed:
                with suppress(OSError):
                    outdated.unlink()

    def write(self, result: ExamResult, exam: Exam) -> ExamResult:
        raise NotImplementedError
