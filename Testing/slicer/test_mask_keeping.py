"""An edited mask lasts: in exports, in saved scenes, through another analysis, and back through a manifest."""

import base64
import csv
import io
import json
import re
from dataclasses import astuple, replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

from MammoDensityLib import MammoDensityError, analyze
from MammoDensityLib.results import Area, BreastResult, ExamResult, ImageResult
from Testing.slicer.mask_fixtures import counted, editor, mask, named, patch_of

__all__ = ["editor", "mask"]


def segmentations(app):
    return app.slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def drawn_masks(page):
    found = re.findall(r"data:image/png;base64,([^\"')]+)", page.read_text(encoding="utf-8"))
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(text)))) // 2 for text in found]


def test_every_export_marks_an_edit_made_just_before(app, logic, mask, editor, tmp_path):
    editor.paint("Dense tissue", mask.labels() == 1)
    for kind in ("html", "json", "csv"):
        logic.export(kind, tmp_path / f"out.{kind}").wait()
    logic.export("sr", tmp_path / "sr").wait()

    [exam] = json.loads((tmp_path / "out.json").read_bytes())["exams"]
    edited = [image["area"] for image in exam["images"] if image["area"]["source"] == "edited"]
    assert ([area["percent_dense"] for area in edited], exam["area"]["source"]) == ([100], "edited")
    [row] = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["area_source"], float(row["percent_dense"])) == ("edited", exam["area"]["percent_dense"])
    assert 'class="edited"' in (tmp_path / "out.html").read_text(encoding="utf-8")
    assert sorted((labels == 1).any() for labels in drawn_masks(tmp_path / "out.html")) == [False, True, True, True]
    [report] = map(pydicom.dcmread, (tmp_path / "sr").iterdir())
    assert "Edited tissue mask" in str(report)


@pytest.mark.parametrize("name", ["scene.mrb", "scene.mrml"])
def test_an_edit_survives_saving_and_can_still_be_reset(app, panel, logic, mask, editor, tmp_path, name):
    model = logic.result()
    logic.masks.set_threshold(mask.image, 0.3)
    editor.allow_overlap()
    editor.paint("Pectoral muscle", patch_of(mask.labels(), 1))
    labels = mask.labels()
    assert mask.node.GetModifiedSinceRead()
    (app.save_scene if name.endswith("mrb") else app.save_as_files)(tmp_path / name)
    edited = logic.result()

    app.select_module("MammoDensity")
    app.open_scene(tmp_path / name)
    mask = named(logic, mask.name)
    assert (logic.result(), mask.threshold, len(segmentations(app))) == (edited, 0.3, 4)
    assert np.array_equal(mask.labels(), labels)
    assert mask.node.GetModifiedSinceRead() == name.endswith("mrb")  # Slicer marks all that comes from a bundle.
    logic.masks.reset(mask.image)
    assert logic.result() == model
    assert mask.node.GetModifiedSinceRead()  # Or the Save dialog would leave it unticked.


def test_a_second_analysis_keeps_an_edit_also_one_made_while_it_runs(app, panel, logic, analysed):
    first, second, third, _ = logic.masks.of()
    area = logic.masks.set_threshold(first.image, 0.3).area
    third.image.edit(used=False)
    app.settle()
    assert "kept for the next analysis: 1" in app.text()
    app.click(panel.analyze_button)
    job = logic.analyze()
    later = logic.masks.set_threshold(second.image, 0.7).area
    [exam] = job.wait().exams
    assert [image.area for image in exam.images if image.area.source == "edited"] == [area, later]
    assert len(segmentations(app)) == 3


def test_another_models_mask_replaces_only_the_unedited(app, panel, logic, analysed):
    from MammoDensitySlicer.scene.results import store_result

    from MammoDensityLib.worker.protocol import pack_previews

    stored, mask = panel.shown.stored, logic.masks.of()[0]
    labels = logic.masks.set_threshold(mask.image, 0.3).labels()
    previews = [replace(each, tissue=np.minimum(each.tissue, 1)) for _, each in stored.previews(analysed).values()]
    store_result(analysed, stored.analysis, pack_previews(previews))
    masks = logic.masks.of()
    assert np.array_equal(masks[0].labels(), labels)
    assert [(mask.edited, mask.labels().max()) for mask in masks[1:]] == [(False, 1)] * 3
    assert logic.masks.reset(mask.image).labels().max() == 1


def test_an_edit_of_other_pixels_is_set_aside_and_an_image_takes_only_the_models_mask_along(app, logic, analysed):
    changed, deleted, unedited, _ = logic.masks.of()
    for each in (changed, deleted):
        logic.masks.set_threshold(each.image, 0.3)
    app.slicer.util.updateVolumeFromArray(changed.image.node, changed.image.voxels[None, ::-1].copy())
    for each in (deleted, unedited):
        app.scene.RemoveNode(each.image.node)
    app.settle()
    assert segmentations(app) == [changed.node, deleted.node]
    assert "of earlier pixels" in changed.node.GetName()
    assert logic.analyze().wait().exams[0].area.source == "model"


def test_exported_masks_come_back_with_the_same_areas(app, panel, logic, mask, editor, tmp_path):
    with pytest.raises(MammoDensityError, match="No mask of this study is edited"):
        logic.masks.export(tmp_path)
    editor.paint("Dense tissue", patch_of(mask.labels(), 1))
    app.select_module("MammoDensity")
    app.qt.QFileDialog.answers.append(tmp_path)
    app.click(panel.masks.export_button)
    [table], [file] = tmp_path.glob("*.csv"), tmp_path.glob("*.seg.nrrd")
    assert str(table) in app.text()
    [ours], [theirs] = logic.result().exams, analyze(manifest=table).exams
    assert (theirs.area, [each.area for each in theirs.breasts]) == (ours.area, [each.area for each in ours.breasts])

    logic.masks.reset(mask.image)
    assert logic.masks.load(mask.image, file).edited
    assert logic.result().exams[0] == ours
    sitk.WriteImage(sitk.Image(9, 9, sitk.sitkUInt8), file)
    with pytest.raises(MammoDensityError, match="edited elsewhere"):
        logic.masks.export(tmp_path)
    with pytest.raises(MammoDensityError, match="has 9 x 9 pixels"):
        logic.masks.load(mask.image, file)


def write_source(kind, phantom, folder):
    """An image file, and the size of its pixels as (rows, columns)."""
    dataset = pydicom.dcmread(next(file for file in sorted(phantom.iterdir()) if "MLO" in file.name.upper()))
    pixels = dataset.pixel_array
    if kind == "turned DICOM":
        rows, columns = dataset.PatientOrientation
        dataset.set_pixel_data(np.ascontiguousarray(pixels.T), "MONOCHROME2", 16, generate_instance_uid=False)
        dataset.PatientOrientation, dataset.ImagerPixelSpacing = [columns, rows], [0.5, 0.7]
        dataset.pop("PixelSpacing", None)
        dataset.pop("EstimatedRadiographicMagnificationFactor", None)
        dataset.save_as(path := folder / "turned.dcm")
        return path, (0.5, 0.7)
    if kind == "PNG":
        Image.fromarray(pixels[:, ::-1]).save(path := folder / "mirrored.png")
        return path, None
    image = sitk.GetImageFromArray({"on its side": pixels.T, "bottom up": pixels[::-1]}[kind][None])
    image.SetSpacing((0.7, 0.5, 1))
    image.SetOrigin((12, -30, 5))
    image.SetDirection((1, 0, 0, 0, -1 if kind == "bottom up" else 1, 0, 0, 0, 1))
    sitk.WriteImage(image, path := folder / "image.nrrd")
    return path, (0.5, 0.7)


@pytest.mark.parametrize("kind", ["turned DICOM", "PNG", "on its side", "bottom up"])
def test_a_mask_lies_on_its_image_however_that_is_stored(app, logic, editor, phantom, tmp_path, kind):
    path, spacing_mm = write_source(kind, phantom, tmp_path)
    (app.add_data if path.suffix == ".nrrd" else logic.load)(path)
    logic.analyze().wait()
    [mask] = logic.masks.of()
    logic.masks.open_editor(mask.image)
    voxels = np.squeeze(app.slicer.util.arrayFromVolume(mask.image.node))
    layer = np.squeeze(app.slicer.util.arrayFromSegmentInternalBinaryLabelmap(mask.node, "MammoDensity_2"))
    tissue = voxels > 0.15 * voxels.max()
    assert np.mean((layer > 0) == tissue) > 0.9

    bright = voxels > np.median(voxels[tissue])
    editor.paint("Non-dense breast", tissue)
    editor.paint("Dense tissue", bright)
    [mask] = logic.masks.of()
    if spacing_mm:
        assert astuple(mask.area) == counted(mask.labels(), spacing_mm)
    else:
        assert mask.area.breast_cm2 is None
    [image] = analyze(manifest=logic.masks.export(tmp_path / "out")).exams[0].images
    assert image.area == mask.area
    [file] = (tmp_path / "out").glob("*.seg.nrrd")
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(file))[0] == 2, bright)
    logic.masks.reset(mask.image)
    assert logic.masks.load(mask.image, file).area == mask.area


def test_an_edit_follows_a_pixel_size_that_is_given_afterwards(app, logic, phantom, tmp_path):
    [study] = logic.load(write_source("PNG", phantom, tmp_path)[0]).studies
    logic.analyze().wait()
    labels = logic.masks.set_threshold(study.images[0], 0.3).labels()
    study.images[0].node.SetSpacing(0.4, 0.6, 1)
    assert astuple(logic.analyze().wait().exams[0].area) == counted(labels, (0.6, 0.4))
    assert np.array_equal(logic.masks.of()[0].labels(), labels)


def test_a_breast_of_unfamiliar_images_follows_its_edits_and_the_exam_does_not(app):
    from MammoDensitySlicer.masks.edited_result import _with_edits

    area = Area(None, None, None, 10)
    views = (("R", "CC", 1.0), ("L", "CC", 0.0), ("L", "CC", 0.0), ("L", "MLO", 0.0))
    images = tuple(ImageResult("", side, view, not w, None, None, w, area=area) for side, view, w in views)
    exam = ExamResult("", None, None, None, (), images, (BreastResult("L", None, None, area),), area=area)
    edited = _with_edits(exam, {1: Area(None, None, None, 50, "edited")})
    assert (edited.area, edited.breasts[0].area) == (area, Area(None, None, None, 20, "edited"))


def test_the_dicom_page_and_segmentations_have_the_edit_at_full_size(app, logic, mask, editor, tmp_path):
    editor.paint("Dense tissue", patch_of(mask.labels(), 1))
    for kind in ("capture", "seg"):
        logic.export(kind, tmp_path / kind).wait()
    [page], read = (tmp_path / "capture").iterdir(), [*map(pydicom.dcmread, (tmp_path / "seg").iterdir())]
    assert pydicom.dcmread(page).StudyInstanceUID == logic.result().exams[0].id
    [edited] = [each for each in read if each.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"]
    assert (len(read), (edited.pixel_array[1] == (mask.labels() == 2)).all()) == (4, True)
