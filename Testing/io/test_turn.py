"""Images that are stored turned or mirrored."""

import itertools

import numpy as np
import pytest
from pydicom import uid

from MammoDensityLib.exams.scan import scan
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.io.read import mammogram_from_stored, read_display, read_info, read_mammogram, read_stored
from MammoDensityLib.io.turn import Turn
from MammoDensityLib.storage.documents import from_plain, to_plain
from Testing.io.dicom_factory import TOP, item, stored, write_dicom

HUNG = {
    ("R", "CC"): ("P", "L"),
    ("L", "CC"): ("A", "R"),
    ("R", "MLO"): ("P", "FL"),
    ("L", "MLO"): ("A", "FR"),
    ("R", "ML"): ("P", "F"),
    ("L", "SIO"): ("A", "FL"),
    ("L", "XCCL"): ("A", "RH"),
    ("R", None): ("P", "L"),
    ("L", None): ("A", "FR"),
}
OPPOSITE = str.maketrans("APLRHF", "PARLFH")


def ways_to_store(pixels, across, down):
    """All eight, each with the letters that describe it."""
    for _ in range(4):
        pixels, across, down = np.rot90(pixels), down, across.translate(OPPOSITE)
        yield pixels, [across, down]
        yield pixels[::-1], [across, down.translate(OPPOSITE)]


@pytest.mark.parametrize(("side", "view"), HUNG)
def test_every_declared_turn_is_undone(tmp_path, side, view):
    hung = stored()[:, ::-1] if side == "R" else stored()
    for pixels, letters in ways_to_store(hung, *HUNG[side, view]):
        path = write_dicom(tmp_path / "a", pixels, ImageLaterality=side, ViewPosition=view, PatientOrientation=letters)
        image = read_mammogram(path)
        np.testing.assert_allclose(image.pixels, hung / TOP, atol=1e-6)
        np.testing.assert_allclose(image.turn.undo(image.pixels), pixels / TOP, atol=1e-6)
        assert (image.info.shape, image.warnings) == (pixels.shape, ())
        assert read_mammogram(path, 30).pixels.shape == (32, 27)


def test_voxels_are_turned_without_their_file(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", stored().T, PatientOrientation=["R", "A"], syntax=uid.JPEG2000Lossless)
    info = from_plain(ImageInfo, to_plain(read_info(path)))
    image = mammogram_from_stored(read_stored(path), info, read_display(path))
    np.testing.assert_allclose(image.pixels, stored() / TOP, atol=1e-6)
    assert read_mammogram(image, 24).turn == image.turn == Turn(transposed=True)


@pytest.mark.parametrize(
    "letters", ["", "CC", ["A", "P"], ["H", "L"], ["X", "H"], ["A", "HF"], ["A", ""], ["L", "P"], ["A", "L"]], ids=str
)
def test_nonsense_is_ignored(tmp_path, letters):
    assert read_mammogram(write_dicom(tmp_path / "a", ViewPosition="MLO", PatientOrientation=letters)).turn == Turn()


@pytest.mark.parametrize(
    ("cosines", "turn"),
    [
        ([0, -1, 0, -0.7, 0, -0.7], Turn()),
        ([0, 1, 0, 0.7, 0, 0.7], Turn(False, True, True)),
        ([1, 0, 0, 0, 1, 0], Turn()),
    ],
)
def test_tomosynthesis_declares_its_turn_in_cosines(tmp_path, cosines, turn):
    groups = [item(PlaneOrientationSequence=[item(ImageOrientationPatient=cosines)])]
    path = write_dicom(tmp_path / "a.dcm", ViewPosition="MLO", SharedFunctionalGroupsSequence=groups)
    assert read_mammogram(path).turn == turn


def test_a_view_from_above_needs_its_side_which_a_table_may_give(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", ImageLaterality=None, PatientOrientation=["A", "L"])
    assert read_mammogram(path).turn == Turn()
    assert read_mammogram(scan(ImageInfo(str(path), laterality="L")).exams[0].images[0]).turn == Turn(rows_flipped=True)


@pytest.mark.parametrize("steps", [*itertools.product([False, True], repeat=3)])
def test_undo_is_the_inverse_of_apply(steps):
    turn, values = Turn(*steps), np.arange(6).reshape(2, 3)
    assert np.array_equal(turn.undo(turn.apply(values)), values)
    assert turn.apply(values).shape == turn.sides(values.shape)
