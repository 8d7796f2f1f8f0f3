import csv
import json
import shutil

import pydicom
import pytest

from MammoDensityLib import MammoDensityError, Result


def export(app, kind, path):
    app.qt.QFileDialog.answers.append(path)
    app.export("structured" if kind == "sr" else kind.upper())
    return app.text(app.widget.panel.export.activity.widget)


def test_each_export_holds_the_result_on_screen(app, logic, analysed, tmp_path):
    result = logic.result()
    logic.configure(level=0.5)
    for kind in ("json", "csv", "html"):
        assert f"Exported to {tmp_path / 'out'}.{kind}" in export(app, kind, tmp_path / "out")
    export(app, "sr", tmp_path / "reports")

    assert Result.from_dict(json.loads((tmp_path / "out.json").read_bytes())) == result
    [row] = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["category"], row["set_level"]) == (result.exams[0].birads.category, "0.9")
    assert (tmp_path / "out.html").read_text(encoding="utf-8").count("data:image/") >= 4
    [report] = map(pydicom.dcmread, (tmp_path / "reports").iterdir())
    assert (report.Modality, report.StudyInstanceUID) == ("SR", result.exams[0].id)


def test_the_report_goes_into_the_database_once_and_a_new_one_names_it(app, panel, logic, analysed):
    for expected in ("is in the DICOM database", "already has this report"):
        app.click(panel.export.database_button)
        assert expected in app.text(panel.export.activity.widget)
    logic.configure(level=0.8)
    logic.analyze().wait()
    assert logic.add_to_database().wait()
    first, second = map(pydicom.dcmread, app.slicer.dicomDatabase.files.values())
    assert first.StudyInstanceUID == second.StudyInstanceUID == logic.result().exams[0].id
    [replaced] = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert first.SOPInstanceUID == replaced.ReferencedSOPSequence[0].ReferencedSOPInstanceUID


def test_a_report_from_the_database_opens_with_each_number_under_its_name(app, logic, analysed):
    logic.add_to_database().wait()
    [table] = app.browse_with_our_plugin([*app.slicer.dicomDatabase.files.values()])
    rows = [[table.GetCellText(row, column) for column in range(3)] for row in range(table.GetNumberOfRows())]
    values = {(part, item): value for part, item, value in rows}
    birads = logic.result().exams[0].birads
    found = float(values["Exam", "Probability of category c"].removesuffix(" %"))
    assert found == pytest.approx(100 * birads.probabilities["c"], abs=0.01)
    assert values["Exam", "Prediction set"] == ", ".join(birads.prediction_set)


def test_an_export_that_cannot_be_made_says_why(app, panel, logic, phantom, tmp_path):
    folder = shutil.copytree(phantom, tmp_path / "exam")
    app.load(folder)
    with pytest.raises(MammoDensityError, match="no result to export"):
        logic.export("json", tmp_path / "out.json")
    app.click(panel.analyze_button)
    image = next(folder.iterdir())
    assert "must end in .csv" in export(app, "csv", image)
    assert "Cannot write" in export(app, "csv", image / "out.csv")
    shutil.rmtree(folder)
    assert "No structured report" in export(app, "sr", tmp_path)


def test_a_folder_is_run_without_touching_the_scene(app, panel, logic, phantom, other_phantom, tmp_path):
    archive = tmp_path / "archive"
    for name, source in enumerate((phantom, other_phantom)):
        shutil.copytree(source, archive / str(name))
    section = panel.folder
    app.open_tab("Folder")
    app.click(section.run_button)
    assert "Choose a folder of images" in app.text()

    app.qt.QFileDialog.answers.append(archive)
    app.click(section.images.browse_button)
    app.type(section.out, archive / "results")
    section.reports.checked = True
    tables = []
    for _ in range(2):
        app.click(section.run_button)
        assert "Finished" in section.activity.status.text, section.activity.error.text
        tables.append((archive / "results" / "density.csv").read_text(encoding="utf-8-sig"))
    assert [row["patient_id"] for row in csv.DictReader(tables[0].splitlines())] == ["SYNTHETIC-0", "SYNTHETIC-1"]
    assert tables[0] == tables[1]
    assert json.loads((archive / "results" / "density.json").read_bytes())["skipped"] == []
    assert len(list((archive / "results" / "structured-reports").glob("*.dcm"))) == 2
    assert logic.studies() == ()
