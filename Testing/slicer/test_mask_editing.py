"""Correcting a tissue mask in the Segment Editor, and with the panel's slider."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from MammoDensityLib import MammoDensityError
from Testing.release.runs import FIXTURES
from Testing.slicer.mask_fixtures import counted, editor, mask, named, patch_of

__all__ = ["editor", "mask"]

FAT, DENSE, MUSCLE = "Non-dense breast", "Dense tissue", "Pectoral muscle"


def banner(app):
    from PySide6.QtWidgets import QLabel

    labels = app.module_widgets["SegmentEditor"].parent._native.findChildren(QLabel)
    return "\n".join(label.text() for label in labels if label.isVisible())


def seen_in(app, node):
    display = node.GetDisplayNode()
    shown = display.GetVisibility() and display.GetVisibility2D()
    return [
        at for at, view in app.views().items() if shown and display.IsDisplayableInView(view.mrmlSliceNode().GetID())
    ]


def names(node):
    segmentation = node.GetSegmentation()
    return sorted(segmentation.GetSegment(each).GetName() for each in segmentation.GetSegmentIDs())


def test_each_view_has_its_own_segmentation(app, panel, logic, analysed, other_phantom):
    masks = logic.masks.of()
    assert {mask.name: seen_in(app, mask.node) for mask in masks} == {name: [at] for at, name in app.hung().items()}
    for each, image in zip(masks, logic.result().exams[0].images, strict=True):
        assert names(each.node) == [DENSE, FAT, MUSCLE]
        assert astuple(replace(image.area, source="edited")) == counted(each.labels(), image.spacing_mm)
        assert (each.edited, each.area) == (False, image.area)
    assert "does not change BI-RADS, the VAS" in app.text()

    panel.hold(analysed, blinded=True)
    assert not any(seen_in(app, mask.node) for mask in masks)
    assert "dense" not in app.text(panel.masks.widget)
    panel.release()
    assert all(seen_in(app, mask.node) for mask in masks)
    logic.load(other_phantom)
    assert not any(seen_in(app, mask.node) for mask in masks)


def test_one_click_opens_the_editor_and_the_areas_follow_a_stroke(app, panel, logic, analysed, editor):
    hung, [before], mask = app.hung(), logic.result().exams, named(logic, "L MLO")
    table, heard = panel.shown.stored.table, []
    stop = logic.masks.watch(heard.append)
    app.pick(panel.masks.images, "L MLO")
    app.click(panel.masks.edit_button)
    assert (app.selected, app.hung(), app.layoutManager().layout) == ("SegmentEditor", hung, 6266)
    assert (editor.logic.GetSegmentationNode(), editor.logic.GetSourceVolumeNode()) == (mask.node, mask.image.node)
    assert editor.logic.GetSelectedSegment().GetName() == DENSE

    labels = mask.labels()
    editor.paint(DENSE, patch := patch_of(labels, 1, 5000))
    labels[patch] = 2
    app.settle()
    stop()
    [edit] = heard
    assert astuple(edit.area) == counted(labels, mask.image.spacing_mm)
    assert f"L MLO: {edit.area.percent_dense:.1f}% dense" in banner(app)
    sources = table.GetTable().GetColumnByName("Area source")
    marked = [table.GetCellText(row, 0) for row in range(7) if sources.GetValue(row) == "edited"]
    assert marked == ["Exam", "Left breast", "L MLO"]

    [exam], gain = logic.result().exams, edit.area.dense_cm2 - mask.area.dense_cm2
    breasts = {
        now.laterality: now.area.dense_cm2 - then.area.dense_cm2
        for now, then in zip(exam.breasts, before.breasts, strict=True)
    }
    assert breasts == pytest.approx({"L": gain / 2, "R": 0}, abs=0.011)
    assert exam.area.dense_cm2 - before.area.dense_cm2 == pytest.approx(gain / 4, abs=0.011)
    assert (exam.birads, exam.vas, exam.review) == (before.birads, before.vas, before.review)
    app.select_module("MammoDensity")
    assert "L MLO (edited)" in app.text()
    assert panel.masks.images.currentText == "L MLO (edited)"


def test_the_areas_leave_the_editor_with_the_mask(app, mask, editor):
    assert "Exam: " in banner(app)
    editor.setSegmentationNode(app.scene.AddNewNodeByClass("vtkMRMLSegmentationNode"))
    app.settle()
    assert banner(app) == ""


def test_undo_takes_the_mark_away_and_redo_brings_it_back(app, logic, mask, editor):
    before = logic.result()
    editor.paint(MUSCLE, patch_of(mask.labels(), 1))
    edited = logic.result()
    assert edited.exams[0].area.source == "edited"
    editor.logic.Undo()
    assert logic.result() == before
    editor.logic.Redo()
    assert logic.result() == edited


def test_erased_tissue_is_outside_and_the_user_is_told(app, logic, mask, editor):
    labels = mask.labels()
    editor.paint(DENSE, patch := patch_of(labels, 2), "Remove")
    labels[patch] = 0
    app.settle()
    assert astuple(named(logic, mask.name).area) == counted(labels, mask.image.spacing_mm)
    assert "Erased tissue counts as outside" in banner(app)


def test_overlapping_segments_count_once(app, logic, mask, editor):
    labels = mask.labels()
    editor.allow_overlap()
    editor.paint(FAT, patch_of(labels, 2))
    editor.paint(MUSCLE, patch := patch_of(labels, 1))
    labels[patch] = 3
    now = named(logic, mask.name)
    assert mask.node.GetSegmentation().GetNumberOfLayers() > 1
    assert np.array_equal(now.labels(), labels)
    assert any("overlap" in remark for remark in now.remarks)


def test_added_renamed_and_deleted_segments(app, logic, mask, editor):
    model, segmentation = mask.labels(), mask.node.GetSegmentation()
    labels = model.copy()
    segmentation.GetSegment(segmentation.GetSegmentIdBySegmentName(DENSE)).SetName("Glands")
    editor.add("Clip")
    assert not named(logic, mask.name).edited

    editor.paint("Clip", clip := patch_of(labels, 1))
    labels[clip] = 0
    editor.add("dense tissue ")
    editor.paint("dense tissue ", patch := patch_of(labels, 1))
    labels[patch] = 2
    editor.remove(MUSCLE)
    labels[labels == 3] = 0
    now = named(logic, mask.name)
    assert np.array_equal(now.labels(), labels)
    assert "Not counted as tissue: Clip." in now.remarks

    assert not logic.masks.reset(mask.image).edited
    assert np.array_equal(mask.labels(), model)
    assert names(mask.node) == ["Clip", DENSE, FAT, MUSCLE]
    own = segmentation.GetSegmentIdBySegmentName("Clip")
    assert np.count_nonzero(app.slicer.util.arrayFromSegmentInternalBinaryLabelmap(mask.node, own)) == len(clip[0])


def test_an_emptied_mask_has_no_areas_and_marks_the_exam(app, logic, mask, editor, tmp_path):
    before = logic.result()
    editor.paint(DENSE, np.s_[:], "RemoveAll")
    [exam] = logic.result().exams
    [emptied] = [image for image in exam.images if image.area is None]
    assert "marks no breast" in emptied.notes[-1]
    others = np.mean([image.area.percent_dense for image in exam.images if image.area])
    assert (exam.area.percent_dense, exam.area.source) == (pytest.approx(others, abs=0.011), "edited")
    with pytest.raises(MammoDensityError, match="L MLO marks no breast"):
        logic.masks.export(tmp_path)
    for name in (FAT, DENSE, MUSCLE):
        editor.remove(name)
    logic.masks.reset(mask.image)
    assert logic.result() == before


def test_deleting_the_segmentation_is_a_reset(app, panel, logic, mask, editor):
    before, table = logic.result(), panel.shown.stored.table
    logic.masks.set_threshold(mask.image, 0.2)
    app.scene.RemoveNode(mask.node)
    app.settle()
    assert table.GetTable().GetColumnByName("Area source").GetValue(0) == "model"
    app.select_module("MammoDensity")
    assert logic.result() == before
    assert seen_in(app, named(logic, mask.name).node) == ["L1"]


def test_the_slider_moves_only_the_dense_threshold(app, panel, logic, analysed):
    section, before, mask = panel.masks, logic.result(), named(logic, "R CC")
    model, percents = mask.labels(), []
    app.pick(section.images, "R CC")
    for value in (0, 30, 49, 51, 70, 100):
        section.slider.value = value
        now = named(logic, "R CC")
        assert f"{now.area.percent_dense:.1f}% dense" in section.area.text
        assert np.array_equal(np.isin(now.labels(), (1, 2)), np.isin(model, (1, 2)))
        percents.append(now.area.percent_dense)
    percents.insert(3, mask.area.percent_dense)
    assert (percents[0], percents[-1], percents) == (0, 100, sorted(set(percents)))
    app.pick(section.images, "L CC")
    assert section.slider.value == 50
    app.pick(section.images, "R CC (edited)")
    assert section.slider.value == 100
    section.slider.value = 50
    assert logic.result() == before


def test_the_slider_spares_what_was_painted_and_reaches_added_breast(app, logic, mask, editor):
    labels = mask.labels()
    editor.paint(DENSE, dense := patch_of(labels, 1))
    editor.paint(FAT, fat := patch_of(labels, 2))
    editor.paint(FAT, added := patch_of(labels, 3))
    assert (logic.masks.set_threshold(mask.image, 0).labels()[fat] == 1).all()
    assert (mask.labels()[added] == 2).all()
    assert (logic.masks.set_threshold(mask.image, 1).labels()[dense] == 2).all()
    assert np.sum(mask.labels() == 2) == len(dense[0])
    editor.logic.Undo()
    assert named(logic, mask.name).threshold == 0.5


def test_reset_asks_before_it_discards(app, panel, logic, analysed, monkeypatch):
    before, answers = logic.result(), [False, True]
    monkeypatch.setattr(app.slicer.util, "confirmOkCancelDisplay", lambda text: answers.pop(0))
    panel.masks.slider.value = 80
    app.click(panel.masks.reset_button)
    assert logic.result() != before
    app.click(panel.masks.reset_button)
    assert (logic.result(), panel.masks.slider.value) == (before, 50)


def test_a_script_is_told_what_is_wrong(logic, analysed):
    mask = named(logic, "R CC")
    with pytest.raises(MammoDensityError, match="from 0 to 1; found 50"):
        logic.masks.set_threshold(mask.image, 50)
    with pytest.raises(MammoDensityError, match="have the shape"):
        logic.masks.set_labels(mask.image, mask.labels().T)
    with pytest.raises(MammoDensityError, match="labels are 0 outside"):
        logic.masks.set_labels(mask.image, 80 * mask.labels())
    assert not named(logic, "R CC").edited


def test_a_released_scene_says_how_to_get_masks(app, panel, logic):
    app.open_scene(FIXTURES / "scene.mrb")
    assert logic.masks.of() == []
    assert app.text(panel.masks.widget) == "This result has no tissue masks or areas. Click Analyze to measure them."
    with pytest.raises(MammoDensityError, match="has no tissue mask"):
        logic.masks.reset(panel.study.images[0])
