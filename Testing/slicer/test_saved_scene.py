import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from MammoDensityLib import MammoDensityError
from Testing.io.dicom_factory import write_dicom

VERSION_1 = Path(__file__).with_name("scene-version-1.mrb")


def table_of(app):
    [node] = app.slicer.util.getNodesByClass("vtkMRMLTableNode")
    columns = range(node.GetNumberOfColumns())
    return [
        {node.GetColumnName(column): node.GetCellText(row, column) for column in columns}
        for row in range(node.GetNumberOfRows())
    ]


def test_the_result_is_a_table_and_survives_without_the_source_files(app, panel, logic, phantom, tmp_path):
    folder = shutil.copytree(phantom, tmp_path / "exam")
    app.load(folder)
    for _ in range(2):
        app.click(panel.analyze_button)
    result, table, shown = logic.result(), table_of(app), app.text(panel.result.widget)
    pictures = [view.picture().astype(int) for view in app.views().values()]
    birads = result.exams[0].birads
    assert [row["Part"] for row in table] == ["Exam", "Right breast", "R CC", "R MLO", "Left breast", "L CC", "L MLO"]
    assert (table[0]["BI-RADS"], float(table[0]["P(c)"])) == (birads.category, round(birads.probabilities["c"], 3))
    assert "no VAS reader has validated it" in table[0]["VAS source"]
    assert table[0]["Notice"].startswith("Research use only")

    app.save_scene(tmp_path / "scene.mrb")
    shutil.rmtree(folder)
    app.open_scene(tmp_path / "scene.mrb")
    assert (logic.result(), table_of(app), app.text(panel.result.widget)) == (result, table, shown)
    assert np.abs(np.subtract(pictures, [view.picture() for view in app.views().values()])).mean() < 1.5
    assert logic.analyze().wait() == result


def test_results_stay_with_their_patients_when_scenes_are_merged(app, logic, analysed, analysed_scene, other_phantom):
    app.scene.Clear()
    logic.load(other_phantom)
    app.open_scene(analysed_scene, clear=False)
    results = {study.patient_id: logic.result(study) for study in logic.studies()}
    assert results["SYNTHETIC-1"] is None
    assert results["SYNTHETIC-0"].exams[0].patient_id == "SYNTHETIC-0"


def test_a_scene_reopens_on_the_study_that_was_on_screen(app, panel, logic, phantom, other_phantom, tmp_path):
    [first], _ = logic.load(phantom).studies, logic.load(other_phantom)
    app.settle()
    app.pick(panel.studies, first.title)
    app.save_scene(tmp_path / "scene.mrb")
    app.open_scene(tmp_path / "scene.mrb")
    assert panel.studies.currentText == first.title


def test_the_panel_waits_until_a_scene_has_loaded(app, panel, tmp_path):
    app.scene.StartState(app.scene.ImportState)
    app.add_data(write_dicom(tmp_path / "image.dcm"))
    app.settle()
    during = panel.study
    app.scene.EndState(app.scene.ImportState)
    app.run_until(lambda: panel.study, seconds=10)
    assert during is None


def test_awkward_characters_survive_the_scenes_xml(app, logic, tmp_path):
    patient = "Zoë;a:b%3A<i>&amp;'\"1"
    logic.load(write_dicom(tmp_path / "image.dcm", SpecificCharacterSet="ISO_IR 192", PatientID=patient))
    app.save_scene(tmp_path / "scene.mrb")
    app.open_scene(tmp_path / "scene.mrb")
    assert logic.studies()[0].patient_id == patient


def test_a_scene_of_format_version_1_opens(app, panel, logic, tmp_path):
    app.open_scene(VERSION_1)
    [study] = logic.studies()
    assert [image.volume.display.window.width for image in study.images] == [4096]
    assert f"BI-RADS {logic.result().exams[0].birads.category}:" in app.text()
    assert "SYNTHETIC" in logic.export("html", tmp_path / "report.html").wait().read_text(encoding="utf-8")


def with_version_2(node, attribute):
    node.SetAttribute(attribute, json.dumps({**json.loads(node.GetAttribute(attribute)), "format_version": 2}))


def test_what_a_later_release_stored_is_refused_by_name(app, panel, logic):
    app.open_scene(VERSION_1)
    with_version_2(app.scene.GetFirstNodeByClass("vtkMRMLTableNode"), "MammoDensity.Analysis")
    with pytest.raises(MammoDensityError, match="The result in the scene has format version 2"):
        logic.result()
    panel.refresh()
    assert "Upgrade MammoDensity" in app.text()
    assert "BI-RADS" not in app.text()
    with_version_2(panel.study.images[0].node, "MammoDensity.Image")
    app.settle()
    assert logic.studies() == ()
    assert "has format version 2" in app.text(panel.images.widget)


def pixels_by_patient(logic):
    return {study.patient_id: sorted(image.checksum for image in study.images) for study in logic.studies()}


def test_saved_as_files_each_woman_keeps_her_own_pixels(app, logic, phantom, other_phantom, tmp_path):
    """In one scene, and in two that share a folder."""
    saved = {}
    for name, folders in {"both": [phantom, other_phantom], "first": [phantom], "second": [other_phantom]}.items():
        app.scene.Clear()
        logic.load(folders)
        saved[name] = pixels_by_patient(logic)
        app.save_as_files(tmp_path / f"{name}.mrml")
    for name, pixels in saved.items():
        app.open_scene(tmp_path / f"{name}.mrml")
        assert pixels_by_patient(logic) == pixels


def test_names_that_would_share_a_file_are_made_to_differ(app, logic, phantom, tmp_path):
    [study] = logic.load(phantom).studies
    for image, name in zip(study.images, ("R CC", "R CC", "R CC é", "R CC ü"), strict=True):
        image.node.SetName(name)
    pixels = pixels_by_patient(logic)
    app.settle()
    app.save_as_files(tmp_path / "scene.mrml")
    app.open_scene(tmp_path / "scene.mrml")
    assert pixels_by_patient(logic) == pixels
