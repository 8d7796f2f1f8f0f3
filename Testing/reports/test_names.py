import re

import pytest

from MammoDensityLib.reports.names import evidence_path, report_path
from Testing.reports.examples import UNDECODABLE, exam

AWKWARD = ["../../up", "a/b", "a\\b", "A/B", "CON", "山田", "田中", "x" * 500, "-rf", ".", UNDECODABLE, "", None]


def test_every_patient_gets_a_name_of_her_own_inside_the_folder(tmp_path):
    paths = [report_path(tmp_path, exam(patient_id=patient), "1.2") for patient in AWKWARD]
    assert len({path.name.casefold() for path in paths}) == len(AWKWARD)
    for path in paths:
        assert path.parent == tmp_path
        assert re.fullmatch(r"[A-Za-z0-9][\w-]{15,70}\.density-sr\.dcm", path.name, re.ASCII)


def test_a_released_name_never_changes_because_a_rerun_finds_its_files_by_it():
    assert report_path("sr", exam(), "1.2").name == "P1_2024-02-29_bcfcd250667caca9.density-sr.dcm"


@pytest.mark.parametrize("other", ["b/study/1.dcm", "a/study/1.png"])
def test_images_of_one_name_keep_their_pictures_apart(other):
    assert evidence_path("out", "a/study/1.dcm") != evidence_path("out", other)


def test_a_file_has_one_picture_however_its_path_is_spelt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert evidence_path("out", "a/../b/1.dcm") == evidence_path("out", str(tmp_path / "b" / "1.dcm"))
