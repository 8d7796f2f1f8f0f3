"""From a DICOM header to an image's metadata and its display transform."""

import re
from datetime import date

import numpy as np
from pydicom import Dataset

from ...errors import UnusableImageError
from ..display import Display, Table, Window
from ..mammogram import ImageInfo
from ..sizes import check_size
from ..terms import is_displaced_view, side_of
from .rules import exclusion_of, kind_of
from .tags import functional_groups, items, number, numbers, term, text, values
from .views import DISPLACED, modifiers_in, view_in

_UNITS_IN_A_YEAR = {"Y": 1, "": 1, "M": 12, "W": 52.18, "D": 365.25}


def shape_of(dataset: Dataset) -> tuple[int, int]:
    if "Rows" not in dataset or "Columns" not in dataset:
        if "DirectoryRecordSequence" in dataset:
            raise UnusableImageError("is a DICOMDIR index, not an image")
        modality = term(dataset, "Modality")
        what = (
            f"a DICOM object of modality {modality}" if modality not in ("", "MG") else "cut short, or a DICOM object"
        )
        raise UnusableImageError(f"is {what} with no image in it")
    shape = int(number(dataset, "Rows")), int(number(dataset, "Columns"))
    check_size(*shape)
    return shape


def info_from(dataset: Dataset, path: str) -> ImageInfo:
    shape = shape_of(dataset)
    displaced = DISPLACED in modifiers_in(dataset) or is_displaced_view(text(dataset, "ViewPosition"))
    study_date = _date(dataset, "StudyDate")
    derivations = functional_groups(dataset, "DerivationImageSequence")
    sources = [source for holder in derivations for source in items(holder, "SourceImageSequence")]
    return ImageInfo(
        path,
        patient_id=text(dataset, "PatientID") or None,
        exam_id=text(dataset, "StudyInstanceUID") or None,
        laterality=_laterality(dataset),
        view=view_in(dataset),
        kind=kind_of(dataset),
        manufacturer=text(dataset, "Manufacturer") or None,
        study_date=study_date.isoformat() if study_date else None,
        age_years=_age_years(dataset, study_date),
        shape=shape,
        spacing_mm=_spacing_mm(dataset),
        implant=displaced or term(dataset, "BreastImplantPresent") == "YES",
        implant_displaced=displaced,
        sop_instance_uid=text(dataset, "SOPInstanceUID") or None,
        source_instance_uids=tuple(filter(None, (text(source, "ReferencedSOPInstanceUID") for source in sources))),
        exclusion=exclusion_of(dataset),
    )


def display_from(dataset: Dataset) -> Display:
    signed = number(dataset, "PixelRepresentation") == 1
    rescale = next(
        (
            holder
            for holder in functional_groups(dataset, "PixelValueTransformationSequence")
            if "RescaleSlope" in holder
        ),
        dataset,
    )
    intercept = number(rescale, "RescaleIntercept")
    vois = functional_groups(dataset, "FrameVOILUTSequence")
    tables = (_table(holder, "VOILUTSequence", signed or intercept < 0, dataset) for holder in vois)
    allocated = int(number(dataset, "BitsAllocated", 16))
    bits_stored = int(number(dataset, "BitsStored"))
    return Display(
        bits_stored=bits_stored if 0 < bits_stored <= allocated else allocated,
        signed=signed,
        slope=number(rescale, "RescaleSlope") or 1.0,
        intercept=intercept,
        modality_table=_table(dataset, "ModalityLUTSequence", signed, dataset),
        voi_table=next(filter(None, tables), None),
        window=next(filter(None, map(_window, vois)), None),
        inverted=term(dataset, "PhotometricInterpretation") == "MONOCHROME1",
        padding=_padding(dataset, signed),
        raw=kind_of(dataset) == "raw",
        signal_falls=number(dataset, "PixelIntensityRelationshipSign") == -1,
    )


def _laterality(dataset: Dataset) -> str | None:
    frames = [text(holder, "FrameLaterality") for holder in functional_groups(dataset, "FrameAnatomySequence")]
    return next(
        filter(None, map(side_of, [text(dataset, "ImageLaterality"), *frames, text(dataset, "Laterality")])), None
    )


def _date(dataset: Dataset, keyword: str) -> date | None:
    try:
        return date.fromisoformat(text(dataset, keyword).replace(".", ""))
    except ValueError:
        return None


def _age_years(dataset: Dataset, study_date: date | None) -> int | None:
    if match := re.fullmatch(r"(\d{1,3})([YMWD]?)", term(dataset, "PatientAge")):
        return int(int(match[1]) / _UNITS_IN_A_YEAR[match[2]]) or None
    birth = _date(dataset, "PatientBirthDate")
    if birth is None or study_date is None:
        return None
    years = study_date.year - birth.year - ((study_date.month, study_date.day) < (birth.month, birth.day))
    return years if 0 < years < 110 else None  # anonymisers write 1900, or the study's date


def _spacing_mm(dataset: Dataset) -> tuple[float, float] | None:
    for keyword in ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing"):
        for holder in functional_groups(dataset, "PixelMeasuresSequence"):
            spacing = numbers(holder, keyword)
            if len(spacing) == 2 and min(spacing) > 0:
                return spacing[0], spacing[1]
    return None


def _window(holder: Dataset) -> Window | None:
    centers, widths = numbers(holder, "WindowCenter"), numbers(holder, "WindowWidth")
    if not centers or not widths or widths[0] <= 0:
        return None
    function = term(holder, "VOILUTFunction")
    return Window(centers[0], widths[0], function if function in ("SIGMOID", "LINEAR_EXACT") else "LINEAR")


def _table(holder: Dataset, keyword: str, signed_input: bool, dataset: Dataset) -> Table | None:
    item = next(iter(items(holder, keyword)), Dataset())
    descriptor, data = numbers(item, "LUTDescriptor"), values(item, "LUTData")
    if len(descriptor) != 3 or not data:
        return None
    count = int(descriptor[0]) % 65536 or 65536
    if isinstance(data[0], bytes):
        word = ">u2" if dataset.original_encoding[1] is False else "<u2"
        data = np.frombuffer(data[0], "u1" if len(data[0]) < 2 * count and descriptor[2] <= 8 else word).tolist()
    if len(data) < count:
        return None
    return Table(_word(descriptor[1], signed_input), tuple(entry % 65536 for entry in data[:count]))


def _padding(dataset: Dataset, signed: bool) -> tuple[int, int] | None:
    if not (value := numbers(dataset, "PixelPaddingValue")):
        return None
    ends = [_word(end, signed) for end in value + numbers(dataset, "PixelPaddingRangeLimit")]
    return min(ends), max(ends)


def _word(value: float, signed: bool) -> int:
    """A 16-bit value whose sign the pixels decide, whichever of US and SS it was written as."""
    return (int(value) + 32768) % 65536 - 32768 if signed else int(value) % 65536
