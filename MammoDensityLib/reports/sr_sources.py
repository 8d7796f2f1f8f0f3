"""Where a DICOM object of ours belongs: the patient, the study and the images, from the source files' own headers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydicom import config
from pydicom.datadict import dictionary_VR
from pydicom.uid import UID
from pydicom.valuerep import DA, TM, validate_value

from ..errors import MammoDensityError
from ..io.dicom.tags import read_header, text
from ..results import ImageResult

_IDENTITY = ("PatientID", "IssuerOfPatientID", "StudyInstanceUID")
_REQUIRED = (
    *("PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_OPTIONAL = ("PatientAge", "StudyDescription")
OF_THE_STUDY = (*_IDENTITY, *_REQUIRED, *_OPTIONAL, "SpecificCharacterSet")
_REFERENCE = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID")
_IMAGE = ("PatientOrientation", "LossyImageCompression")
_FORBIDDEN = re.compile(r"[\\\x00-\x1f\x7f-\x9f]")  # A second value, or a control character.

Header = Mapping[str, str]
"""What our objects repeat of an image's header, by keyword."""


@dataclass(frozen=True)
class Reference:
    laterality: str | None
    counted: bool
    sop_class_uid: str
    sop_instance_uid: str
    series_instance_uid: str
    orientation: str = ""
    lossy: bool = False


@dataclass(frozen=True)
class Sources:
    """``study`` holds the patient's and the study's attributes by keyword.

    ``references`` leaves out an image whose class, series or instance UID is missing or invalid.
    """

    study: dict[str, str]
    references: tuple[Reference, ...]
    character_set: str


def read_sources(images: Sequence[ImageResult], known: Mapping[str, Header] | None = None) -> Sources:
    """Raises unless every image is still the DICOM file that was analysed, and all are of one patient's one study.

    ``known`` has the headers of images whose files have gone, by path.
    """
    headers = [dict((known or {}).get(image.path) or header_of(image)) for image in images]
    if len(days := {header["StudyDate"] for header in headers}) == 1 and "" not in days:
        # An archive may have made a study of each image or breast. The report goes into the first.
        first_study = min(header["StudyInstanceUID"] for header in headers)
        elsewhere = {"StudyInstanceUID": first_study, "SeriesInstanceUID": ""}
        headers = [each if each["StudyInstanceUID"] == first_study else each | elsewhere for each in headers]
    for keyword in _IDENTITY:
        if len({header[keyword] for header in headers}) > 1:
            raise MammoDensityError(
                f"A report belongs to one patient and study, and the exam's files differ in {keyword}"
            )
    first = headers[0]
    if not first["StudyInstanceUID"]:
        raise MammoDensityError("A report is filed in a study, and the exam's files have no StudyInstanceUID")
    study = {keyword: first[keyword] for keyword in _IDENTITY}
    for keyword in (*_REQUIRED, *_OPTIONAL):
        study[keyword] = next((header[keyword] for header in headers if _is_valid(keyword, header[keyword])), "")
    references = (
        _reference(image, header)
        for image, header in zip(images, headers, strict=True)
        if all(_is_valid(keyword, header[keyword]) for keyword in _REFERENCE)
    )
    kept = {keyword: value for keyword, value in study.items() if value or keyword in ("PatientID", *_REQUIRED)}
    return Sources(kept, tuple(references), first["SpecificCharacterSet"])


def _reference(image: ImageResult, header: Header) -> Reference:
    class_uid, instance_uid, series_uid = (header[keyword] for keyword in _REFERENCE)
    orientation = "".join(re.findall(r"^[APRLHF]{1,3}\\[APRLHF]{1,3}$", header["PatientOrientation"]))
    lossy = header["LossyImageCompression"] == "01"
    return Reference(image.laterality, image.weight > 0, class_uid, instance_uid, series_uid, orientation, lossy)


def header_of(image: ImageResult) -> dict[str, str]:
    if not image.sop_instance_uid:
        raise MammoDensityError("A report needs DICOM files, and an image is not a DICOM image with a SOPInstanceUID")
    try:
        dataset = read_header(image.path)
    except Exception as error:  # A damaged header can make pydicom raise almost anything.
        cause = getattr(error, "strerror", None) or error
        raise MammoDensityError(f"A report needs the source files, and one can no longer be read ({cause})") from error
    header = {keyword: text(dataset, keyword) for keyword in (*OF_THE_STUDY, *_REFERENCE, *_IMAGE)}
    if header["SOPInstanceUID"] != image.sop_instance_uid:
        raise MammoDensityError("A report needs the source files, and one is no longer the image that was analysed")
    header["SOPClassUID"] = header["SOPClassUID"] or text(dataset.file_meta, "MediaStorageSOPClassUID")
    return header


def _is_valid(keyword: str, value: str) -> bool:
    """Anonymisers leave dates such as 00000000, which a strict reader would refuse the whole report for."""
    representation = dictionary_VR(keyword)
    try:
        validate_value(representation, value, config.RAISE)
        {"DA": DA, "TM": TM}.get(representation, str)(value)
    except ValueError:
        return False
    if keyword == "PatientSex":
        return value in ("F", "M", "O")
    if keyword == "SOPClassUID":
        return "Image Storage" in UID(value).name and not UID(value).is_retired
    if representation == "PN" and any(group.count("^") > 4 for group in value.split("=")):
        return False
    return bool(value) and not _FORBIDDEN.search(value)
