"""Which images count. An image is refused on evidence, never for a missing tag.

Study and series descriptions name the visit, not the image: a whole-breast view taken after a biopsy counts.
"""

import re

from pydicom import Dataset

from .tags import functional_groups, items, number, sop_class, term, text, values
from .views import DISPLACED, SPECIMEN, modifiers_in, view_in

_STORAGE = "1.2.840.10008.5.1.4.1.1."
_MAMMOGRAPHY_CLASSES = {_STORAGE + end for end in ("1.2", "1.2.1", "13.1.3", "13.1.4", "13.1.5")}
_RAW_CLASSES = {_STORAGE + end for end in ("1.1.1", "1.2.1", "13.1.5")}
_OTHER_CLASSES = {
    _STORAGE + end: modality
    for modality, ends in {"CT": "2 2.1", "MR": "4 4.1", "US": "3.1 6.1", "NM": "20", "PT": "128"}.items()
    for end in ends.split()
}
_POSSIBLE_MODALITIES = {"", "MG", "RG", "CR", "DX", "DR", "OT", "SC"}
_BREAST = re.compile(r"BREAST|MAMM|SEIN|BRUST|MAMA")
_BIOPSY = re.compile(r"STEREO|PREFIRE|POSTFIRE|POSTBIOPSY|POSTMARKER|TOMO_SCOUT")
_CONTRAST = {"SUBTRACTION", "RECOMBINED", "ADDITION", "HIGH_ENERGY"}
_TOMOSYNTHESIS = {"TOMO", "TOMO_PROJ", "TOMOSYNTHESIS", "VOLUME"}
_SYNTHETIC_TYPES = {"GENERATED_2D", "INSIGHT_2D"}
_SYNTHETIC_NAMES = re.compile(r"(?<![A-Z])(C[-_ ]?VIEW|S[-_]?VIEW|V[-_ ]?PREVIEW|(INTELLIGENT|INSIGHT)[-_ ]?2D)")
_SMALL_PADDLE = re.compile(r"SPOT|(?<![A-Z])MAG")
_WHOLE_BREAST = "; density needs a view of the whole breast"


def kind_of(dataset: Dataset) -> str:
    """One of raw, synthetic, film, ffdm and unknown."""
    intent = term(dataset, "PresentationIntentType")
    if intent == "FOR PROCESSING" or (not intent and sop_class(dataset) in _RAW_CLASSES):
        return "raw"
    if _is_synthetic(dataset):
        return "synthetic"
    if term(dataset, "ConversionType") == "DF" or term(dataset, "DetectorType") == "FILM":
        return "film"
    if sop_class(dataset) in _MAMMOGRAPHY_CLASSES or intent == "FOR PRESENTATION":
        return "ffdm"
    return "unknown"


def is_mammography(dataset: Dataset) -> bool:
    """Whether the header itself points to a mammogram, for a viewer that must leave other images alone."""
    modality = term(dataset, "Modality")
    if "Rows" not in dataset:
        return False
    if modality == "MG" or sop_class(dataset) in _MAMMOGRAPHY_CLASSES:
        return True
    if _other_anatomy(dataset):
        return False
    return bool(term(dataset, "BodyPartExamined") or (not modality and term(dataset, "ImageLaterality")))


def exclusion_of(dataset: Dataset) -> str | None:
    """Why the image must not count, if so."""
    if reason := _other_anatomy(dataset):
        return reason
    if term(dataset, "QualityControlImage") == "YES" or term(dataset, "QualityControlSubject") == "YES":
        return "is a quality control image"
    if view_in(dataset) == SPECIMEN:
        return "is a specimen radiograph"
    types = _image_types(dataset)
    if biopsy := next(filter(_BIOPSY.match, types), None):
        return f"is a biopsy image ({biopsy}){_WHOLE_BREAST}"
    if contrast := next((value for value in types if value in _CONTRAST), None):
        return f"is a contrast image ({contrast}); the low-energy image of the same view can be analysed"
    if number(dataset, "NumberOfFrames") > 1 or (_TOMOSYNTHESIS.intersection(types) and not _is_synthetic(dataset)):
        return "is tomosynthesis, or has several frames; the synthetic 2D view of the same exam can be analysed"
    if part := _partial_view(dataset):
        return f"is a special view ({part}){_WHOLE_BREAST}"
    return None


def _other_anatomy(dataset: Dataset) -> str | None:
    modality = term(dataset, "Modality") or _OTHER_CLASSES.get(sop_class(dataset), "")
    if modality not in _POSSIBLE_MODALITIES:
        return f"is not a mammogram: its modality is {modality}"
    part = term(dataset, "BodyPartExamined")
    if part and modality != "MG" and sop_class(dataset) not in _MAMMOGRAPHY_CLASSES and not _BREAST.search(part):
        return f"is not a mammogram: its body part is {part}"
    return None


def _image_types(dataset: Dataset) -> list[str]:
    """Every value, because vendors shift their positions."""
    frames = functional_groups(dataset, "XRay3DFrameTypeSequence")
    found = values(dataset, "ImageType") + [value for frame in frames for value in values(frame, "FrameType")]
    return [str(value).strip().upper().replace(" ", "_") for value in found]


def _is_synthetic(dataset: Dataset) -> bool:
    if _SYNTHETIC_TYPES.intersection(_image_types(dataset)):
        return True
    descriptions = ("SeriesDescription", "DerivationDescription", "ImageComments")
    return any(_SYNTHETIC_NAMES.search(term(dataset, keyword)) for keyword in descriptions)


def _partial_view(dataset: Dataset) -> str | None:
    if modifiers := [name for name in modifiers_in(dataset) if name != DISPLACED]:
        return ", ".join(dict.fromkeys(modifiers))
    for holder in (dataset, *items(dataset, "XRay3DAcquisitionSequence")):
        if _SMALL_PADDLE.search(term(holder, "PaddleDescription")):
            return f"paddle {text(holder, 'PaddleDescription')}"
        if (factor := number(holder, "EstimatedRadiographicMagnificationFactor")) >= 1.5:
            return f"magnification {factor:g}"
    return "partial" if term(dataset, "PartialView") == "YES" else None
