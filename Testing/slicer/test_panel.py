"""What the result looks like."""

from dataclasses import astuple, replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from MammoDensityLib import analyze
from MammoDensityLib.io.read import read_mammogram
from Testing.io.dicom_factory import write_dicom


@pytest.fixture
def result(logic, analysed):
    return logic.result()


def pixels_of(widget):
    from PIL import ImageQt

    return np.asarray(ImageQt.fromqpixmap(widget._native.grab()).convert("L")).astype(int)


def test_the_result_reads_at_a_glance(app, result):
    from MammoDensityLib.categories import WORDING

    [exam], text = result.exams, app.text()
    birads, (low, high) = exam.birads, exam.vas.interval
    for expected in (
        "Research use only",
        f"BI-RADS {birads.category}: {WORDING[birads.category]}",
        "\nDense (" if birads.dense else "\nNot dense (",
        f"90% prediction set: {', '.join(birads.prediction_set)}",
        f"VAS {exam.vas.mean:.0f}%",
        f"90% interval {low:.0f} to {high:.0f}%",
        "no VAS reader has validated it",
        "BI-RADS set: ",
        "VAS interval: not calibrated",
        *("Right breast", "R CC", "R MLO", "Left breast", "L CC", "L MLO"),
        *exam.review,
        *result.model.notes,
    ):
        assert expected in text
    assert [window for window in app.qt.application.topLevelWidgets() if window.isVisible()] == [
        app.widget.parent._native
    ]


def test_areas_and_an_inferred_view_are_in_the_panel_the_table_and_the_exports(app, panel, logic, phantom, tmp_path):
    path = next(path for path in phantom.iterdir() if pydicom.dcmread(path).ViewPosition == "MLO")
    picture = sitk.GetImageFromArray(read_mammogram(path).pixels)
    picture.SetSpacing((0.6, 0.7))
    sitk.WriteImage(picture, tmp_path / "image.nrrd")
    node = app.add_data(tmp_path / "image.nrrd")
    app.click(panel.analyze_button)
    [exam], [expected] = logic.result().exams, analyze(tmp_path / "image.nrrd", workers=0).exams
    assert astuple(exam.area)[:4] == pytest.approx(astuple(expected.area)[:4], rel=0.01)
    assert f"{exam.area.dense_cm2:.1f} of {exam.area.breast_cm2:.1f} cm²" in app.text()
    assert f"Percent dense {exam.area.percent_dense:.1f}%" in app.text()
    assert "image MLO (inferred)" in app.text()
    table = app.scene.GetFirstNodeByClass("vtkMRMLTableNode")
    assert table.GetCellText(1, table.GetColumnIndex("Non-dense cm2")) == f"{exam.area.non_dense_cm2:.1f}"
    assert "dense_cm2" in logic.export("csv", tmp_path / "out.csv").wait().read_text(encoding="utf-8")
    node.SetSpacing(0.1, 0.1, 1)
    assert logic.result() is None, "the areas were of another pixel size"


def test_a_breast_of_another_category_gets_a_line(app, panel, result):
    [exam] = result.exams
    for category, expected in (exam.birads.category, []), ("a", ["Left breast alone: a. The exam averages all views."]):
        breasts = [replace(each, birads=exam.birads) for each in exam.breasts]
        breasts = [
            replace(b, birads=replace(b.birads, category=category)) if b.laterality == "L" else b for b in breasts
        ]
        panel.result.show(replace(result, exams=[replace(exam, breasts=breasts)]))
        assert [line for line in app.text().splitlines() if "alone" in line] == expected


def test_unfamiliar_stands_ahead_of_the_number(app, panel):
    noise = np.random.default_rng(0).integers(0, 256, (1, 300, 240), np.uint8)
    app.slicer.util.addVolumeFromArray(noise, name="noise")
    app.click(panel.analyze_button)
    assert app.text(panel.result.widget).startswith("UNFAMILIAR\nUnlike the training data")
    assert "noise (UNFAMILIAR)" in app.text()


@pytest.mark.parametrize("absent", ["birads", "vas"])
def test_a_model_with_one_head_shows_that_one(app, panel, result, absent):
    def without(parts):
        return tuple(replace(part, **{absent: None}) for part in parts)

    [exam] = without(result.exams)
    for part in panel.result, panel.details:
        part.show(replace(result, exams=[replace(exam, images=without(exam.images), breasts=without(exam.breasts))]))
    text = app.text(panel.result.widget)
    assert ("prediction set:" in text, panel.details.bars.visible) == (absent == "vas",) * 2
    assert ("% interval" in text, panel.details.curve.visible) == (absent == "birads",) * 2


@pytest.mark.parametrize("window", ["#ffffff", "#323232"])
def test_the_set_is_marked_in_both_themes_without_colour(app, panel, result, window):
    from PySide6 import QtGui

    app.qt.application.setPalette(QtGui.QPalette(QtGui.QColor(window)))
    app.processEvents()
    bars, even = panel.details.bars, dict.fromkeys("abcd", 0.25)
    bars.set_result(replace(result.exams[0].birads, probabilities=even, prediction_set=("b", "c")))
    grey = pixels_of(bars)
    background = np.median(grey)
    inside_bars = [grey[round((row + 0.5) * bars.pitch), round(bars.bar_start() + bars.line)] for row in range(4)]
    assert [abs(value - background) > 100 for value in inside_bars] == [False, True, True, False]
    assert np.abs(grey[:, : 8 * bars.line] - background).max() > 180, "the words contrast with the theme"


def test_text_from_a_header_is_never_markup(app, panel, tmp_path):
    markup = "<b>P</b><img src=x>"
    app.load(write_dicom(tmp_path / "<i>image.dcm", PatientID=markup, PaddleDescription=f"SPOT {markup}"))
    assert markup in panel.studies.currentText
    assert any("<B>P</B>" in label.text().upper() for label in app.labels())
    assert {label.textFormat().name for label in app.labels() if "<" in label.text()} == {"PlainText"}
    [row] = panel.images.rows.values()
    assert "&lt;i&gt;image.dcm" in row[1].toolTip


def test_the_evidence_covers_the_image_and_follows_its_slider(app, panel, result):
    def colourful(view):
        return np.ptp(view.picture(), axis=-1) > 20

    panel.overlays.evidence.checked = False
    plain = {place: view.picture() for place, view in app.views().items()}
    assert not any(colourful(view).any() for view in app.views().values())
    assert len(app.slicer.util.getNodesByClass("vtkMRMLVolumeNode")) == 4
    panel.overlays.evidence.checked = True
    for place, view in app.views().items():
        panel.overlays.slider.value = 0
        assert (view.picture() == plain[place]).all()
        panel.overlays.slider.value = 30
        evidence = colourful(view)
        assert evidence.sum() > 300
        assert np.mean(plain[place][evidence] > 20) > 0.98, "it lies on the breast"


def test_settings_reach_the_result_and_are_remembered(app, panel, logic, result):
    from MammoDensitySlicer.logic import MammoDensityLogic

    panel.settings.level.value = 80
    app.pick(panel.settings.readout, "Gamma")
    app.settle()
    assert "The settings have changed" in app.text()
    assert "90% prediction set" in app.text()
    app.click(panel.analyze_button)
    assert "The settings have changed" not in app.text()
    assert (logic.result().exams[0].birads.level, logic.result().exams[0].vas.readout) == (0.8, "gamma")
    assert MammoDensityLogic().settings == logic.settings


@pytest.mark.parametrize(("field", "message"), [("model", "is not a model folder"), ("profile", "Cannot read")])
def test_a_wrong_path_in_the_settings_is_explained(app, panel, phantom, tmp_path, field, message):
    app.load(phantom)
    app.type(getattr(panel.settings, field), f'"{tmp_path}"')
    app.click(panel.analyze_button)
    assert message in panel.activity.error.text
    assert f" {tmp_path}" in f" {panel.activity.error.text}"
