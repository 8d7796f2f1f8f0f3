import importlib.util
from pathlib import Path

import pytest

from MammoDensityLib.phantom import write_exam
from Testing.conftest import missing

MODULE = Path(__file__).parents[2] / "MammoDensity"


@pytest.fixture(scope="session")
def session_app(tmp_path_factory):
    """Started on first use, so that collecting the tests loads neither VTK nor Qt."""
    if not all(map(importlib.util.find_spec, ("slicer_core", "PySide6"))):
        missing("slicer-core and PySide6 are needed")
    from Testing.slicer.stand_ins import application

    app = application.start(tmp_path_factory.mktemp("slicer"), MODULE)
    app.open_panel()
    yield app
    app.widget.cleanup()


@pytest.fixture
def app(session_app, tmp_path, monkeypatch):
    """Slicer with an empty scene and default settings, but with details and evidence on. The worker stays warm."""
    from MammoDensitySlicer import preferences
    from MammoDensitySlicer.site_labels import SiteLabels

    from MammoDensityLib.worker.protocol import Settings

    app, logic = session_app, session_app.widget.logic
    monkeypatch.setattr(preferences, "site_folder", lambda: tmp_path / "site")
    logic.labels = SiteLabels(tmp_path / "site")
    preferences.remember_settings(Settings())
    app.slicer.dicomDatabase.files.clear()
    app.widget.panel.reading.close()
    app.widget.panel.release()
    app.scene.Clear()
    app.select_module("MammoDensity")
    app.open_tab("Study")
    overlays = app.widget.panel.overlays
    overlays.outlines.checked, overlays.fills.checked, overlays.evidence.checked = True, False, True
    app.widget.panel.details.widget.collapsed = False
    app.widget.panel.refresh()
    yield app
    if logic.worker.job:
        logic.cancel()
    app.processEvents()
    errors = app.qt.callback_errors.copy()
    app.qt.callback_errors.clear()
    assert errors == []


@pytest.fixture
def panel(app):
    return app.widget.panel


@pytest.fixture
def logic(app):
    return app.widget.logic


@pytest.fixture(scope="session")
def phantom(tmp_path_factory):
    """The folder of a small four-view exam."""
    folder = tmp_path_factory.mktemp("phantom")
    write_exam(folder, rows=400)
    return folder


@pytest.fixture(scope="session")
def analysed_scene(tmp_path_factory):
    return tmp_path_factory.mktemp("analysed") / "scene.mrb"


@pytest.fixture
def analysed(app, panel, phantom, analysed_scene):
    """The phantom's study, on screen with its result. Only the first test to ask runs the model."""
    if analysed_scene.exists():
        app.open_scene(analysed_scene)
    else:
        app.load(phantom)
        app.click(panel.analyze_button)
        app.save_scene(analysed_scene)
    assert "BI-RADS" in app.text()
    assert app.views()["R0"].mrmlSliceCompositeNode().GetForegroundVolumeID()
    return panel.study


@pytest.fixture(scope="session")
def other_phantom(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other-phantom")
    write_exam(folder, 5, seed=1, rows=400)
    return folder
