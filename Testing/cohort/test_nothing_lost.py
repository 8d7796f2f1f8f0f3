"""Outputs replace only their own kind, and leave nothing behind that misleads."""

from pathlib import Path

import openpyxl
import pytest

from MammoDensityLib import Analyzer, MammoDensityError
from MammoDensityLib.io.tables.women_sheet import read_women
from Testing.io.dicom_factory import stored, write_dicom
from Testing.release.runs import FIXTURES

TABLES = ("csv", "csv_images", "csv_patients")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_dicom(Path("exam/1.dcm"), PatientID="007", StudyDate="20200101")
    analyzer = Analyzer(workers=0)
    return lambda **options: analyzer.analyze(None if "manifest" in options else "exam", **options)


@pytest.mark.parametrize("suffix", [".out", ".xlsx"])
def test_each_output_replaces_its_own_kind_and_no_other(run, suffix):
    kinds = (*TABLES, "json", "html") if suffix == ".out" else TABLES
    files = {kind: Path(kind + suffix) for kind in kinds}
    run(**files)
    run(**files)
    Path("profile").write_bytes((FIXTURES / "profiles" / "default.json").read_bytes())
    Path("notes").write_text("My own notes")
    for kind in kinds:
        for other in {*files.values(), Path("profile"), Path("notes")} - {files[kind]}:
            with pytest.raises(MammoDensityError, match="not an earlier output of that kind"):
                run(**{kind: other})


def test_a_table_of_ours_into_which_labels_were_typed_is_not_replaced(run):
    run(csv="exams.csv")
    Path("exams.csv").write_bytes(Path("exams.csv").read_bytes().replace(b"\r", b",Density\r", 1))
    with pytest.raises(MammoDensityError, match="would overwrite"):
        run(csv="exams.csv")


@pytest.mark.parametrize("name", ["cohort.decisions.jsonl", "cohort.readings.csv"])
def test_no_output_takes_the_place_of_the_readers_files(run, name):
    with pytest.raises(MammoDensityError, match="would overwrite the readers' decisions"):
        run(json="cohort.json", csv=name)


def test_a_workbook_is_a_workbook_whose_text_stays_text(run):
    Path("women.csv").write_text("patient_id,Age,Note\n007,54,=1+1\n")
    result = run(join="women.csv", csv_patients="table.xlsx")
    header, row = openpyxl.load_workbook("table.xlsx").active.iter_rows()
    cells = {title.value: cell for title, cell in zip(header, row, strict=True)}
    assert [cells[name].value for name in ("patient_id", "Age", "Note")] == ["007", 54, "=1+1"]
    assert (cells["Note"].data_type, cells["vas_mean"].value) == ("s", result.exams[0].vas.mean)
    book = openpyxl.load_workbook("table.xlsx")
    book.active["A5"] = "my own work"
    book.save("table.xlsx")
    with pytest.raises(MammoDensityError, match="would overwrite"):
        run(csv_patients="table.xlsx")


def test_the_folder_of_reports_never_holds_a_partial_file(run, monkeypatch):
    Path("reports").mkdir()
    Path(f"reports/.{'0' * 32}.partial.dcm").write_text("left by a run that was killed")
    moved, replace = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda self, target: moved.append(self) or replace(self, target))
    run(sr="reports")
    assert [path.parent.name == "reports" for path in moved] == [False]
    assert [path.name.endswith(".density-sr.dcm") for path in Path("reports").iterdir()] == [True]


def test_a_corrected_id_takes_the_old_report_and_picture_away(run):
    write_dicom(Path("other.dcm"), stored() // 2 * 2, PatientID="008", StudyInstanceUID="1.9")
    for rows in ("exam/1.dcm,wrong\nother.dcm,008", "exam/1.dcm,right"):
        Path("table.csv").write_text(f"path,patient_id\n{rows}")
        run(manifest="table.csv", sr="reports", evidence="pictures")
    for folder in "reports", "pictures":
        assert sorted(path.name.partition("_")[0] for path in Path(folder).glob("*_*")) == ["008", "right"]


def test_a_stray_cell_far_to_the_right_costs_no_memory(tmp_path):
    book = openpyxl.Workbook()
    for row in (["patient_id", "Age"], *([f"P{number}", 50] for number in range(1000))):
        book.active.append(row)
    book.active["XFD1"] = "x"
    book.save(tmp_path / "women.xlsx")
    assert {len(woman.cells) for woman in read_women(tmp_path / "women.xlsx", None).women} == {3}
