import re
import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom.uid import ComputedRadiographyImageStorage, CTImageStorage

from MammoDensityLib import MammoDensityError
from MammoDensityLib.io.read import read_mammogram
from Testing.io.dicom_factory import stored, write_dicom

HUNG = {"R0": "R CC", "L0": "L CC", "R1": "R MLO", "L1": "L MLO"}


def plugin(app):
    return app.slicer.modules.dicomPlugins["MammoDensityPlugin"]()


def assert_chest_walls_meet(app):
    for place, view in app.views().items():
        tissue = (view.picture()[..., 0] > 30).sum(axis=0)
        inner, outer = (tissue[-8], tissue[8]) if place.startswith("R") else (tissue[8], tissue[-8])
        assert inner > 150 > 10 > outer, place


def test_a_dropped_folder_is_hung_as_a_radiologist_expects(app, phantom):
    assert app.drop(phantom)
    assert app.hung() == HUNG
    assert_chest_walls_meet(app)


def test_a_drop_of_anything_else_is_left_to_slicer(app, phantom, tmp_path):
    write_dicom(tmp_path / "ct.dcm", Modality="CT", SOPClassUID=CTImageStorage)
    (tmp_path / "notes.txt").write_text("seen on Monday")
    (tmp_path / "empty").mkdir()
    assert not any(map(app.drop, (tmp_path, tmp_path / "empty", next(phantom.iterdir()))))


def test_views_hang_as_they_arrive_and_cancel_keeps_them(app, panel, logic, analysed, tmp_path):
    from MammoDensitySlicer.scene.loading import decoder

    for number, name in enumerate(HUNG.values()):
        side, view = name.split()
        pixels = stored().repeat(22, axis=0).repeat(8, axis=1)
        write_dicom(tmp_path / f"{number}.dcm", pixels, ImageLaterality=side, ViewPosition=view)
    seen = []

    def look(job):
        if job.running and app.hung() != HUNG:
            seen.append((app.hung(), panel.activity.status.text, panel.result.widget.visible))
            if job.done == 2:
                panel.activity.cancel_button.click()

    app.qt.QTimer.singleShot(0, lambda: decoder().job.watch(look))
    app.load(tmp_path)
    assert seen == [
        ({"R0": "Loading…"}, "Loading: 0 of 4", False),
        ({"R0": "R CC"}, "Loading: 1 of 4", False),
        ({"R0": "R CC", "L0": "L CC"}, "Loading: 2 of 4", False),
    ]
    assert "Cancelled." in app.text()
    assert not app.scene.GetFirstNodeByName("Loading…")
    app.load(tmp_path)
    assert [len(study.images) for study in logic.studies()] == [4, 4]


def test_mirrored_images_with_no_view_are_hung_by_side_and_turned(app, panel, tmp_path):
    for index, side in enumerate("RRLL"):
        pixels = np.ascontiguousarray(stored()[:, :: 1 if index % 2 else -1])
        write_dicom(tmp_path / f"{index}.dcm", pixels, ImageLaterality=side, ViewPosition=None)
    app.load(tmp_path)
    assert app.hung() == {"R0": "R 0.dcm", "R1": "R 1.dcm", "L0": "L 2.dcm", "L1": "L 3.dcm"}
    assert_chest_walls_meet(app)


def test_oblique_views_are_hung_below_even_when_the_header_does_not_name_them(app, panel, phantom, tmp_path):
    for number, path in enumerate(sorted(phantom.iterdir(), reverse=True)):
        dataset = pydicom.dcmread(path)
        name = f"{number} {dataset.ViewPosition}"
        del dataset.ViewPosition, dataset.ViewCodeSequence
        dataset.save_as(tmp_path / name)
    app.load(tmp_path)
    assert {place: re.sub(r"\d ", "", name) for place, name in app.hung().items()} == HUNG


def test_show_brings_forward_a_view_that_had_no_place(app, panel, tmp_path):
    for view in ("CC", "MLO", "XCCL"):
        write_dicom(tmp_path / f"{view}.dcm", ViewPosition=view)
    app.load(tmp_path)
    assert app.hung() == {"L0": "L CC", "L1": "L MLO"}
    app.click(list(panel.images.rows.values())[2][-1])
    app.settle()
    assert app.hung()["L0"] == "L XCCL"


def test_the_plugin_offers_one_volume_for_each_image_of_a_series_with_mixed_sizes_and_times(app, tmp_path):
    views = [(side, view, rows) for side in "RL" for view, rows in (("CC", 96), ("MLO", 120))]
    files = [
        write_dicom(
            tmp_path / f"{n}.dcm", stored(rows), ImageLaterality=side, ViewPosition=view, AcquisitionTime=f"100{n}"
        )
        for n, (side, view, rows) in enumerate(views)
    ]
    assert [loadable.name for _, loadable in app.examine(files)] == ["R CC", "R MLO", "L CC", "L MLO"]
    app.select_module("Data")
    nodes = app.browse_with_our_plugin(files)
    assert [node.GetImageData().GetDimensions() for node in nodes] == [(80, 96, 1), (80, 120, 1)] * 2
    assert app.hung() == HUNG


@pytest.mark.parametrize(
    "attributes",
    [
        {"Modality": "CT", "SOPClassUID": CTImageStorage},
        {"Modality": "CR", "SOPClassUID": ComputedRadiographyImageStorage, "BodyPartExamined": "CHEST"},
    ],
)
def test_the_plugin_leaves_other_images_to_slicer(app, tmp_path, attributes):
    assert plugin(app).examineForImport([[str(write_dicom(tmp_path / "image.dcm", **attributes))]]) == []


def test_the_plugin_reports_a_truncated_file_and_loads_the_rest(app, tmp_path, caplog):
    good, bad = write_dicom(tmp_path / "good.dcm"), write_dicom(tmp_path / "bad.dcm")
    bad.write_bytes(bad.read_bytes()[:-5000])
    assert [node is not None for node in app.browse_with_our_plugin([bad, good])] == [False, True]
    assert "bad.dcm" in caplog.text


@pytest.mark.parametrize("name", ["ge-lcc.dcm", "rsna-10006/1874946579.dcm"])
def test_the_window_looks_like_the_headers_sigmoid_or_table(app, data, name):
    [node] = app.browse_with_our_plugin([data / "dicom" / name])
    display = node.GetDisplayNode()
    voxels = app.slicer.util.arrayFromVolume(node)[0, ::8, ::8]
    shown = np.clip((voxels - display.GetWindowLevelMin()) / display.GetWindow(), 0, 1)
    expected = read_mammogram(data / "dicom" / name, 600).pixels
    assert not display.GetInvertDisplayScalarRange()
    levels = [10, 50, 80, 90, 95, 99]
    np.testing.assert_allclose(np.percentile(shown, levels), np.percentile(expected, levels), atol=0.08)


def test_a_series_that_add_data_stacked_is_loaded_view_by_view(app, logic, tmp_path):
    for number, name in enumerate(HUNG.values(), 1):
        side, view = name.split()
        write_dicom(tmp_path / f"{number}.dcm", ImageLaterality=side, ViewPosition=view, InstanceNumber=number)
    assert app.add_data(tmp_path / "1.dcm", single_file=False).GetImageData().GetDimensions()[2] == 4
    app.settle()
    assert [len(study.images) for study in logic.studies()] == [4]
    assert app.hung() == HUNG


def test_stray_files_are_listed_and_a_second_load_adds_nothing(app, panel, logic, phantom, tmp_path):
    folder = shutil.copytree(phantom, tmp_path / "exam")
    (folder / "notes.txt").write_text("seen on Monday")
    write_dicom(folder / "ct.dcm", Modality="CT", SOPClassUID=CTImageStorage)
    for _ in range(2):
        app.load(folder)
        assert "notes.txt is not a DICOM" in app.text()
        assert "ct.dcm is not a mammogram: its modality is CT" in app.text()
    assert [len(study.images) for study in logic.studies()] == [4]


def test_a_folder_with_no_mammogram_says_so(app, panel, tmp_path):
    app.qt.QFileDialog.answers.append(tmp_path)
    app.click(panel.load_button)
    assert panel.activity.error.text.startswith("No mammogram was loaded.")
    assert "is a folder with no files in it" in panel.activity.error.text


def test_an_archive_is_not_loaded_into_the_scene(app, logic, tmp_path):
    for number in range(65):
        write_dicom(tmp_path / f"{number}.dcm")
    with pytest.raises(MammoDensityError, match=r"65 images to load, and the limit is 64.*Folder tab"):
        logic.load(tmp_path)
    assert logic.studies() == ()


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz"])
@pytest.mark.parametrize(
    ("array", "y_runs"),
    [(stored()[None], 1), (stored()[:, None], 1), (stored()[None, ::-1], -1), (stored().T[None], 1)],
    ids=["axial", "coronal", "dcm2niix", "nibabel"],
)
def test_a_volume_from_add_data_has_the_pixels_of_its_file_and_hangs_upright(
    app, logic, tmp_path, suffix, array, y_runs
):
    path, written = tmp_path / f"image{suffix}", sitk.GetImageFromArray(array)
    written.SetDirection((1, 0, 0, 0, y_runs, 0, 0, 0, 1))
    sitk.WriteImage(written, path)
    app.add_data(path)
    app.settle()
    [image] = logic.studies()[0].images
    np.testing.assert_array_equal(image.volume.mammogram(image.voxels).pixels, read_mammogram(path).pixels)
    picture = app.views()["L0"].picture()[..., 0]
    assert picture[5, 300] < 30 < 80 < picture[232, 80] < picture[168, 80] - 20, "the gland is above the middle"


def test_a_grey_png_that_slicer_holds_as_rgb_gives_the_result_of_its_file(app, logic, phantom, tmp_path):
    """slicer-core has no PNG reader. The desktop's gives a vector volume of the rows from the top."""
    grey = np.rint(255 * read_mammogram(next(phantom.iterdir())).pixels).astype(np.uint8)
    Image.fromarray(grey).save(tmp_path / "image.png")
    rgb = np.stack([grey] * 3, axis=-1)[None]
    app.slicer.util.addVolumeFromArray(rgb, np.diag([-1.0, -1, 1, 1]), "image", "vtkMRMLVectorVolumeNode")
    [held], [loaded] = logic.studies(), logic.load(tmp_path / "image.png").studies
    first, second = (logic.analyze(study).wait().exams[0].birads.probabilities for study in (held, loaded))
    assert first == pytest.approx(second, abs=0.005)


def test_sample_data_generates_the_phantom(app):
    [source] = app.slicer.modules.sampleDataSources["MammoDensity"]
    source.customDownloader(source)
    app.finish()
    assert app.hung() == HUNG
    assert "SYNTHETIC" in app.widget.panel.studies.currentText
