from dataclasses import replace
from pathlib import Path

import highdicom
import pytest
from pydicom import dcmread

from MammoDensityLib import MammoDensityError
from MammoDensityLib.io.read import read_info
from MammoDensityLib.reports.sr_predecessors import referenced_uids
from MammoDensityLib.reports.structured_report import write_structured_reports
from MammoDensityLib.results import Area, Skipped
from Testing.reports.dicom_tools import assert_valid, filed_by_orthanc
from Testing.reports.examples import UNDECODABLE, birads, exam, image, result, stored_image, vas, without

STUDY = {"PatientName": "Doe^Jane", "StudyDate": "20240229", "StudyTime": "0930", "AccessionNumber": "A7"}
NOT_ASCII = [
    {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Müller^Zoë", "PatientID": "Ö1"},
    {"SpecificCharacterSet": ["", "ISO 2022 IR 87"], "PatientName": "Yamada^Hanako=山田^花\u3000子", "PatientID": "J1"},
]

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR", "ignore:The value length")


def report_of(one, folder):
    assert write_structured_reports(result(one), folder / "sr") == []
    (path,) = (folder / "sr").iterdir()
    return path


def both_breasts(folder, **attributes):
    return exam(*(stored_image(folder, side, **attributes) for side in "RL"))


def real_exam(folder):
    infos = map(read_info, sorted(folder.glob("*.dcm")))
    return exam(*(image(i.laterality, i.view, path=i.path, sop_instance_uid=i.sop_instance_uid) for i in infos))


def items_of(container):
    """Each item as its concept's code and its value."""
    for item in container.ContentSequence:
        if item.ValueType == "CODE":
            value = item.ConceptCodeSequence[0].CodeValue
        elif item.ValueType == "NUM":
            value = float(item.MeasuredValueSequence[0].NumericValue)
        elif item.ValueType == "IMAGE":
            value = item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID
        else:
            value = item.get("TextValue")
        yield item.ConceptNameCodeSequence[0].CodeValue, value


def groups_in(path):
    return [list(items_of(group)) for group in dcmread(path).ContentSequence[-1].ContentSequence]


def test_the_report_is_a_new_unverified_series_in_the_source_study(tmp_path):
    one = both_breasts(tmp_path, IssuerOfPatientID="North", **STUDY)
    path = report_of(replace(one, patient_id="a manifest's pseudonym"), tmp_path)
    assert_valid(path)
    report = highdicom.sr.srread(path)
    assert (report.PatientID, report.IssuerOfPatientID, report.StudyInstanceUID) == ("P1", "North", "1.2.3")
    assert {keyword: str(report.get(keyword)) for keyword in STUDY} == STUDY
    assert (report.VerificationFlag, report.ContentTemplateSequence[0].TemplateIdentifier) == ("UNVERIFIED", "1500")
    assert report.SeriesInstanceUID != "1.2.3.4"
    assert [entry[:3] for entry in report.get_evidence()] == [
        ("1.2.3", "1.2.3.4", i.sop_instance_uid) for i in one.images
    ]
    assert len(report.content.get_observer_contexts(highdicom.sr.CodedConcept("121007", "DCM", "Device"))) == 1
    assert len(report.content.get_image_measurement_groups()) == 3
    assert ("121058", "363679005") in items_of(report)


def test_it_holds_the_exam_and_each_breast_with_their_uncertainty(tmp_path):
    one = both_breasts(tmp_path)
    whole, right, left = groups_in(report_of(one, tmp_path))
    assert dict(whole).items() >= {"363698007": "63762007", "111001": "MammoDensity"}.items()
    assert whole[-16:] == [
        ("129715009", "129717001"),
        *[("P_A", 5), ("P_B", 60), ("P_C", 33), ("P_D", 2)],
        *[("SET", "b, c"), ("BORDERLINE", "The set has both dense and non-dense categories")],
        *[("SET_LEVEL", 90), ("SET_BASIS", "calibrated on 200 women")],
        ("VAS_DERIVED", 31),
        ("VAS_SOURCE", "derived from BI-RADS categories; no VAS reader has validated it"),
        *[("VAS_SD", 9.5), ("VAS_LOW", 17), ("VAS_HIGH", 48), ("VAS_LEVEL", 90)],
        ("VAS_BASIS", "not calibrated: the level is only nominal"),
    ]
    assert {("111002", "model: toy 7"), ("111002", "site profile: Site A")} <= set(whole)
    assert [
        [value for code, value in side if code in ("363698007", "121112", "129715009")] for side in (right, left)
    ] == [
        ["73056007", one.images[0].sop_instance_uid, "129718006"],
        ["80248007", one.images[1].sop_instance_uid, "129717001"],
    ]


@pytest.mark.parametrize(("index", "code"), [(0, "129716005"), (3, "129719003")])
def test_the_rare_categories_have_their_codes(tmp_path, index, code):
    one = exam(stored_image(tmp_path), birads=birads([float(each == index) for each in range(4)]))
    (group,) = groups_in(report_of(one, tmp_path))
    assert {("363698007", "80248007"), ("129715009", code)} <= set(group)


def test_only_a_vas_fitted_to_readers_is_percent_fibroglandular_tissue(tmp_path):
    path = report_of(exam(stored_image(tmp_path), vas=vas(source="readers")), tmp_path)
    assert_valid(path)
    assert ("111046", 31) in groups_in(path)[0]
    assert "VAS_DERIVED" not in dict(groups_in(path)[0])


def test_cautions_come_ahead_of_the_numbers(tmp_path):
    odd = replace(stored_image(tmp_path, "R"), unfamiliar=True, weight=0)
    path = report_of(exam(odd, stored_image(tmp_path), review=(f"Look at\0{UNDECODABLE}",)), tmp_path)
    assert_valid(path)
    report = dcmread(path)
    assert report.SeriesDescription.startswith("UNFAMILIAR")
    assert list(items_of(report))[-5:-1] == [
        ("121106", "Research use only. Not a medical device."),
        ("UNFAMILIAR", "UNFAMILIAR: 1 of 2 images unlike the training data, and left out of these numbers"),
        ("REVIEW", r"Look at\x00caf\udce9.dcm"),
        ("121106", "For tests only."),
    ]
    assert ("121112", odd.sop_instance_uid) not in groups_in(path)[0]


@pytest.mark.parametrize(("head", "gone", "kept"), [("vas", "VAS_LOW", "SET"), ("birads", "129715009", "VAS_LOW")])
def test_a_model_with_one_head(tmp_path, head, gone, kept):
    path = report_of(without(head, exam(stored_image(tmp_path, None))), tmp_path)
    assert_valid(path)
    assert dict(groups_in(path)[0]).keys() & {gone, kept} == {kept}
    assert ("363698007", "76752008") in groups_in(path)[0]  # A breast, of unknown side


@pytest.mark.parametrize(("patient", "reason"), [*zip(NOT_ASCII, ["Größe"] * 2, strict=True), (NOT_ASCII[0], "乳房")])
def test_names_in_any_character_set_survive(tmp_path, patient, reason):
    path = report_of(exam(stored_image(tmp_path, **patient), review=(reason,)), tmp_path)
    assert_valid(path)
    report = dcmread(path)
    assert (report.PatientName, report.PatientID) == (patient["PatientName"], patient["PatientID"])
    assert ("REVIEW", reason) in items_of(report)


@pytest.mark.parametrize(
    "attributes",
    [
        {"PatientID": None, "SOPClassUID": None, "Modality": None},
        {"SeriesInstanceUID": None},
        {"SeriesInstanceUID": "removed"},
        {"SOPClassUID": "1.2.3.999"},
        {"SOPClassUID": "1.2.840.10008.5.1.4.1.1.13.1.3"},  # A synthetic view as one frame of tomosynthesis
        {"SpecificCharacterSet": "ISO_IR 144", "StudyDescription": "Маммография " * 5, "AccessionNumber": "Ж" * 16},
        {"PatientSex": "U", "PatientBirthDate": "00000000", "StudyDate": "2024-02-29", "StudyTime": "99"},
        {"PatientAge": "57", "AccessionNumber": "7" * 40, "PatientName": "a^b^c^d^e^f", "StudyID": ["1", "2"]},
    ],
    ids=lambda attributes: " ".join(attributes),
)
def test_an_anonymisers_leavings_give_a_valid_report(tmp_path, attributes):
    path = report_of(exam(stored_image(tmp_path, **attributes)), tmp_path)
    assert_valid(path)
    assert dcmread(path).StudyInstanceUID == "1.2.3"


def test_an_identity_that_breaks_the_standard_is_repeated_as_it_is(tmp_path):
    identity = {"PatientID": "p" * 70, "StudyInstanceUID": "1.02.abc"}
    report = dcmread(report_of(exam(stored_image(tmp_path, **identity)), tmp_path))
    assert {keyword: report.get(keyword) for keyword in identity} == identity


def test_real_headers_give_valid_reports(data, tmp_path):
    files = real_exam(data / "dicom").images
    exams = [real_exam(data / "dicom" / "rsna-10008"), *(exam(each) for each in files)]
    assert write_structured_reports(result(*exams), tmp_path) == []
    assert len(list(tmp_path.iterdir())) == len(exams) == 5
    for path in tmp_path.iterdir():
        assert_valid(path)


def test_a_rerun_keeps_its_file_and_a_new_result_replaces_it_under_new_uids(tmp_path):
    one = exam(stored_image(tmp_path))
    path = report_of(one, tmp_path)
    first, uid = path.read_bytes(), dcmread(path).SOPInstanceUID
    assert report_of(one, tmp_path).read_bytes() == first
    path.write_bytes(first[:-200])
    assert dcmread(report_of(one, tmp_path)).SOPInstanceUID == uid
    assert_valid(path)
    assert dcmread(report_of(replace(one, vas=vas(32.0)), tmp_path)).SOPInstanceUID != uid


def replaced_by(path):
    return referenced_uids(dcmread(path), "PredecessorDocumentsSequence")


def test_each_new_report_names_the_last_one_also_when_it_returns_to_the_first_result(tmp_path):
    one, uids = exam(stored_image(tmp_path)), []
    for mean in (31.0, 40.0, 31.0):
        path = report_of(replace(one, vas=vas(mean)), tmp_path)
        assert_valid(path)
        assert replaced_by(path) == uids[-1:]
        uids.append(dcmread(path).SOPInstanceUID)
    assert len(set(uids)) == 3
    last = path.read_bytes()
    assert report_of(one, tmp_path).read_bytes() == last


def test_a_report_among_the_inputs_is_a_predecessor_and_another_exam_of_the_study_is_not(tmp_path):
    right, left = (exam(each, id=each.laterality) for each in both_breasts(tmp_path).images)
    first = report_of(right, tmp_path).rename(tmp_path / "from-the-pacs")
    again = replace(result(replace(right, id="renamed", vas=vas(50.0)), left), skipped=(Skipped(str(first), "an SR"),))
    write_structured_reports(again, tmp_path / "new")
    assert sorted(map(replaced_by, (tmp_path / "new").iterdir())) == [[], [dcmread(first).SOPInstanceUID]]


def test_areas_are_given_for_the_exam_each_breast_and_each_image_with_their_source(tmp_path):
    one, edited, sizeless = (
        both_breasts(tmp_path),
        Area(140.0, 35.0, 105.0, 25.0, "edited"),
        Area(None, None, None, 9.0),
    )

    def measured(parts):
        return tuple(replace(part, area=area) for part, area in zip(parts, (edited, sizeless), strict=True))

    path = report_of(replace(one, area=edited, images=measured(one.images), breasts=measured(one.breasts)), tmp_path)
    assert_valid(path)
    found = [
        [
            (item.name.value, item.value, item.unit.value, item.method.value)
            for item in group.get_measurements()
            if item.method
        ]
        for group in highdicom.sr.srread(path).content.get_image_measurement_groups()
    ]
    whole = [("111046", 25, "%", "MASK_EDITED"), *(("42798000", cm2, "cm2", "MASK_EDITED") for cm2 in (140, 35, 105))]
    assert found == [whole, *[whole, [("111046", 9, "%", "MASK_MODEL")]] * 2]


def test_an_exam_that_can_have_no_report_says_why_and_spoils_no_other(tmp_path):
    def stored(name, **attributes):
        return stored_image(tmp_path / name, **attributes)

    gone, swapped, good = stored("gone"), stored("swapped"), stored("good")
    Path(gone.path).unlink()
    stored("swapped", PatientID="P2")
    cases = {
        "is not a DICOM image": [good, image(path="a.png")],
        "can no longer be read (No such file": [gone],
        "no longer the image that was analysed": [swapped],
        "differ in PatientID": [good, stored("patient", PatientID="P2")],
        "differ in StudyInstanceUID": [good, stored("study", StudyInstanceUID="1.2.4")],
        "have no StudyInstanceUID": [stored("none", StudyInstanceUID=None)],
    }
    exams, calls = [*(exam(*images, id="bad") for images in cases.values()), exam(good)], []
    refused = write_structured_reports(result(*exams), tmp_path / "sr", lambda *call: calls.append(call))
    for item, (reason, images) in zip(refused, cases.items(), strict=True):
        assert item.path == images[0].path
        assert reason in item.reason
    assert len(list((tmp_path / "sr").iterdir())) == 1
    assert calls == [(done, 7) for done in range(1, 8)]


def test_a_folder_that_cannot_be_written_is_an_error(tmp_path):
    (tmp_path / "sr").touch()
    with pytest.raises(MammoDensityError, match="Cannot write"):
        report_of(exam(stored_image(tmp_path)), tmp_path)


def test_orthanc_files_each_report_once_in_its_source_study(data, tmp_path):
    exams = [real_exam(data / "dicom" / "rsna-10008")]
    for number, patient in enumerate(NOT_ASCII):
        exams.append(both_breasts(tmp_path / str(number), StudyInstanceUID=f"1.2.{number}", **patient))
    for run in "first", "second":
        assert write_structured_reports(result(*exams), tmp_path / run) == []
    files = [*(each.path for one in exams for each in one.images), *tmp_path.glob("*/*.density-sr.dcm")]
    patients, studies, series = filed_by_orthanc(files, tmp_path / "orthanc")
    assert sorted(patient["MainDicomTags"]["PatientID"] for patient in patients) == ["10008", "J1", "Ö1"]
    assert [len(study["Series"]) for study in studies] == [2, 2, 2]
    reports = [each for each in series if each["MainDicomTags"].get("Modality") == "SR"]
    assert sorted(each["ParentStudy"] for each in reports) == sorted(study["ID"] for study in studies)
    assert [len(each["Instances"]) for each in reports] == [1, 1, 1]
