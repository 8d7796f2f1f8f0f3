"""Evidence pictures, drawn while a run goes on."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from functools import partial
from pathlib import Path

from ..errors import MammoDensityError
from ..io.mammogram import Exam, ImageInfo, Source, info_of
from ..pipeline.process_pool import WorkerLostError, Workers
from ..reports.names import EVIDENCE_SUFFIX
from ..results import ExamResult, ImageResult, Skipped
from .image_files import ImageFiles

_AT_ONCE = 2  # A picture has its source's full size, and takes some hundred megabytes to draw.


class EvidenceFolder(ImageFiles):
    def __init__(self, folder: Path, isolated: bool = False) -> None:
        super().__init__(folder, EVIDENCE_SUFFIX)
        self.isolated = isolated

    def write(self, result: ExamResult, exam: Exam) -> ExamResult:
        """Drawing decodes the source again, so it too belongs in a worker, unless the run has none."""
        sources = {info_of(source).path: source for source in exam.images}
        self.claim(result)
        with ThreadPoolExecutor(_AT_ONCE if self.isolated else 1) as threads, closing(Workers()) as workers:

            def draw(image: ImageResult) -> list[Skipped]:
                source = sources[image.path]
                call = partial(_draw, image, source, self.path_of(result, image), Path.cwd())
                try:
                    return workers.call(call) if self.isolated and isinstance(source, ImageInfo) else call()
                except WorkerLostError as error:
                    return [Skipped(image.path, f"the decoder {error} at full resolution")]

            self.failures.extend(failure for found in threads.map(draw, result.images) for failure in found)
        return result


def _draw(image: ImageResult, source: Source, path: Path, current: Path) -> list[Skipped]:
    from ..reports.evidence import write_evidence

    try:
        with chdir(current):
            write_evidence(image, source, path)
    except MammoDensityError as error:  # A disk that these pictures have filled need not be the table's.
        return [Skipped(image.path, str(error))]
    return []
