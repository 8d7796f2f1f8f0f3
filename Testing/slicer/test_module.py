"""What Slicer's users expect of any module."""

import ast
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from Testing.io.dicom_factory import write_dicom

SOURCES = Path(__file__).parents[2] / "MammoDensity"
ONE_UP_RED, OURS = 6, 6266


def ancestors(app, node):
    tree = app.scene.GetSubjectHierarchyNode()
    study = tree.GetItemParent(tree.GetItemByDataNode(node))
    return [(tree.GetItemLevel(item), tree.GetItemUID(item, "DICOM")) for item in (tree.GetItemParent(study), study)]


def test_a_step_of_start_up_that_fails_stops_no_other(app, monkeypatch, caplog):
    from MammoDensitySlicer.startup import Startup

    observed = []
    monkeypatch.setitem(sys.modules, "SampleData", None)
    monkeypatch.setattr(Startup, "_observe_scene", lambda self: observed.append(self))
    startup = Startup()
    app.processEvents()
    assert observed == [startup]
    assert "goes on without _register_sample" in caplog.text


def test_the_panel_lives_after_reload(app, analysed, other_phantom):
    app.reload()
    assert "BI-RADS" in app.text()
    app.widget.logic.load(other_phantom)
    app.settle()
    assert "SYNTHETIC-1" in app.widget.panel.studies.currentText


def show_a_ct(app):
    app.slicer.util.setSliceViewerLayers(app.slicer.util.addVolumeFromArray(np.zeros((40, 64, 64), np.int16)))


@pytest.mark.parametrize("end", [lambda app: app.select_module("Data"), lambda app: app.scene.Clear(), show_a_ct])
def test_the_users_layout_is_given_back(app, panel, logic, phantom, end):
    app.layoutManager().setLayout(ONE_UP_RED)
    logic.load(phantom)
    app.settle()
    assert app.layoutManager().layout == OURS
    end(app)
    app.settle()
    assert app.layoutManager().layout == ONE_UP_RED


def test_the_views_come_back_with_the_module(app, analysed):
    app.select_module("Data")
    app.select_module("MammoDensity")
    assert app.layoutManager().layout == OURS
    assert "BI-RADS" in app.text()


def test_settings_are_saved_with_the_scene_and_leave_with_it(app, panel, logic, tmp_path):
    script = type(logic)()
    assert isinstance(script, sys.modules["slicer.ScriptedLoadableModule"].ScriptedLoadableModuleLogic)
    script.configure(level=0.8, profile=tmp_path / "theirs.json")
    assert panel.settings.level.value == 80
    app.save_scene(tmp_path / "scene.mrb")
    app.scene.Clear()
    assert (panel.settings.level.value, logic.settings.profile, script.settings.level) == (90, None, 0.8)
    app.open_scene(tmp_path / "scene.mrb")
    assert logic.settings == type(logic)().settings == script.settings
    app.pick(panel.settings.readout, "Gamma")
    app.scene.Clear()
    assert (logic.settings.readout, logic.settings.profile) == ("gamma", None)


@pytest.mark.parametrize("route", ["panel", "script", "browser", "Add Data"])
def test_images_and_results_stand_under_their_patient_and_study(app, panel, logic, tmp_path, route):
    routes = {"panel": lambda file: app.load(file), "script": logic.load, "Add Data": app.add_data}
    for patient, uid in (("A", "1.1"), ("A", "1.2"), ("B", "1.3")):
        file = write_dicom(tmp_path / f"{uid}.dcm", PatientID=patient, StudyInstanceUID=uid)
        routes.get(route, lambda file: app.browse_with_our_plugin([file]))(file)
        assert ancestors(app, logic.studies()[-1].images[0].node) == [("Patient", patient), ("Study", uid)]
    tree = app.scene.GetSubjectHierarchyNode()
    assert tree.GetNumberOfItemChildren(tree.GetItemByUID("DICOM", "A")) == 2


def test_a_reopened_result_stands_with_its_images(app, analysed):
    table = app.scene.GetFirstNodeByClass("vtkMRMLTableNode")
    assert ancestors(app, table) == ancestors(app, analysed.images[0].node)
    assert ancestors(app, table)[0] == ("Patient", "SYNTHETIC-0")


def test_the_help_links_to_the_manual(app):
    [url] = re.findall(r'href="(.*?)"', app.module.parent.helpText)
    assert url == (SOURCES.parent / "docs" / "slicer.md").resolve().as_uri()


def test_the_panel_is_translated(app):
    app.translations["Analyze"] = "Analyser"
    app.reload()
    text = app.widget.panel.analyze_button.text
    app.translations.clear()
    app.reload()
    assert text == "Analyser"


def test_words_for_the_user_are_literals_that_the_translators_tool_finds():
    for path in SOURCES.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and call.args:
                name, text = ast.unparse(call.func), call.args[0]
                if name == "_":
                    assert isinstance(text, ast.Constant), (path.name, call.lineno)
                elif name in ("label", "button", "section", "MammoDensityError", "PathField", "qt.QCheckBox"):
                    assert not (isinstance(text, ast.Constant) and re.search("[a-z]{3}", text.value)), text.value


def test_a_held_study_stays_beside_its_prior_and_can_be_blinded(app, panel, logic, analysed, other_phantom):
    panel.hold(analysed)
    [prior] = logic.start_loading(other_phantom, show=False).wait().studies
    app.settle()
    assert panel.study == analysed
    panel.hold(analysed, prior, blinded=True)
    composite = app.layoutManager().sliceWidget("MammoDensityR0Prior").mrmlSliceCompositeNode()
    assert composite.GetBackgroundVolumeID() in prior.node_ids
    assert "BI-RADS" not in app.text()
    assert not app.views()["R0"].mrmlSliceCompositeNode().GetForegroundVolumeID()
    panel.release()
    app.open_tab("Study")
    assert (app.layoutManager().layout, "BI-RADS" in app.text()) == (OURS, True)
