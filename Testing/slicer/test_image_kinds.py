"""Raw images, tomosynthesis, and images that are stored turned."""

import shutil

import numpy as np
import pytest

from MammoDensityLib import analyze
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from Testing.io.dicom_factory import breast, mammogram_dataset, stored, write_dicom

SLICES = np.stack([stored() - stored() // 8, stored() + stored() // 8, stored(), stored()])
TOMOSYNTHESIS = {"ImageType": ["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "NONE"], "SeriesInstanceUID": "1.2.3.5"}


def write_raw(folder):
    signal = np.rint(16000 * np.exp(-4 * breast())).astype(np.uint16)
    header = {"PresentationIntentType": "FOR PROCESSING", "PhotometricInterpretation": "MONOCHROME1", "BitsStored": 14}
    return [write_dicom(folder / "1.dcm", signal, WindowCenter=None, WindowWidth=None, **header)]


def write_slices(folder):
    return [
        write_dicom(folder / f"{n}.dcm", each, InstanceNumber=n, **TOMOSYNTHESIS) for n, each in enumerate(SLICES, 1)
    ]


def write_frames(folder):
    folder.mkdir()
    dataset = mammogram_dataset(np.vstack(SLICES), Rows=SLICES.shape[1], NumberOfFrames=len(SLICES), **TOMOSYNTHESIS)
    dataset.save_as(folder / "1.dcm", enforce_file_format=True)
    return [folder / "1.dcm"]


def load(app, route, files):
    if route == "panel":
        app.load(files[0].parent)
    elif route == "Add Data":
        app.add_data(files[0], single_file=False)
    else:
        [(plugin, loadable)] = [offer for offer in app.examine(files) if offer[0].loadType == "Mammogram"]
        plugin.load(loadable)
    [study] = app.widget.logic.studies()
    app.settle()
    return study


def assert_upright(app):
    picture = app.views()["L0"].picture()[..., 0].astype(int)
    assert picture[5, 300] < 30 < 80 < picture[232, 80] < picture[168, 80] - 20, "the gland is above the middle"


@pytest.mark.parametrize("route", ["panel", "browser", "Add Data"])
@pytest.mark.parametrize(
    ("write", "kind"), [(write_raw, "raw"), (write_slices, "projection"), (write_frames, "projection")]
)
def test_each_kind_is_one_image_that_can_be_looked_at(app, tmp_path, route, write, kind):
    [image] = load(app, route, write(tmp_path / "exam")).images
    assert (image.volume.info.kind, image.volume.used, image.volume.warnings) == (kind, True, ())
    assert_upright(app)


@pytest.mark.parametrize("write", [write_raw, write_slices])
def test_each_kind_gives_the_command_lines_flagged_result_without_its_files(app, panel, logic, tmp_path, write):
    load(app, "panel", write(tmp_path / "exam"))
    [expected] = analyze(tmp_path / "exam", workers=0).exams
    app.save_scene(tmp_path / "scene.mrb")
    shutil.rmtree(tmp_path / "exam")
    app.open_scene(tmp_path / "scene.mrb")
    app.click(panel.analyze_button)
    [exam] = logic.result().exams
    assert exam.birads.probabilities == pytest.approx(expected.birads.probabilities, abs=0.01)
    assert (exam.review_codes, exam.birads.calibrated_on) == (expected.review_codes, None)
    assert f"L CC {exam.images[0].kind}" in app.text(panel.details.widget)


def test_the_browser_loads_the_slices_too_and_projects_only_where_no_2d_image_is(app, panel, logic, tmp_path):
    slices = write_slices(tmp_path / "slices")
    assert sorted(plugin.loadType == "Mammogram" for plugin, _ in app.examine(slices)) == [False, True]
    flat = write_dicom(tmp_path / "flat.dcm")
    plugin = app.slicer.modules.dicomPlugins["MammoDensityPlugin"]()
    assert [each.files for each in plugin.examineForImport([[*map(str, slices)], [str(flat)]])] == [[str(flat)]]
    app.load(tmp_path)
    assert "is the tomosynthesis of" in panel.activity.status.text
    app.add_data(slices[0], single_file=False)
    assert [image.volume.info.kind for study in logic.studies() for image in study.images] == ["ffdm"]


def test_a_category_for_tomosynthesis_names_every_slice(app, logic, tmp_path):
    files = write_slices(tmp_path / "exam")
    logic.load(tmp_path / "exam")
    logic.record_category("c")
    assert sorted(info.path for info in read_manifest(logic.labels.table).images) == [*map(str, files)]


@pytest.mark.parametrize("route", ["panel", "Add Data"])
@pytest.mark.parametrize(
    ("pixels", "letters"), [(stored()[::-1, ::-1], "PL"), (stored().T, "RA"), (np.rot90(stored(), -1), "LA")]
)
def test_a_turned_image_keeps_its_voxels_and_hangs_upright(app, tmp_path, route, pixels, letters):
    path = write_dicom(tmp_path / "exam" / "1.dcm", np.ascontiguousarray(pixels), PatientOrientation=[*letters])
    [image] = load(app, route, [path]).images
    np.testing.assert_array_equal(image.voxels, pixels)
    np.testing.assert_allclose(image.volume.mammogram(image.voxels).pixels, read_mammogram(path).pixels, atol=1e-6)
    assert image.volume.warnings == ()
    assert_upright(app)
