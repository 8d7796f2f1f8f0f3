"""Which images count."""

import pytest
from pydicom import uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import snomed_mapping

from MammoDensityLib.exams.scan import scan
from MammoDensityLib.io.dicom.header import info_from
from MammoDensityLib.io.read import is_dicom_mammogram, read_info
from Testing.io.dicom_factory import code, item, mammogram_dataset, write_dicom

STRIPPED = dict.fromkeys(["SOPClassUID", "Modality", "ImageType", "PresentationIntentType", "ViewPosition"])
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
    ({"ViewPosition": "CV"}, "cleavage"),
    ({"ViewModifierCodeSequence": [code("7", "99LOCAL", "Mag")]}, "magnification"),
    ({"ViewCodeSequence": [code("7", "99LOCAL", "tissue specimen from breast")]}, "specimen"),
    ({"PaddleDescription": "7.5CM SPOT"}, "paddle 7.5CM SPOT"),
    ({"PaddleDescription": "10cm Mag"}, "paddle"),
    ({"EstimatedRadiographicMagnificationFactor": 1.5}, "magnification 1.5"),
    ({"DistanceSourceToDetector": 650, "DistanceSourceToPatient": 361}, "magnification 1.8"),
    (
        {"ImagerPixelSpacing": [0.09] * 2, "PixelSpacing": [0.05] * 2, "PixelSpacingCalibrationType": "GEOMETRY"},
        "magnification 1.8",
    ),
    ({"Modality": "CT", "BodyPartExamined": "BREAST", "ViewPosition": None, **typed("AXIAL")}, "modality is CT"),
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


@pytest.mark.parametrize("concept", codes.cid4015.concepts.values(), ids=lambda concept: concept.meaning)
def test_every_modifier_of_the_standard_but_implant_displaced_is_skipped(concept):
    older = snomed_mapping["SCT"][concept.value]
    for modifier in (code(concept.value), code(older, "SRT"), code("1", "99LOCAL", concept.meaning)):
        nested = {"ViewCodeSequence": [code("399162004", ViewModifierCodeSequence=[modifier])]}
        for attributes in (nested, {"ViewModifierCodeSequence": [modifier]}):
            info = info_from(mammogram_dataset(**attributes), "a")
            assert (info.exclusion is None) == info.implant_displaced == (concept.meaning == "Implant Displaced")


@pytest.mark.parametrize("keyword", ["ViewPosition", "SeriesDescription", "ProtocolName"])
def test_a_views_label_tells_its_modifiers(keyword):
    def info(label):
        return info_from(mammogram_dataset(**{keyword: label}), "a")

    special = "LMCC,R MMLO,RSCC,L SMLO,LMML,CCSPOT,MAG CC,RCCRL,L CC RM,MLOTAN,MLO AT,CCNP,MLOAC,MLOIMF,L SCC C VIEW"
    whole = "LMLO,RML,LML,LLM,LM,L LMO,RSIO,ISO,RXCCM,LXCCL,R FB,L CC S VIEW,R MLO TOMO,AP,RL,LL,MAMMO,MLOS"
    assert [label for label in special.split(",") if not info(label).exclusion] == []
    assert [label for label in whole.split(",") if info(label).exclusion] == []
    assert (info("L MLO ID").exclusion, info("L MLO ID").implant_displaced) == (None, True)


def test_paddles():
    small = ["7.5CM SPTMAG", "SPT", "FramelessSpot", "15CMMAG", "MAG_SPOT", "10CM OPEN LOC", "15CM PERF", "Biopsy"]
    whole = ["18X24", "24X29 SMARTCURVE", "SMALL BREAST", "24x30 IMAGING", "FLEX", "NON-MAG", "Standard_Locked", "TOMO"]
    found = [name for name in small + whole if info_from(mammogram_dataset(PaddleDescription=name), "a").exclusion]
    assert found == small


@pytest.mark.parametrize(
    ("attributes", "skipped"),
    [({"SOPClassUID": uid.SecondaryCaptureImageStorage}, True), (STRIPPED, True), ({}, False)],
)
def test_hologics_private_group_marks_a_preview_only_in_a_capture(attributes, skipped):
    dataset = mammogram_dataset(**attributes)
    dataset.private_block(0x7E01, "HOLOGIC, Inc.", create=True).add_new(0x10, "OB", bytes(8))
    assert ("private format" in str(info_from(dataset, "a").exclusion)) is skipped
