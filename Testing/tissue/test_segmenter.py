import pickle
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from PIL import Image

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import ImageInfo, Mammogram
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.turn import Turn
from MammoDensityLib.phantom.anatomy import Build
from MammoDensityLib.phantom.render import render
from MammoDensityLib.tissue.field import frame_tissue
from MammoDensityLib.tissue.label_image import DENSE, MUSCLE, breast_of
from MammoDensityLib.tissue.model_files import DEFAULT_TISSUE, is_tissue_model
from MammoDensityLib.tissue.segmenter import Segmenter
from Testing.io.dicom_factory import TOP, write_dicom

segmenter = cache(lambda: Segmenter(DEFAULT_TISSUE))


@cache
def phantom(view="CC", percent=30):
    return render(Build(), "L", view, percent, 400, np.random.default_rng(0))


def framed(mammogram):
    return frame_tissue(mammogram, segmenter().bundle.preprocessing)


def measure(pixels, turn=Turn(), **info):  # noqa: B008
    info = ImageInfo("a", shape=turn.sides(pixels.shape), **info)
    return segmenter().measure(framed(Mammogram(pixels, info, turn=turn)))


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.mark.parametrize("view", ["CC", "MLO"])
def test_a_phantom_gets_its_breast_muscle_gland_and_view(view):
    truth, found = phantom(view), measure(phantom(view).pixels, view=view)
    assert dice(breast_of(found.labels), truth.tissue) > 0.96
    assert dice(found.labels == DENSE, truth.dense) > 0.7
    assert (found.labels[truth.dense] == DENSE).mean() > 0.95
    assert dice(measure(phantom(view, 70).pixels, view=view).labels == DENSE, phantom(view, 70).dense) > 0.9
    assert ((found.labels == MUSCLE).sum() > 0.05 * truth.tissue.sum()) == (view == "MLO")
    assert np.array_equal(found.denseness > 0.5, found.labels == DENSE)
    assert (found.view, found.reasons) == (view, ())


def test_percent_dense_rises_with_the_gland():
    low, middle, high = (measure(phantom("CC", percent).pixels).area.percent_dense for percent in (5, 30, 70))
    assert low + 8 < middle < high - 8


@pytest.mark.parametrize(
    ("shape", "spacing_mm", "radii_mm"), [((2400, 1000), (0.1, 0.2), (90, 120)), ((2001, 1603), (0.14, 0.14), (45, 40))]
)
def test_the_area_of_half_an_ellipse_is_true_at_the_breast_after_reduced_decoding(
    tmp_path, shape, spacing_mm, radii_mm
):
    down = (np.arange(shape[0]) + 0.5 - shape[0] / 2) * spacing_mm[0] / radii_mm[0]
    across = (np.arange(shape[1]) + 0.5) * spacing_mm[1] / radii_mm[1]
    radius = np.hypot(down[:, None], across)
    pixels = np.rint(TOP * (radius < 1) * (0.6 - 0.25 * radius**2)).astype(np.uint16)
    at_detector = [f"{1.1 * mm:.4f}" for mm in spacing_mm]
    path = write_dicom(
        tmp_path / "a.dcm", pixels, ImagerPixelSpacing=at_detector, EstimatedRadiographicMagnificationFactor=1.1
    )
    area = segmenter().measure(framed(read_mammogram(path, 512))).area
    assert area.breast_cm2 == pytest.approx(np.pi / 2 * np.prod(radii_mm) / 100, rel=0.02)


@pytest.mark.parametrize(
    "brightness",
    [lambda radius, across: 0.5, lambda radius, across: 0.7 - 0.5 * radius, lambda radius, across: 0.7 - 0.2 * across],
    ids=["flat", "a cone", "brightest along the chest wall"],
)
def test_a_breast_without_texture_is_neither_an_implant_nor_a_films_margin(brightness):
    rows, columns = np.indices((700, 560)) + 0.5
    radius = np.hypot((rows - 350) / 270, columns / 330)
    found = measure(((radius < 1) * brightness(radius, columns / 330)).astype(np.float32))
    assert dice(breast_of(found.labels), radius < 1) > 0.99


def test_the_mask_is_as_stored_however_the_image_was_turned_or_mirrored():
    pixels = phantom("MLO").pixels
    upright, turn = measure(pixels, spacing_mm=(1, 1)), Turn(transposed=True, rows_flipped=True)
    turned = measure(pixels, turn, spacing_mm=(1, 1))
    assert np.array_equal(turned.labels, np.flipud(upright.labels).T)
    assert np.array_equal(turned.denseness, np.flipud(upright.denseness).T)
    assert turned.area == upright.area
    for undeclared in (np.fliplr, np.transpose, np.flipud):
        assert np.mean(undeclared(measure(undeclared(pixels).copy()).labels) == upright.labels) > 0.98


def test_a_label_and_a_films_border_are_outside():
    pixels = phantom().pixels.copy()
    pixels[:8], pixels[30:60, -70:-20] = 1, 1
    found = measure(pixels)
    assert not found.labels[:60, -70:].any()
    assert dice(found.labels > 0, measure(phantom().pixels).labels > 0) > 0.99


def test_an_implant_is_outside():
    rows, columns = np.indices(phantom().pixels.shape)
    implant = np.hypot((rows - 200) / 75, (columns - 15) / 70) < 1
    found = measure(np.where(implant, 0.95, phantom().pixels).astype(np.float32))
    assert found.labels[implant].astype(bool).mean() < 0.05
    assert dice(breast_of(found.labels), phantom().tissue & ~implant) > 0.93


def test_a_wrong_view_and_a_breast_that_runs_off_are_reasons_but_not_for_a_tile():
    [reason] = measure(phantom().pixels, view="MLO").reasons
    assert (reason.code, reason.text) == ("wrong_view", "it is labelled MLO, but looks like a CC view")
    [reason] = measure(phantom("MLO").pixels, view="CC").reasons
    assert (reason.code, reason.text) == ("wrong_view", "it is labelled CC, but looks like an MLO view")
    assert measure(phantom("MLO").pixels, view="ML").reasons == ()
    for edge, part in {"front": np.s_[:, :130], "bottom": np.s_[:270], "top": np.s_[130:]}.items():
        [reason] = measure(phantom().pixels[part], view="CC").reasons
        assert reason.code == "cut_off"
        assert reason.text.startswith(f"the breast runs off the image at the {edge},")
    tile = measure(phantom().pixels[:, :130], view="CC", partial=True, spacing_mm=(1, 1))
    assert (tile.reasons, tile.area.breast_cm2) == ((), None)


def test_a_users_mask_replaces_the_models_even_where_no_breast_is_found(tmp_path):
    labels = np.zeros(phantom().pixels.shape, dtype=np.uint8)
    labels[100:200, :100], labels[100:120, :100] = 1, 2
    Image.fromarray(labels).save(tmp_path / "mask.png")
    noise = np.random.default_rng(0).random(labels.shape, dtype=np.float32)
    assert measure(noise).area is None
    for pixels in (phantom().pixels, noise):
        found = measure(pixels, tissue_mask=str(tmp_path / "mask.png"), spacing_mm=(0.5, 2))
        assert np.array_equal(found.labels, labels)
        assert (found.area.breast_cm2, found.area.percent_dense, found.area.source) == (100, 20, "edited")


def test_a_raw_image_is_measured_like_its_processed_twin():
    raw = measure(np.exp(-4 * phantom().pixels), kind="raw")
    assert dice(breast_of(raw.labels), phantom().tissue) > 0.95


def test_measuring_imports_no_heavy_library():
    image = framed(Mammogram(phantom().pixels, ImageInfo("a")))
    script = """
import pickle, sys
from MammoDensityLib.tissue.model_files import DEFAULT_TISSUE
from MammoDensityLib.tissue.segmenter import Segmenter

assert Segmenter(DEFAULT_TISSUE).measure(pickle.load(sys.stdin.buffer)).area
assert not {"torch", "monai", "scipy", "SimpleITK"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(image), check=True)


def test_damaged_weights_are_refused(tmp_path):
    folder = shutil.copytree(DEFAULT_TISSUE, tmp_path / "copy")
    assert is_tissue_model(folder)
    assert not is_tissue_model(DEFAULT_TISSUE.with_name("default-1"))
    content = (folder / "weights.safetensors").read_bytes()
    (folder / "weights.safetensors").write_bytes(content[:-9] + b"\1" * 9)
    with pytest.raises(MammoDensityError, match="are damaged"):
        Segmenter(folder)
