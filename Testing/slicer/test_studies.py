"""Patients are never mixed, and a result is shown only with the images that it is of."""

import numpy as np
import pytest
from pydicom.uid import CTImageStorage

from MammoDensityLib import MammoDensityError
from MammoDensityLib.io.read import read_mammogram
from Testing.io.dicom_factory import write_dicom

USE, SIDE, VIEW = 0, 2, 3


def add_volumes(app, phantom):
    """The phantom's views without their headers."""
    nodes = [
        app.slicer.util.addVolumeFromArray(read_mammogram(path).pixels[None], name=f"picture {number}")
        for number, path in enumerate(sorted(phantom.iterdir()))
    ]
    app.settle()
    return nodes


def shown_ids(app):
    return {view.mrmlSliceCompositeNode().GetBackgroundVolumeID() for view in app.views().values()}


def has_layers(app):
    composites = [view.mrmlSliceCompositeNode() for view in app.views().values()]
    return any(each.GetForegroundVolumeID() or each.GetLabelVolumeID() for each in composites)


def assert_no_result_on_screen(app):
    app.settle()
    assert "BI-RADS" not in app.text()
    assert not app.widget.panel.details.bars.visible
    assert not app.widget.panel.export.widget.visible
    assert not has_layers(app)


def test_two_patients_with_one_study_uid_stay_apart(logic, tmp_path):
    for patient in "AB":
        write_dicom(tmp_path / f"{patient}.dcm", PatientID=patient)
    studies = logic.load(tmp_path).studies
    assert [study.patient_id for study in studies] == ["A", "B"]
    with pytest.raises(MammoDensityError, match="has 2 studies"):
        logic.analyze()
    with pytest.raises(MammoDensityError, match="belongs to the study that its header names"):
        logic.join(studies)


def test_the_result_follows_the_chosen_study(app, panel, analysed, other_phantom):
    shown = app.text(panel.result.widget)
    app.browse_with_our_plugin(other_phantom.iterdir())
    assert_no_result_on_screen(app)
    assert "SYNTHETIC-1" in panel.studies.currentText
    app.pick(panel.studies, analysed.title)
    assert app.text(panel.result.widget) == shown
    assert shown_ids(app) == {*analysed.node_ids}


def test_a_result_that_arrives_for_another_study_is_kept_and_not_shown(app, panel, logic, phantom, other_phantom):
    first, second = logic.load(phantom).studies + logic.load(other_phantom).studies
    app.settle()
    app.pick(panel.studies, first.title)
    panel.analyze_button.click()
    app.pick(panel.studies, second.title)
    app.run_until(lambda: logic.worker.job is None)
    assert_no_result_on_screen(app)
    assert logic.result(first).exams[0].patient_id == "SYNTHETIC-0"


def test_putting_another_patient_in_a_view_switches_the_panel(app, panel, logic, analysed, other_phantom):
    [other] = logic.load(other_phantom).studies
    app.settle()
    app.pick(panel.studies, analysed.title)
    app.views()["L1"].mrmlSliceCompositeNode().SetBackgroundVolumeID(other.node_ids[0])
    assert_no_result_on_screen(app)
    assert shown_ids(app) == {*other.node_ids}


def test_a_ct_that_takes_over_the_views_takes_the_result_off_the_screen(app, panel, analysed):
    ct = app.slicer.util.addVolumeFromArray(np.zeros((40, 64, 64), np.int16))
    app.slicer.util.setSliceViewerLayers(background=ct)
    assert_no_result_on_screen(app)
    assert "Choose a study" in app.text()
    app.pick(panel.studies, analysed.title)
    assert "BI-RADS" in app.text()


def change_voxels(app, image):
    app.slicer.util.arrayFromVolume(image.node)[0, :50] = 0
    app.slicer.util.arrayFromVolumeModified(image.node)


@pytest.mark.parametrize(
    "change",
    [
        change_voxels,
        lambda app, image: image.edit(laterality="R" if image.volume.info.laterality == "L" else "L"),
        lambda app, image: image.edit(used=False),
        lambda app, image: app.scene.RemoveNode(image.node),
        lambda app, image: app.scene.RemoveNode(app.scene.GetFirstNodeByClass("vtkMRMLTableNode")),
        lambda app, image: app.scene.Clear(),
    ],
    ids=["voxels", "side", "unticked", "volume-deleted", "table-deleted", "scene-closed"],
)
def test_a_change_takes_the_result_off_the_screen(app, analysed, change):
    change(app, analysed.images[0])
    assert_no_result_on_screen(app)


def test_a_change_during_the_run_discards_its_result(app, panel, logic, phantom):
    app.load(phantom)
    panel.analyze_button.click()
    change_voxels(app, panel.study.images[0])
    app.run_until(lambda: logic.worker.job is None)
    assert "The study changed during the analysis" in app.text()
    assert logic.result() is None


def test_volumes_without_headers_are_one_exam_only_when_the_user_says_so(app, panel, logic, phantom):
    nodes = add_volumes(app, phantom)
    assert [len(study.images) for study in logic.studies()] == [1, 1, 1, 1]
    for node in nodes[:3]:
        app.click(panel.images.rows[node.GetID()][USE])
    app.click(panel.images.rows[nodes[1].GetID()][USE])
    assert sorted(len(study.images) for study in logic.studies()) == [1, 3]
    assert len(panel.study.images) == 3
    app.pick(panel.images.rows[nodes[0].GetID()][SIDE], "Right")
    app.pick(panel.images.rows[nodes[0].GetID()][VIEW], "MLO")
    assert app.hung()["R1"] == "picture 0"
    app.click(panel.analyze_button)
    [exam] = logic.result(panel.study).exams
    assert {(image.path, image.laterality, image.view) for image in exam.images} == {
        ("picture 0", "R", "MLO"),
        ("picture 2", None, None),
        ("picture 3", None, None),
    }


def test_volumes_with_one_name_each_get_their_own_row(app, logic, phantom):
    for node in add_volumes(app, phantom):
        node.SetName("image")
    [exam] = logic.analyze(logic.join(logic.studies())).wait().exams
    assert len({image.path for image in exam.images}) == 4


def test_a_biopsy_scout_is_skipped_until_the_user_ticks_it(app, panel, logic, data):
    app.load(data / "dicom" / "hologic-stereo-scout.dcm")
    app.click(panel.analyze_button)
    assert "is a biopsy image" in panel.activity.error.text
    [row] = panel.images.rows.values()
    app.click(row[USE])
    app.click(panel.analyze_button)
    assert any("analysed on request" in reason for reason in logic.result().exams[0].review)


def test_an_empty_scene_says_what_to_do(app, panel):
    assert "Drop a folder" in app.text()
    app.click(panel.analyze_button)
    assert panel.activity.error.text == "There is no mammogram in the scene. Load a study first."


@pytest.mark.parametrize(
    ("array", "node_class", "reason"),
    [
        (np.zeros((1, 64, 64), np.uint8), "Scalar", "is blank"),
        (np.full((1, 64, 64), np.nan, np.float32), "Scalar", "is blank"),
        (np.ones((1, 1, 500), np.uint8), "Scalar", "at least 16 on each side"),
        (np.random.default_rng(0).integers(0, 256, (1, 64, 64, 3), np.uint8), "Vector", "is a colour picture"),
        (np.random.default_rng(0).random((1, 64, 64, 7)), "Vector", "not one mammogram"),
    ],
)
def test_an_odd_volume_is_refused_with_its_reason(app, panel, array, node_class, reason):
    app.slicer.util.addVolumeFromArray(array, name="odd", nodeClassName=f"vtkMRML{node_class}VolumeNode")
    app.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "no voxels yet")
    app.click(panel.analyze_button)
    assert reason in panel.activity.error.text


def test_ct_is_named_and_not_analysed(app, panel, logic, tmp_path):
    app.slicer.util.addVolumeFromArray(np.zeros((40, 64, 64), np.int16), name="CTChest")
    app.add_data(write_dicom(tmp_path / "slice.dcm", Modality="CT", SOPClassUID=CTImageStorage))
    app.click(panel.analyze_button)
    assert "CTChest is a volume of 40 x 64 x 64 voxels, not one mammogram" in panel.activity.error.text
    assert "slice is not a mammogram: its modality is CT" in panel.activity.error.text
    assert not any(node.GetAttributeNames() for node in app.slicer.util.getNodesByClass("vtkMRMLVolumeNode"))
