"""Which images count."""

import pytest
from pydicom import uid

from MammoDensityLib.io.exams import scan
from MammoDensityLib.io.read import is_dicom_mammogram, read_info
from Testing.io.dicom_factory import code, item, write_dicom

STRIPPED = dict.fromkeys(["SOPClassUID", "Modality", "ImageType", "PresentationIntentType", "ViewPosition"])
MODIFIERS = {
    "spot compression": ("399055006", "R-102D7"),
    "magnification": ("399163009", "R-102D6"),
    "cleavage": ("399161006", "R-102D2"),
    "tangential": ("399110001", "R-102C2"),
    "rolled": ("399197002", "R-102D4"),
}
BIOPSY = ["STEREO_SCOUT", "STEREO_MINUS", "PREFIRE_PLUS", "POSTFIRE", "POSTBIOPSY_MINUS", "POSTMARKER", "TOMO_SCOUT"]


def typed(*values):
    return {"ImageType": ["DERIVED", "PRIMARY", *values]}


SKIPPED = [
    ({"ViewCodeSequence": [code("127457009")]}, "specimen"),
    ({"ViewCodeSequence": [code("G-8310", "SRT")]}, "specimen"),
    ({"ViewPosition": "SPECIMEN"}, "specimen"),
    *[(typed(value), f"biopsy image ({value})") for value in BIOPSY],
    *[(typed("", "", value), "contrast") for value in ("SUBTRACTION", "RECOMBINED", "ADDITION", "HIGH_ENERGY")],
    *[(typed(value), "one slice of tomosynthesis") for value in ("TOMO", "TOMOSYNTHESIS", "VOLUME")],
    ({"SOPClassUID": uid.CTImageStorage}, "one slice of tomosynthesis"),
    (typed("TOMO_PROJ"), "exposures of a tomosynthesis sweep"),
    ({"NumberOfFrames": 15, **typed("TOMO_PROJ")}, "exposures"),
    ({"NumberOfFrames": 15, "PresentationIntentType": "FOR PROCESSING"}, "exposures"),
    ({"NumberOfFrames": 15, "SOPClassUID": uid.BreastProjectionXRayImageStorageForPresentation}, "exposures"),
    ({"NumberOfFrames": 25, **typed("TOMO", "INSIGHT_3D")}, "several angles"),
    *[({"ViewModifierCodeSequence": [code(old, "SNM3")]}, name) for name, (_, old) in MODIFIERS.items()],
    *[
        ({"ViewCodeSequence": [code("399162004", ViewModifierCodeSequence=[code(new)])]}, name)
        for name, (new, _) in MODIFIERS.items()
    ],
    ({"ViewModifierCodeSequence": [code("7", "99LOCAL", "Spot Compression")]}, "spot compression"),
    ({"PaddleDescription": "7.5CM SPOT"}, "paddle 7.5CM SPOT"),
    ({"PaddleDescription": "10cm Mag"}, "paddle"),
    ({"EstimatedRadiographicMagnificationFactor": 1.5}, "magnification 1.5"),
    ({"QualityControlImage": "YES"}, "quality control"),
    ({"Modality": "CT"}, "modality is CT"),
    ({"Modality": None, "SOPClassUID": uid.MRImageStorage}, "modality is MR"),
    ({"Modality": "CR", "SOPClassUID": None, "BodyPartExamined": "CHEST"}, "body part is CHEST"),
]
COUNTED = [
    ({}, "ffdm"),
    (typed(), "ffdm"),
    (typed("POST_CONTRAST", "NONE", "LOW_ENERGY"), "ffdm"),
    (typed("TOMO_2D"), "synthetic"),
    ({"NumberOfFrames": 50}, "projection"),
    ({"NumberOfFrames": 50, "SeriesDescription": "Tomo with C-View"}, "projection"),
    ({"PresentationIntentType": "FOR PROCESSING"}, "raw"),
    ({**STRIPPED, "SOPClassUID": uid.DigitalMammographyXRayImageStorageForProcessing}, "raw"),
    (typed("TOMOSYNTHESIS", "GENERATED_2D"), "synthetic"),
    (typed("TOMO", "", "INSIGHT_2D"), "synthetic"),
    *[({"SeriesDescription": f"L CC {name}"}, "synthetic") for name in ("C-View", "Intelligent 2D", "S-View")],
    ({"SeriesDescription": "ROUTINE3D_V-Preview"}, "synthetic"),
    ({"SeriesDescription": "L CC VIEW", "StudyDescription": "Screening with C-View"}, "ffdm"),
    ({"SeriesDescription": "DIAGNOSTIC VIEWS"}, "ffdm"),
    ({"SeriesDescription": "STEREOTACTIC BIOPSY W SPECIMEN"}, "ffdm"),
    ({"PaddleDescription": "24x29 FAST", "EstimatedRadiographicMagnificationFactor": 1.07}, "ffdm"),
    ({"PartialView": "NO", "QualityControlImage": "NO", "NumberOfFrames": 1}, "ffdm"),
    ({"BodyPartExamined": "CHEST"}, "ffdm"),
    (STRIPPED, "unknown"),
    ({**STRIPPED, "Modality": "RG", "SOPClassUID": uid.SecondaryCaptureImageStorage, "ConversionType": "DF"}, "film"),
]


@pytest.mark.parametrize(("attributes", "reason"), SKIPPED)
def test_an_image_is_skipped_with_its_reason_unless_forced(tmp_path, attributes, reason):
    path = write_dicom(tmp_path / "a.dcm", **attributes)
    inventory = scan([path])
    assert not inventory.exams
    assert reason in inventory.skipped[0].reason
    assert len(scan([path], force=True).exams) == 1


@pytest.mark.parametrize(("attributes", "kind"), COUNTED)
def test_an_image_counts_as_its_kind(tmp_path, attributes, kind):
    (exam,) = scan([write_dicom(tmp_path / "a.dcm", **attributes)]).exams
    assert exam.images[0].kind == kind


def test_a_synthetic_view_may_be_a_one_frame_tomosynthesis_object(tmp_path):
    shared = item(
        FrameAnatomySequence=[item(FrameLaterality="R")], PixelMeasuresSequence=[item(PixelSpacing=[0.1, 0.2])]
    )
    path = write_dicom(
        tmp_path / "a.dcm",
        SOPClassUID=uid.BreastTomosynthesisImageStorage,
        NumberOfFrames=1,
        ImageLaterality=None,
        SharedFunctionalGroupsSequence=[shared],
        **typed("TOMOSYNTHESIS", "GENERATED_2D"),
    )
    info = read_info(path)
    assert (info.kind, info.laterality, info.spacing_mm, info.exclusion) == ("synthetic", "R", (0.1, 0.2), None)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, True),
        (STRIPPED, True),
        ({**STRIPPED, "Modality": "RG", "BodyPartExamined": "BREAST"}, True),
        ({**STRIPPED, "Modality": "CR"}, False),
        ({**STRIPPED, "Modality": "MR", "BodyPartExamined": "BREAST"}, False),
    ],
)
def test_a_viewer_claims_only_mammograms(tmp_path, attributes, expected):
    assert is_dicom_mammogram(write_dicom(tmp_path / "a.dcm", **attributes)) is expected
