import pytest
from pydicom.sr.codedict import codes

from MammoDensityLib.io.read import read_info
from Testing.io.dicom_factory import code, item, write_dicom


@pytest.fixture
def info(tmp_path):
    return lambda **attributes: read_info(write_dicom(tmp_path / "a.dcm", **attributes))


@pytest.mark.parametrize(
    ("concept", "view"),
    [
        ("CranioCaudal", "CC"),
        ("MedioLateralObliqueProjection", "MLO"),
        ("MedioLateralProjection", "ML"),
        ("LateroMedial", "LM"),
        ("CranioCaudalExaggeratedLaterally", "XCCL"),
        ("CranioCaudalExaggeratedMedially", "XCCM"),
    ],
)
def test_view_codes_are_those_of_the_standard(info, concept, view):
    assert info(ViewCodeSequence=[code(getattr(codes.cid4014, concept).value)], ViewPosition="AP").view == view


@pytest.mark.parametrize(
    ("coded", "position", "view"),
    [
        (code("R-10226", "SRT"), None, "MLO"),
        (code("R-10224", "SNM3"), None, "ML"),
        (code("Y-X1770", "99SDM"), None, "XCCL"),
        (code("1", "99LOCAL", "medio-lateral oblique"), None, "MLO"),
        (code("1", "99LOCAL", "anything"), "CC", "CC"),
        (None, "LMLO", "MLO"),
        (None, "LMO", "LMO"),
        (None, "", None),
    ],
)
def test_the_view(info, coded, position, view):
    assert info(ViewCodeSequence=coded and [coded], ViewPosition=position).view == view


@pytest.mark.parametrize(("image", "series", "side"), [("R", "L", "R"), ("", "R", "R"), ("B", None, None)])
def test_the_side(info, image, series, side):
    assert info(ImageLaterality=image, Laterality=series).laterality == side


@pytest.mark.parametrize(
    ("age", "birth", "years"),
    [("061Y", None, 61), ("555M", None, 46), ("", "19600302", 59), ("000Y", None, None), (None, "19000101", None)],
)
def test_the_age(info, age, birth, years):
    found = info(PatientAge=age, PatientBirthDate=birth, StudyDate="20200301")
    assert (found.age_years, found.study_date) == (years, "2020-03-01")


def test_malformed_values_are_unknown(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", StudyDate="20200301", ImagerPixelSpacing=["0.07", "0.07"])
    assert read_info(path).spacing_mm == (0.07, 0.07)
    path.write_bytes(path.read_bytes().replace(b"20200301", b"XXXXXXXX").replace(b"0.07", b"0,07"))
    found = read_info(path)
    assert (found.study_date, found.spacing_mm, found.patient_id) == (None, None, "P1")


DETECTOR = {"ImagerPixelSpacing": [0.07, 0.14], "EstimatedRadiographicMagnificationFactor": 1.4}


@pytest.mark.parametrize(
    ("attributes", "spacing_mm"),
    [
        (DETECTOR, (0.05, 0.1)),
        ({**DETECTOR, "PixelSpacing": [0.07, 0.14]}, (0.05, 0.1)),
        ({**DETECTOR, "PixelSpacing": [0.07, 0.14], "PixelSpacingCalibrationType": "GEOMETRY"}, (0.07, 0.14)),
        ({**DETECTOR, "PixelSpacing": [0.06, 0.12]}, (0.06, 0.12)),
        ({**DETECTOR, "PixelSpacing": [1, 1]}, (0.05, 0.1)),
        ({**DETECTOR, "EstimatedRadiographicMagnificationFactor": 0}, (0.07, 0.14)),
        ({"PixelSpacing": [0.1, 0.2]}, (0.1, 0.2)),
        ({"NominalScannedPixelSpacing": [0.05, 0.05]}, (0.05, 0.05)),
        ({"PixelSpacing": [1, 1]}, None),
        ({"PixelSpacing": [0, 0]}, None),
    ],
)
def test_the_spacing_is_at_the_breast(info, attributes, spacing_mm):
    assert info(**attributes).spacing_mm == pytest.approx(spacing_mm)


def test_what_studies_adjust_for(info):
    exposure = {"BodyPartThickness": 52, "CompressionForce": 110, "KVP": 29}
    for found in (info(**exposure), info(XRay3DAcquisitionSequence=[item(**exposure)])):
        assert (found.thickness_mm, found.force_n, found.kvp) == (52, 110, 29)
    found = info(CompressionForce=0, ManufacturerModelName="Selenia")
    assert (found.force_n, found.scanner_model) == (None, "Selenia")


def test_names_are_told_apart_and_not_kept(info):
    found = [info(PatientName=name) for name in ("Doe^Jane", "DOE^JANE^M^^", "Jane Doe", "Roe^Jane", "^^")]
    first, *same, other, nobody = (each.patient_name_hash for each in found)
    assert same == [first, first]
    assert (other != first, nobody) == (True, None)
    assert "JANE" not in repr(found).upper()
