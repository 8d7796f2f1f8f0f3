"""Which images count. An image is refused on evidence, never for a missing tag.

Study and series descriptions name the visit, not the image: a whole-breast view taken after a biopsy counts.
"""

import re

from pydicom import Dataset

from ...categories import PRODUCT
from ..terms import is_known_view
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
_PROJECTION_CLASSES = {_STORAGE + end for end in ("13.1.4", "13.1.5")}
_CT_CLASSES = {_STORAGE + end for end in ("2", "2.1", "2.2")}
_TOMOSYNTHESIS_CLASS = _STORAGE + "13.1.3"
_CAPTURE_CLASSES = {_STORAGE + end for end in ("7", "7.1", "7.2", "7.3", "7.4")}
_HOLOGIC_PRIVATE_GROUP = 0x7E01
_LARGEST_CT_SIDE = 1024
_MOST_MAGNIFICATION = 3  # Distances that give more are in different units.
_POSSIBLE_MODALITIES = {"", "MG", "RG", "CR", "DX", "DR", "OT", "SC"}
_BREAST = re.compile(r"BREAST|MAMM|SEIN|BRUST|MAMA")
_BIOPSY = re.compile(r"STEREO|(PRE|POST)_?(FIRE|BIOPSY|MARKER)|TOMO_SCOUT")
_CONTRAST = {"SUBTRACTION", "RECOMBINED", "ADDITION", "HIGH_ENERGY", "DES", "IODINE"}
_SLICE_TYPES = {"TOMO", "TOMOSYNTHESIS", "VOLUME"}
_UNPROJECTABLE_TYPES = {"TOMO_PROJ", "INSIGHT_3D"}
_SYNTHETIC_TYPES = {"GENERATED_2D", "INSIGHT_2D", "TOMO_2D"}
_SYNTHETIC_NAMES = re.compile(
    r"(?<![A-Z])(C[-_ ]?VIEW|S[-_]?VIEW|V[-_ ]?PREVIEW|(INTELLIGENT|INSIGHT|SYNTH[A-Z]*|GENERATED)[-_ ]?2D)"
)
_SMALL_PADDLE = re.compile(
    r"(?<!NO[- ])(?<!NON[- ])(?<!NON)(SPOT|SPT|(?<!I)MAG(?!NET))|BIOPS|STEREO|AXILL|PERFORAT"
    r"|(?<![A-Z])(LOC(ALI[SZ]ATION)?|PERF|BX)(?![A-Z])"
)
_SCREEN_SAVE = re.compile(r"SCREEN[-_ ]?(SAVE|SHOT|CAPTURE)|SNAPSHOT|KEY[-_ ]?IMAGE|ANNOTAT")
_CAD = re.compile(r"(?<![A-Z/])(?<!WITH )(?<!W/ )(?<!W )CAD(?![A-Z])")
_WHOLE_BREAST = "; density needs a view of the whole breast"
_USE_INSTEAD = "; the 2D view or the reconstructed slices of the same exam can be analysed"


def kind_of(dataset: Dataset) -> str:
    """One of raw, projection, synthetic, film, ffdm and unknown."""
    intent = term(dataset, "PresentationIntentType")
    if intent == "FOR PROCESSING" or (not intent and sop_class(dataset) in _RAW_CLASSES):
        return "raw"
    if number(dataset, "NumberOfFrames") > 1:
        return "unknown" if _unprojectable(dataset) else "projection"
    if _is_synthetic(dataset):
        return "synthetic"
    if _is_surely_a_slice(dataset):
        return "projection"
    if term(dataset, "ConversionType") == "DF" or term(dataset, "DetectorType") == "FILM":
        return "film"
    if sop_class(dataset) in _MAMMOGRAPHY_CLASSES or intent == "FOR PRESENTATION":
        return "ffdm"
    return "unknown"


def may_be_a_slice(dataset: Dataset) -> bool:
    """Whether a file has the marks of one slice of tomosynthesis. The rest of its series settles the doubtful ones."""
    if number(dataset, "NumberOfFrames") > 1 or _SYNTHETIC_TYPES.intersection(_image_types(dataset)):
        return False
    frames = functional_groups(dataset, "XRay3DFrameTypeSequence")
    volumetric = any(term(holder, "VolumetricProperties") in ("VOLUME", "SAMPLED", "MIXED") for holder in frames)
    swept = term(dataset, "TomoClass") == "TOMOSYNTHESIS" or sop_class(dataset) == _TOMOSYNTHESIS_CLASS
    return (volumetric or swept or _is_surely_a_slice(dataset)) and kind_of(dataset) != "raw"


def is_capture(dataset: Dataset) -> bool:
    return sop_class(dataset) in _CAPTURE_CLASSES and kind_of(dataset) not in ("film", "projection")


def is_screen_save(dataset: Dataset) -> bool:
    """A secondary capture alone is no evidence, since scanned film and converted archives come as those."""
    description = f"{term(dataset, 'SeriesDescription')} {term(dataset, 'DerivationDescription')}"
    if _SCREEN_SAVE.search(term(dataset, "ImageType")):
        return True
    if not is_capture(dataset):
        return False
    sides = {term(dataset, "ImageLaterality"), term(dataset, "Laterality")} - {""}
    wide = not sides and number(dataset, "Columns") > number(dataset, "Rows")
    annotated = term(dataset, "BurnedInAnnotation") == "YES" or _SCREEN_SAVE.search(description)
    return bool(annotated or _CAD.search(description) or wide or sides & {"B", "BILATERAL"})


def is_mammography(dataset: Dataset) -> bool:
    """Whether the header itself points to a mammogram, for a viewer that must leave other images alone."""
    modality = term(dataset, "Modality")
    if "Rows" not in dataset:
        return False
    if modality == "MG" or sop_class(dataset) in _MAMMOGRAPHY_CLASSES:
        return True
    if why_no_mammogram(dataset):
        return False
    return bool(term(dataset, "BodyPartExamined") or (not modality and term(dataset, "ImageLaterality")))


def exclusion_of(dataset: Dataset) -> str | None:
    """Why the image must not count, if so."""
    if reason := why_no_mammogram(dataset):
        return reason
    if "YES" in (term(dataset, "QualityControlImage"), term(dataset, "QualityControlSubject")):
        return "is a quality control image"
    if view_in(dataset) == SPECIMEN:
        return "is a specimen radiograph"
    types = _image_types(dataset)
    if biopsy := next(filter(_BIOPSY.match, types), None):
        return f"is a biopsy image ({biopsy}){_WHOLE_BREAST}"
    if contrast := next((value for value in types if value in _CONTRAST), None):
        return f"is a contrast image ({contrast}); the low-energy image of the same view can be analysed"
    if _is_private_volume(dataset):
        return f"is tomosynthesis in Hologic's private format, of which only a preview can be read{_USE_INSTEAD}"
    if _unprojectable(dataset):
        return f"holds the exposures of a tomosynthesis sweep, or views from several angles{_USE_INSTEAD}"
    if part := _partial_view(dataset):
        return f"is a special view ({part}){_WHOLE_BREAST}"
    return None


def magnification_of(dataset: Dataset) -> float:
    """The stated factor. Without one, what the two distances give, or else the calibrated size of a pixel."""
    if (factor := number(dataset, "EstimatedRadiographicMagnificationFactor")) >= 1:
        return factor
    pairs = [("DistanceSourceToDetector", "DistanceSourceToPatient")]
    if term(dataset, "PixelSpacingCalibrationType"):
        pairs.append(("ImagerPixelSpacing", "PixelSpacing"))
    lengths = ((number(dataset, at_detector), number(dataset, at_breast)) for at_detector, at_breast in pairs)
    return next((far / near for far, near in lengths if 0 < near < far <= _MOST_MAGNIFICATION * near), 1.0)


def why_no_mammogram(dataset: Dataset) -> str | None:
    if text(dataset, "Manufacturer") == PRODUCT and sop_class(dataset) in _CAPTURE_CLASSES:
        return f"is a page of results that {PRODUCT} wrote"
    modality = term(dataset, "Modality") or _OTHER_CLASSES.get(sop_class(dataset), "")
    if modality not in _POSSIBLE_MODALITIES and not (modality == "CT" and _is_tomosynthesis_as_ct(dataset)):
        return f"is not a mammogram: its modality is {modality}"
    part = term(dataset, "BodyPartExamined")
    if part and modality != "MG" and sop_class(dataset) not in _MAMMOGRAPHY_CLASSES and not _BREAST.search(part):
        return f"is not a mammogram: its body part is {part}"
    return None


def _is_tomosynthesis_as_ct(dataset: Dataset) -> bool:
    """A CT scan that plans radiotherapy names the breast too, so it takes one more mark of mammography."""
    swept = term(dataset, "TomoClass") == "TOMOSYNTHESIS" or {"TOMO", "TOMOSYNTHESIS"} & {*_image_types(dataset)}
    large = min(number(dataset, "Rows"), number(dataset, "Columns")) > _LARGEST_CT_SIDE
    return bool(
        _BREAST.search(term(dataset, "BodyPartExamined")) and (swept or large or is_known_view(view_in(dataset)))
    )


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


def _is_surely_a_slice(dataset: Dataset) -> bool:
    return bool(_SLICE_TYPES.intersection(_image_types(dataset))) or sop_class(dataset) in _CT_CLASSES


def _unprojectable(dataset: Dataset) -> bool:
    if number(dataset, "NumberOfFrames") > 1:
        if term(dataset, "PresentationIntentType") == "FOR PROCESSING" or sop_class(dataset) in _RAW_CLASSES:
            return True
    elif _is_synthetic(dataset):
        return False
    return bool(_UNPROJECTABLE_TYPES.intersection(_image_types(dataset))) or sop_class(dataset) in _PROJECTION_CLASSES


def _is_private_volume(dataset: Dataset) -> bool:
    """Hologic's ordinary images have the private group too, so without a class it takes a preview's size as well."""
    capture = sop_class(dataset) in _CAPTURE_CLASSES or (not sop_class(dataset) and number(dataset, "Rows") < 1000)
    return capture and any(tag.group == _HOLOGIC_PRIVATE_GROUP for tag in dataset.keys())  # noqa: SIM118


def _partial_view(dataset: Dataset) -> str | None:
    if modifiers := [name for name in modifiers_in(dataset) if name != DISPLACED]:
        return ", ".join(modifiers)
    for holder in (dataset, *items(dataset, "XRay3DAcquisitionSequence")):
        if _SMALL_PADDLE.search(term(holder, "PaddleDescription")):
            return f"paddle {text(holder, 'PaddleDescription')}"
        if (factor := magnification_of(holder)) >= 1.5:
            return f"magnification {factor:.3g}"
    return None
