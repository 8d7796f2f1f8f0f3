"""The manual's steps, and what must be true of the screen after them."""

import json
import os
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pydicom
import qt
import slicer
from MammoDensitySlicer.scene import layouts
from MammoDensitySlicer.scene.views import views

from MammoDensityLib.phantom import write_exam

DATA = Path(os.environ["MAMMODENSITY_DATA"])


def phantom(user, name="exam", percent_dense=40, seed=0, **headers):
    folder = user.home / name
    for file in write_exam(folder, percent_dense, seed=seed, rows=600):
        dataset = pydicom.dcmread(file)
        dataset.update(headers)
        dataset.save_as(file)
    return folder


def command_line(user, *arguments):
    """The result of ``mammodensity analyze``, from the Python that runs pytest."""
    start = slicer.app.startupEnvironment()
    environment = {name: start.value(name) for name in start.keys()}  # noqa: SIM118
    command = [os.environ["DESKTOP_TEST_PYTHON"], "-c", "from MammoDensityLib.cli import main; main()", "analyze"]
    out = user.home / "cohort.json"
    subprocess.run([*command, *arguments, "--json", out], env=environment, cwd=Path(__file__).parents[2], check=True)
    return json.loads(out.read_text(encoding="utf-8"))


async def load(user, folder):
    await user.open_module()
    await user.click(user.panel.load_button)
    await user.choose_path(folder)
    await user.finish()


async def analyze(user):
    await user.click(user.panel.analyze_button)
    await user.finish()
    assert user.panel.activity.error.text == ""
    return user.logic.result(user.panel.study).exams[0]


async def open_dicom_module(user):
    await user.open_module("DICOM")
    if not slicer.dicomDatabase.isOpen:
        await user.click(user.button("Create new database"))
        await user.rest()
        user.check_log("SQL|Error: |Driver not loaded|[Dd]atabase")  # The module complains until it has one.


async def load_through_dicom_module(user, folder):
    await open_dicom_module(user)
    module = slicer.util.getModuleWidget("DICOM")
    await user.click(module.ui.importButton, qt.QPoint(20, 10))
    await user.choose_path(folder)
    patients = module.browserWidget.dicomBrowser.dicomTableManager().patientsTable().tableView()
    count = len([*folder.iterdir()])
    await user.until(lambda: slicer.dicomDatabase.imagesCount() >= count and patients.model().rowCount())
    await user.rest(1)
    await user.click(patients.viewport(), qt.QPoint(30, 8))
    await user.click(module.browserWidget.loadButton)
    await user.finish()


async def add_data(user, *files, description=None):
    """Returns the description that the dialog proposed."""
    action = slicer.util.findChild(user.main, "FileLoadDataAction")
    await user.click(slicer.util.findChild(user.main, "MainToolBar").widgetForAction(action))
    dialog = await user.dialog("qSlicerDataDialogPrivate")
    await user.click(slicer.util.findChild(dialog, "AddFilesButton"))
    await user.choose_path(*files)
    choices = [slicer.util.findChild(dialog, "FileWidget").cellWidget(row, 1) for row in range(len(files))]
    proposed = choices[0].currentText
    for choice in choices if description else ():
        choice.currentText = description
    await user.click(user.button("OK", dialog))
    await user.finish()
    return proposed


async def paint(user, place):
    """One stroke of dense tissue in the Segment Editor, down the chest wall, where there is only fat."""
    await user.click(user.panel.masks.edit_button)
    await user.until(lambda: slicer.util.selectedModule() == "SegmentEditor")
    await user.rest()
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    await user.click(editor.findChild(qt.QToolButton, "Paint"))
    view = slice_widget(place).sliceView()
    across = view.width - 8 if place[0] == "R" else 8
    await user.drag(view, [qt.QPoint(across, view.height // 2 + down) for down in range(-30, 31, 10)])
    await user.rest(1)


async def go_back(user):
    await user.click(user.button("Back to MammoDensity"))
    await user.rest()


async def save_and_reopen(user):
    path = str(user.home / "scene.mrb")
    assert slicer.util.saveScene(path)
    slicer.mrmlScene.Clear()
    await user.rest()
    slicer.util.loadScene(path)
    await user.finish()


async def open_reading_list(user, results):
    await user.open_module()
    await user.pick_tab("Reading list")
    await user.fill(user.panel.reading.results.edit, results)
    await user.fill(user.panel.reading.reader, "AB")
    await user.click(user.panel.reading.open_button)
    await user.finish()


def slice_widget(place, names=layouts.CURRENT):
    return slicer.app.layoutManager().sliceWidget(names[place])


def captions(names=layouts.CURRENT):
    return [view.caption.text for view in views(names).values() if view.caption.visible]


def is_whole(widget):
    """By Slicer's own matrices: every corner of the volume is inside the view."""
    to_screen = np.linalg.inv(slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS()))
    bounds = np.zeros(6)
    widget.sliceLogic().GetBackgroundLayer().GetVolumeNode().GetRASBounds(bounds)
    corners = np.array([[*corner, 1] for corner in product(*bounds.reshape(3, 2))])
    points, view = (corners @ to_screen.T)[:, :2] / widget.devicePixelRatioF(), widget.sliceView()
    return bool((points >= -3).all() and (points <= [view.width + 3, view.height + 3]).all())


def assert_breasts_are_whole(user, names=layouts.CURRENT):
    for place in names:
        widget = slice_widget(place, names)
        assert user.sees(widget.sliceView()), place
        assert is_whole(widget), place


def assert_essentials_show(user, *more):
    wanted = ["BI-RADS ", "prediction set", "VAS ", "interval", "Percent dense", *more]
    seen = "\n".join(label.text for label in user.labels(user.panel.result.widget) if user.sees(label))
    assert [words for words in wanted if words not in seen] == []
    assert user.sees(user.panel.export.button)
    assert slicer.app.layoutManager().viewport().width >= 0.65 * user.main.width
