"""From a DICOM header to an image's metadata and its display transform."""

import hashlib
import re
from datetime import date

import numpy as np
from pydicom import Dataset
from pydicom.uid import UID

from ...errors import UnusableImageError
from ...reasons import Reason
from ..failures import NoImageError
from ..images.display import Display, Table, Window
from ..images.sizes import check_size
from ..mammogram import ImageInfo
from ..terms import is_displaced_view, is_placeholder, side_and_view_in, side_in_view, side_of
from .rules import exclusion_of, is_capture, is_screen_save, kind_of, magnification_of, may_be_a_slice
from .tags import functional_groups, items, number, numbers, sop_class, term, text, values
from .views import DISPLACED, modifiers_in, view_in

MOST_FRAMES = 2000  # the thickest breast has 300 slices of half a millimetre
_SCREEN_SAVE = Reason("screen_save", "it seems to be a screen save, not the image that the scanner made")
_UNITS_IN_A_YEAR = {"Y": 1, "": 1, "M": 12, "W": 52.18, "D": 365.25}


def shape_of(dataset: Dataset) -> tuple[int, int]:
    if "Rows" not in dataset or "Columns" not in dataset:
        if "DirectoryRecordSequence" in dataset:
            raise NoImageError("is a DICOMDIR index, not an image")
        modality, name = term(dataset, "Modality"), UID(sop_class(dataset)).name
        if modality not in ("", "MG"):
            raise NoImageError(f"is a DICOM object of modality {modality} with no image in it")
        if "Storage" in name and "Image" not in name:
            raise NoImageError(f"is a DICOM object with no image in it ({name})")
        raise UnusableImageError("is cut short, or a DICOM object with no image in it")
    shape = int(number(dataset, "Rows")), int(number(dataset, "Columns"))
    check_size(*shape)
    return shape


def frame_count(dataset: Dataset) -> int:
    count = max(1, int(number(dataset, "NumberOfFrames")))
    if count > MOST_FRAMES:
        raise UnusableImageError(f"claims {count} frames; the limit is {MOST_FRAMES}, more than any breast has slices")
    return count


def info_from(dataset: Dataset, path: str) -> ImageInfo:
    shape = shape_of(dataset)
    displaced = DISPLACED in modifiers_in(dataset) or is_displaced_view(text(dataset, "ViewPosition"))
    study_date = _date(dataset, "StudyDate")
    derivations = functional_groups(dataset, "DerivationImageSequence")
    sources = [source for holder in derivations for source in items(holder, "SourceImageSequence")]
    kind, one_slice = kind_of(dataset), may_be_a_slice(dataset)
    return ImageInfo(
        path,
        patient_id=text(dataset, "PatientID") or None,
        exam_id=text(dataset, "StudyInstanceUID") or None,
        laterality=_laterality(dataset),
        view=view_in(dataset) or next(filter(None, (view for _, view in _described(dataset))), None),
        kind=kind,
        manufacturer=text(dataset, "Manufacturer") or None,
        study_date=study_date.isoformat() if study_date else None,
        age_years=_age_years(dataset, study_date),
        shape=shape,
        spacing_mm=_spacing_mm(dataset, kind),
        implant=displaced or term(dataset, "BreastImplantPresent") == "YES",
        implant_displaced=displaced,
        sop_instance_uid=text(dataset, "SOPInstanceUID") or None,
        source_instance_uids=tuple(filter(None, (text(source, "ReferencedSOPInstanceUID") for source in sources))),
        exclusion=exclusion_of(dataset),
        scanner_model=text(dataset, "ManufacturerModelName") or None,
        accession_number=text(dataset, "AccessionNumber") or None,
        station_name=text(dataset, "StationName") or None,
        serial_number=text(dataset, "DeviceSerialNumber") or None,
        software_version=text(dataset, "SoftwareVersions") or None,
        thickness_mm=_acquired(dataset, "BodyPartThickness"),
        force_n=_acquired(dataset, "CompressionForce"),
        kvp=_acquired(dataset, "KVP"),
        patient_name_hash=_name_hash(dataset),
        study_uid=text(dataset, "StudyInstanceUID") or None,
        birth_date=birth.isoformat() if (birth := _birth_date(dataset, study_date)) else None,
        partial=_is_tile(dataset),
        orientation=_orientation(dataset),
        cautions=(_SCREEN_SAVE,) if is_screen_save(dataset) else (),
        capture=is_capture(dataset),
        logarithmic=kind == "raw" and term(dataset, "PixelIntensityRelationship") == "LOG",
        series_uid=text(dataset, "SeriesInstanceUID") or None if one_slice else None,
        slice_number=int(number(dataset, "InstanceNumber")) if one_slice else None,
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
    raw, sign = kind_of(dataset) == "raw", number(dataset, "PixelIntensityRelationshipSign")
    inverted = term(dataset, "PhotometricInterpretation") == "MONOCHROME1"
    return Display(
        bits_stored=bits_stored if 0 < bits_stored <= allocated else allocated,
        signed=signed,
        slope=number(rescale, "RescaleSlope") or 1.0,
        intercept=intercept,
        modality_table=_table(dataset, "ModalityLUTSequence", signed, dataset),
        voi_table=next(filter(None, tables), None),
        window=next(filter(None, map(_window, vois)), None),
        inverted=inverted,
        padding=_padding(dataset, signed),
        raw=raw,
        signal_falls=sign == -1 if sign or inverted or not raw else None,
    )


def _laterality(dataset: Dataset) -> str | None:
    """An image that is called LCC and tagged R has no known side. A description is shared by a whole series."""
    frames = [text(holder, "FrameLaterality") for holder in functional_groups(dataset, "FrameAnatomySequence")]
    tagged = next(
        filter(None, map(side_of, [text(dataset, "ImageLaterality"), *frames, text(dataset, "Laterality")])), None
    )
    label = text(dataset, "ViewPosition")
    sides = {tagged, side_in_view(label)} - {None} or {side for side, _ in _described(dataset)} - {None}
    return sides.pop() if len(sides) == 1 else None


def _described(dataset: Dataset) -> list[tuple[str | None, str | None]]:
    return [side_and_view_in(text(dataset, keyword)) for keyword in ("SeriesDescription", "ProtocolName")]


def _date(dataset: Dataset, keyword: str) -> date | None:
    try:
        return date.fromisoformat(text(dataset, keyword).replace(".", ""))
    except ValueError:
        return None


def _age_years(dataset: Dataset, study_date: date | None) -> int | None:
    if match := re.fullmatch(r"(\d{1,3})([YMWD]?)", term(dataset, "PatientAge")):
        return int(int(match[1]) / _UNITS_IN_A_YEAR[match[2]]) or None
    birth = _birth_date(dataset, study_date)
    if birth is None or study_date is None:
        return None
    return study_date.year - birth.year - ((study_date.month, study_date.day) < (birth.month, birth.day))


def _birth_date(dataset: Dataset, study_date: date | None) -> date | None:
    """Anonymisers write 1900, or the study's date."""
    birth = _date(dataset, "PatientBirthDate")
    plausible = birth and (366 <= (study_date - birth).days < 110 * 365 if study_date else birth.year > 1901)
    return birth if plausible else None


def _acquired(dataset: Dataset, keyword: str) -> float | None:
    """Scanners write 0 for what they did not measure."""
    holders = (dataset, *items(dataset, "XRay3DAcquisitionSequence"))
    return next((value for holder in holders if (value := number(holder, keyword)) > 0), None)


def _name_hash(dataset: Dataset) -> str | None:
    """Of the family and the given name. 16 bits tell two women apart, and are too few to find a name from."""
    names = term(dataset, "PatientName").split("=")[0].split("^")[:2]
    words = sorted(re.findall(r"\w+", " ".join(names)))
    # Anonymisers put a placeholder there, or a code that may differ from file to file.
    real = words and not is_placeholder("".join(names)) and not re.search(r"\d", "".join(words))
    return hashlib.sha256(ascii(words).encode()).hexdigest()[:4] if real else None


def _is_tile(dataset: Dataset) -> bool:
    stated = term(dataset, "PartialView")
    return stated == "YES" or (not stated and bool(items(dataset, "PartialViewCodeSequence")))


def _orientation(dataset: Dataset) -> tuple[str, str] | None:
    """Tomosynthesis has direction cosines, not letters. Converters write the identity when they know none."""
    letters = term(dataset, "PatientOrientation").replace(" ", "").split("\\")
    if len(letters) == 2:
        return letters[0], letters[1]
    for holder in functional_groups(dataset, "PlaneOrientationSequence"):
        cosines = numbers(holder, "ImageOrientationPatient")
        if len(cosines) == 6 and cosines != [1, 0, 0, 0, 1, 0]:
            return _direction(cosines[:3]), _direction(cosines[3:])
    return None


def _direction(cosines: list[float]) -> str:
    axes = sorted(zip(cosines, ("RL", "AP", "FH"), strict=True), key=lambda axis: -abs(axis[0]))
    return "".join(ends[cosine > 0] for cosine, ends in axes if abs(cosine) > 0.25)


def _spacing_mm(dataset: Dataset, kind: str) -> tuple[float, float] | None:
    """At the breast. A Pixel Spacing that only repeats the detector's is not calibrated (PS3.3 10.7.1.1)."""
    given, imager, scanned = (
        _spacing(dataset, keyword) for keyword in ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
    )
    repeated = given and imager and np.allclose(given, imager, rtol=0.005)
    # Converters write 1 when they know no spacing.
    if given and (term(dataset, "PixelSpacingCalibrationType") or not (repeated or given == (1, 1))):
        return given
    if imager is None or (scanned and kind == "film"):
        return scanned
    factor = magnification_of(dataset)
    return imager[0] / factor, imager[1] / factor


def _spacing(dataset: Dataset, keyword: str) -> tuple[float, float] | None:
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
    return Table(_word(descriptor[1], signed_input), tuple((np.array(data[:count]) % 65536).tolist()))


def _padding(dataset: Dataset, signed: bool) -> tuple[int, int] | None:
    if not (value := numbers(dataset, "PixelPaddingValue")):
        return None
    ends = [_word(end, signed) for end in value + numbers(dataset, "PixelPaddingRangeLimit")]
    return min(ends), max(ends)


def _word(value: float, signed: bool) -> int:
    """A 16-bit value whose sign the pixels decide, whichever of US and SS it was written as."""
    return (int(value) + 32768) % 65536 - 32768 if signed else int(value) % 65536
