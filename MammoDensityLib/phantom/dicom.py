"""The phantom exam as four Digital Mammography X-Ray images, marked as synthetic in the header and the pixels."""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import DigitalMammographyXRayImageStorageForPresentation, ExplicitVRLittleEndian, generate_uid

from ..errors import MammoDensityError
from ..storage.atomic import atomic_path
from ..version import __version__
from .anatomy import FIELD_MM, Build
from .render import VIEWS, render

PERCENT_DENSE = 40.0
_BITS = 12
_EDITION = "0.1.0"  # Identifiers derive from it, so it changes only when the pixels do.
_VIEW_CODES = {"CC": ("399162004", "cranio-caudal"), "MLO": ("399368009", "medio-lateral oblique")}
_ORIENTATIONS = {("R", "CC"): ("P", "L"), ("L", "CC"): ("A", "R"), ("R", "MLO"): ("P", "FL"), ("L", "MLO"): ("A", "FR")}

# Descriptions say "phantom": there, "synthetic" would mean a 2D view computed from tomosynthesis.
_SHARED = {
    "SOPClassUID": DigitalMammographyXRayImageStorageForPresentation,
    "Modality": "MG",
    "PresentationIntentType": "FOR PRESENTATION",
    "ImageType": ["DERIVED", "PRIMARY", ""],
    "PatientName": "Phantom^Synthetic",
    "PatientBirthDate": "",
    "PatientSex": "F",
    "StudyDate": "20000101",
    "StudyTime": "000000",
    "StudyID": "1",
    "AccessionNumber": "",
    "ReferringPhysicianName": "",
    "StudyDescription": "Generated phantom, not a patient",
    "Manufacturer": "MammoDensity",
    "SoftwareVersions": __version__,
    "InstanceNumber": 1,
    "BodyPartExamined": "BREAST",
    "OrganExposed": "BREAST",
    "BreastImplantPresent": "NO",
    "PositionerType": "MAMMOGRAPHIC",
    "DetectorType": "",
    "AcquisitionContextSequence": [],
    "BurnedInAnnotation": "NO",  # This asks about text that identifies a patient.
    "LossyImageCompression": "00",
    "PixelIntensityRelationship": "LOG",
    "PixelIntensityRelationshipSign": -1,
    "RescaleIntercept": 0,
    "RescaleSlope": 1,
    "RescaleType": "US",
    "PresentationLUTShape": "IDENTITY",
    "WindowCenter": 2 ** (_BITS - 1),
    "WindowWidth": 2**_BITS,
}


def write_exam(
    folder: str | os.PathLike[str], percent_dense: float = PERCENT_DENSE, *, seed: int = 0, rows: int = 1000
) -> list[Path]:
    """Write R CC, L CC, R MLO and L MLO. The same arguments give the same files, identifiers included."""
    if not 0 <= percent_dense <= 100:
        raise MammoDensityError(f"The phantom's density must lie between 0 and 100%; found {percent_dense}.")
    random = np.random.default_rng(seed)
    identity = f"MammoDensity phantom {_EDITION} {percent_dense:g} {seed} {rows}"
    paths = []
    for number, (laterality, view) in enumerate(VIEWS, start=1):
        pixels = render(Build(), laterality, view, percent_dense, rows, random).pixels
        dataset = _header(identity, number, laterality, view)
        dataset.PatientID = f"SYNTHETIC-{seed}"
        dataset.ImageComments = f"Generated phantom with {percent_dense:g}% dense area. No person was imaged."
        dataset.ImagerPixelSpacing = dataset.PixelSpacing = [f"{FIELD_MM[0] / rows:.6g}"] * 2
        stored = np.rint(_labelled(pixels, laterality, view) * (2**_BITS - 1)).astype(np.uint16)
        dataset.set_pixel_data(stored, "MONOCHROME2", _BITS, generate_instance_uid=False)
        paths.append(Path(folder) / f"phantom-{laterality}-{view}.dcm")
        with atomic_path(paths[-1]) as scratch:
            dataset.save_as(scratch, enforce_file_format=True)
    return paths


def _header(identity: str, number: int, laterality: str, view: str) -> Dataset:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    for keyword, value in _SHARED.items():
        setattr(dataset, keyword, value)
    dataset.StudyInstanceUID = generate_uid(entropy_srcs=[identity])
    dataset.SeriesInstanceUID = generate_uid(entropy_srcs=[identity, "series", str(number)])
    dataset.SOPInstanceUID = generate_uid(entropy_srcs=[identity, "image", str(number)])
    dataset.SeriesNumber = number
    dataset.SeriesDescription = f"{laterality} {view} phantom"
    dataset.ImageLaterality = laterality
    dataset.ViewPosition = view
    dataset.PatientOrientation = list(_ORIENTATIONS[laterality, view])
    dataset.AnatomicRegionSequence = [_code("76752008", "Breast")]
    dataset.ViewCodeSequence = [_code(*_VIEW_CODES[view])]
    dataset.ViewCodeSequence[0].ViewModifierCodeSequence = []
    return dataset


def _code(value: str, meaning: str) -> Dataset:
    code = Dataset()
    code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = value, "SCT", meaning
    return code


def _labelled(pixels: np.ndarray, laterality: str, view: str) -> np.ndarray:
    """The label goes in the upper corner away from the chest wall, where a radiographer's marker would."""
    rows, columns = pixels.shape
    label = Image.new("L", (columns, rows))
    ImageDraw.Draw(label).multiline_text(
        (columns * (0.18 if laterality == "R" else 0.82), rows * 0.07),
        f"{laterality} {view}\nSYNTHETIC",
        fill=200,
        font=ImageFont.load_default(max(rows / 36, 1)),
        anchor="mm",
        align="center",
    )
    return np.maximum(pixels, np.asarray(label) / 255)
