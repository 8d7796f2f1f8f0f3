"""Real files, Slicer's real readers, the real button and the real worker give the command line's numbers."""

import functools
import shutil
from itertools import product

import numpy as np
import pytest
from pydicom.uid import ComputedRadiographyImageStorage

from MammoDensityLib import analyze
from MammoDensityLib.io.read import read_mammogram
from Testing.io.dicom_factory import TOP, stored, write_dicom


@functools.cache
def command_line(path):
    [exam] = analyze(path, workers=0).exams
    return exam


def assert_same_numbers(result, expected):
    [exam] = result.exams
    assert (exam.id, exam.patient_id, len(exam.images)) == (expected.id, expected.patient_id, len(expected.images))
    assert exam.birads.probabilities == pytest.approx(expected.birads.probabilities, abs=0.01)
    assert exam.vas.mean == pytest.approx(expected.vas.mean, abs=0.5)
    assert exam.area.percent_dense == pytest.approx(expected.area.percent_dense, abs=0.5)
    assert (exam.area.breast_cm2 or 0) == pytest.approx(expected.area.breast_cm2 or 0, rel=0.02)
    assert not any("DICOM file" in reason for reason in exam.review)


def load(app, reader, files):
    if reader == "plugin":
        return app.browse_with_our_plugin(files)
    if reader == "Add Data":
        return [app.add_data(file) for file in files]
    return [app.browse_with_scalar_plugin(file, reader) for file in files]


def files_in(path):
    return sorted(path.iterdir()) if path.is_dir() else [path]


@pytest.mark.parametrize(
    ("name", "reader"),
    [*product(["rsna-10008", "rsna-10006", "ge-lcc.dcm"], ["GDCM", "DCMTK"]), ("ge-rxccl.dcm", "plugin")],
)
def test_the_button_gives_the_command_lines_numbers(app, panel, logic, data, name, reader):
    source = data / "dicom" / name
    load(app, reader, files_in(source))
    app.settle()
    app.click(panel.analyze_button)
    assert_same_numbers(logic.result(), command_line(source))
    assert f"BI-RADS {logic.result().exams[0].birads.category}:" in app.text()


@pytest.mark.parametrize(
    ("name", "reader"), [("rsna-10008", "plugin"), ("rsna-10006", "Add Data"), ("ge-lcc.dcm", "DCMTK")]
)
def test_a_scene_saved_before_the_panel_was_opened_needs_no_source_files(
    app, panel, logic, data, tmp_path, name, reader
):
    source, copies = data / "dicom" / name, tmp_path / "copies"
    copies.mkdir()
    app.select_module("Data")
    load(app, reader, [copies / shutil.copy(file, copies) for file in files_in(source)])
    app.settle()
    app.save_scene(tmp_path / "scene.mrb")
    shutil.rmtree(copies)
    app.open_scene(tmp_path / "scene.mrb")
    app.select_module("MammoDensity")
    app.click(panel.analyze_button)
    assert_same_numbers(logic.result(), command_line(source))


MONOCHROME1 = {"PhotometricInterpretation": "MONOCHROME1", "WindowCenter": 2400, "WindowWidth": 2600}


@pytest.mark.parametrize("reader", ["GDCM", "DCMTK", "Add Data", "plugin"])
@pytest.mark.parametrize(
    ("pixels", "attributes"),
    [
        (TOP - stored(), MONOCHROME1),
        (TOP - stored(), {**MONOCHROME1, "VOILUTFunction": "SIGMOID", "PixelPaddingValue": TOP}),
        (TOP - stored(), {**MONOCHROME1, "RescaleSlope": 2, "RescaleIntercept": -1000, "WindowWidth": 8000}),
        ((stored() - 2048).astype(np.int16), {"WindowCenter": 0}),
        (stored(), {"WindowCenter": None, "WindowWidth": None}),
    ],
    ids=["monochrome1", "sigmoid", "rescaled", "signed", "no-window"],
)
def test_every_reader_leads_to_the_files_own_pixels(app, logic, tmp_path, reader, pixels, attributes):
    path = write_dicom(tmp_path / "image.dcm", pixels, **attributes)
    load(app, reader, [path])
    [image] = logic.studies()[0].images
    found, expected = image.volume.mammogram(image.voxels), read_mammogram(path)
    np.testing.assert_allclose(found.pixels, expected.pixels, atol=1e-3)
    assert found.warnings == expected.warnings
    app.settle()
    picture = app.views()["L0"].picture()[..., 0]
    assert picture[5, 300] < 30 < 80 < picture[200, 60], "air is black and tissue is bright"


def test_an_image_that_may_be_anything_is_left_alone_until_the_panel_opens(app, tmp_path):
    app.select_module("Data")
    node = app.add_data(write_dicom(tmp_path / "hand.dcm", Modality="CR", SOPClassUID=ComputedRadiographyImageStorage))
    app.settle()
    assert not node.GetAttributeNames()


def test_a_volume_that_no_longer_looks_like_its_file_is_flagged(app, logic, tmp_path):
    node = app.add_data(write_dicom(tmp_path / "image.dcm"))
    app.slicer.util.arrayFromVolume(node)[:] //= 3
    assert logic.studies()[0].images[0].volume.warnings == ("the volume does not look like its DICOM file",)
