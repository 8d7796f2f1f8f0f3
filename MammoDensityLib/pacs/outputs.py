"""What the node sends of an exam."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from io import BytesIO

from pydicom import Dataset, dcmread

from ..cohort.store import StoredExam
from ..errors import MammoDensityError
from ..reports.capture import capture
from ..reports.dicom_objects import as_they_are
from ..reports.segmentation import segmentation
from ..reports.sr_sources import read_sources
from ..reports.structured_report import structured_report
from ..results import ModelSummary


def objects_of(
    exam: StoredExam, model: ModelSummary, last: bytes | None, new: Collection[str], kinds: Collection[str]
) -> tuple[bytes, list[bytes]]:
    """The exam's report, and the files to send: none, if the ``last`` report says the same.

    Only the images whose UIDs are ``new`` get a segmentation.
    """
    headers = {image.outputs.info.path: image.header for image in exam.images.values()}
    with as_they_are():
        sources, before = read_sources(exam.result.images, headers), dcmread(BytesIO(last)) if last else None
        document = structured_report(exam.result, model, sources, before)
        if last and document is before:
            return last, []
        report = _encoded(document)

        def others() -> Iterator[Dataset]:
            if "capture" in kinds:
                yield capture(exam.result, model, sources)
            for image in exam.result.images if "seg" in kinds else ():
                with suppress(MammoDensityError):  # The mask of a volume's projection lies on no stored image.
                    if image.sop_instance_uid in new:
                        yield segmentation(image, model, read_sources([image], headers))

        return report, [report] * ("sr" in kinds) + [*map(_encoded, others())]


def _encoded(document: Dataset) -> bytes:
    document.save_as(content := BytesIO(), enforce_file_format=True)
    return content.getvalue()
