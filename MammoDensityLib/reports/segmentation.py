"""An image's tissue mask as a DICOM Segmentation, in a series of its own in the source study."""

import hashlib

import numpy as np
from highdicom import AlgorithmIdentificationSequence, seg
from highdicom.color import CIELabColor
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from ..categories import PRODUCT, RESEARCH_ONLY
from ..errors import MammoDensityError
from ..results import ImageResult, ModelSummary
from ..tissue.label_image import DENSE, MUSCLE, NON_DENSE, SEGMENTS, on_grid
from ..version import __version__
from .dicom_objects import set_character_set, stand_in
from .sr_content import SCHEME, derived_uid
from .sr_sources import Sources

_SERIES_NUMBER = 9003
_TYPES = {
    NON_DENSE: Code("NON_DENSE", SCHEME, "Non-dense tissue"),
    DENSE: Code("DENSE", SCHEME, "Dense tissue"),
    MUSCLE: Code("60005003", "SCT", "Pectoralis major muscle"),
}


def segmentation(image: ImageResult, model: ModelSummary, sources: Sources) -> Dataset:
    """``sources`` are of this image alone. Each segment has a frame of the source's size, even if it is empty."""
    if image.kind == "projection":
        raise MammoDensityError("A segmentation lies on a stored image, and this mask is of a volume's projection")
    if not (sources.references and image.shape and image.preview and image.preview.tissue is not None):
        raise MammoDensityError("A segmentation needs a mask, and an image with valid class, series and instance UIDs")
    [reference], labels = sources.references, image.preview.tissue
    edited = bool(image.area and image.area.source == "edited")
    view = " ".join(filter(None, (image.laterality, image.view)))[:16]
    said = (sources.study, reference, image.spacing_mm, view, edited, model.tissue_hash, __version__)
    said_of_pixels = hashlib.sha256(labels.tobytes()).hexdigest()

    # highdicom takes seconds over a mammogram's full size. So it describes one pixel, and we pack the real frames.
    source = stand_in(sources, reference)
    source.Rows = source.Columns = 1
    source.LossyImageCompression = "01" if reference.lossy else "00"
    document = seg.Segmentation(
        [source],
        np.zeros((1, 1, 1), np.uint8),
        seg.SegmentationTypeValues.BINARY,
        [_description(label, edited, model) for label in SEGMENTS],
        series_instance_uid=derived_uid("segmentation series", said, said_of_pixels),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=derived_uid("segmentation", said, said_of_pixels),
        instance_number=1,
        manufacturer=PRODUCT,
        manufacturer_model_name=PRODUCT,
        software_versions=__version__,
        device_serial_number="0",
        content_label="BREAST_TISSUE",
        content_description=RESEARCH_ONLY,
        series_description=" ".join(filter(None, ["Breast tissue", view, "(research use only)"])),
        omit_empty_frames=False,
    )
    full = on_grid(labels, image.shape)
    packed = np.packbits([full == label for label in SEGMENTS], axis=None, bitorder="little").tobytes()
    document.Rows, document.Columns = image.shape
    document.PixelData = packed + bytes(len(packed) % 2)
    document.PatientOrientation = reference.orientation
    if image.spacing_mm:
        measures = Dataset()
        measures.PixelSpacing = [f"{side:.8g}" for side in image.spacing_mm]
        measures.SliceThickness = 1  # Readers require one, though a projection has none.
        document.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence = [measures]
    set_character_set(document, "".join([*sources.study.values(), view]), sources)
    return document


def _description(label: int, edited: bool, model: ModelSummary) -> seg.SegmentDescription:
    return seg.SegmentDescription(
        label,
        SEGMENTS[label].name,
        codes.SCT.Tissue,
        _TYPES[label],
        "SEMIAUTOMATIC" if edited else "AUTOMATIC",
        AlgorithmIdentificationSequence(
            PRODUCT, codes.DCM.ArtificialIntelligence, __version__, parameters={"model": str(model.tissue_hash)[:16]}
        ),
        anatomic_regions=[codes.SCT.Breast],
        display_color=CIELabColor.from_rgb(*SEGMENTS[label].colour),
    )
