import re

from MammoDensityLib.reports.names import image_words, report_path
from Testing.reports.examples import UNDECODABLE, exam, image

AWKWARD = ["../../up", "a/b", "a\\b", "A/B", "CON", "山田", "田中", "x" * 500, "-rf", ".", UNDECODABLE, "", None]


def test_every_patient_gets_a_name_of_her_own_inside_the_folder(tmp_path):
    paths = [report_path(tmp_path, exam(patient_id=patient), "1.2") for patient in AWKWARD]
    assert len({path.name.casefold() for path in paths}) == len(AWKWARD)
    for path in paths:
        assert path.parent == tmp_path
        assert re.fullmatch(r"[A-Za-z0-9][\w-]{15,70}\.density-sr\.dcm", path.name, re.ASCII)


def test_a_released_name_never_changes_because_a_rerun_finds_its_files_by_it():
    assert report_path("sr", exam(), "1.2").name == "P1_2024-02-29_bcfcd250667caca9.density-sr.dcm"


def test_an_images_file_names_its_patient_date_side_and_view_and_never_its_folder():
    source = image(path="Ann Ames/scan 1.dcm", laterality="L", view="CC")
    assert image_words("007", "2020-01-31", source) == "007_2020-01-31_L-CC"
    assert image_words(None, None, source) == "scan-1_L-CC"
    assert all(re.fullmatch(r"\w[\w-]{,40}", image_words(patient, None, source), re.ASCII) for patient in AWKWARD)
