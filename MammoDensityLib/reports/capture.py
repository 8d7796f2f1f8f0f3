"""An exam's page of results as a DICOM secondary capture, which every viewer shows."""

import hashlib

import numpy as np
from highdicom import sc
from pydicom import Dataset

from ..categories import PRODUCT
from ..results import ExamResult, ModelSummary
from ..version import __version__
from .capture_page import draw_page
from .dicom_objects import set_character_set, stand_in
from .sr_content import derived_uid
from .sr_sources import Sources

_SERIES_NUMBER = 9002


def capture(exam: ExamResult, model: ModelSummary, sources: Sources) -> Dataset:
    """Its UIDs follow from its study and its pixels. The page names nobody: a viewer shows the header's patient."""
    pixels = np.asarray(draw_page(exam, model))
    said = sources.study, sources.references, hashlib.sha256(pixels.tobytes()).hexdigest()
    document = sc.SCImage(
        pixels,
        "RGB",
        8,
        "PATIENT",
        sources.study["StudyInstanceUID"],
        series_instance_uid=derived_uid("capture series", said),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=derived_uid("capture", said),
        instance_number=1,
        manufacturer=PRODUCT,
        software_versions=__version__,
        patient_orientation=("L", "F"),
        series_description=f"{'UNFAMILIAR: ' if exam.unfamiliar else ''}Breast density page (research use only)",
    )
    document.update(stand_in(sources))
    document["PatientOrientation"].clear()
    document.Laterality = ""
    document.ConversionType, document.BurnedInAnnotation = "SYN", "NO"
    if sources.references:
        document.SourceImageSequence = [
            _source(each.sop_class_uid, each.sop_instance_uid) for each in sources.references
        ]
    set_character_set(document, "".join(sources.study.values()), sources)
    return document


def _source(class_uid: str, instance_uid: str) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = class_uid, instance_uid
    return item
