"""Three ways in which Windows differs, each put in place on this machine. None of this has run on Windows itself."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import FileIO
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom.uid import JPEGLosslessSV1

from MammoDensityLib.cohort.decisions import Decisions
from MammoDensityLib.cohort.journal import open_journal
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.dicom import decoders
from MammoDensityLib.io.images.pictures import read_picture
from MammoDensityLib.io.read import read_info, read_mammogram, read_stored
from MammoDensityLib.reports.masks import is_as_written, write_mask
from MammoDensityLib.storage.writable import check_writable
from MammoDensityLib.tissue.mask_reading import read_mask
from Testing.cohort.visits import visit
from Testing.io.dicom_factory import stored, write_dicom


def test_a_folder_that_refuses_new_files_is_reported_at_once(tmp_path, monkeypatch):
    """``tempfile`` takes Windows's refusal for a name that is taken, and tries two billion more (CPython 66305)."""
    attempts, real_open = [], os.open

    def refusing(path, *arguments, **options):
        if not Path(path).is_relative_to(tmp_path):
            return real_open(path, *arguments, **options)
        attempts.append(path)
        raise PermissionError(13, "Access is denied")

    class WindowsOs:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    monkeypatch.setattr(os, "open", refusing)
    monkeypatch.setattr(tempfile, "_os", WindowsOs())
    monkeypatch.setattr(tempfile, "_O_TMPFILE_WORKS", False, raising=False)
    with pytest.raises(MammoDensityError, match=r"Cannot write .*table\.csv: Access is denied"):
        check_writable(tmp_path / "table.csv")
    assert len(attempts) == 1


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user's folder with an umlaut, which also holds her temporary files. SimpleITK can open nothing in it."""

    def ascii_only(function, position):
        def call(*arguments, **options):
            if not str(arguments[position]).isascii():
                raise RuntimeError("sitk::ERROR: The file does not exist.")
            return function(*arguments, **options)

        return call

    monkeypatch.setattr(sitk, "ReadImage", ascii_only(sitk.ReadImage, 0))
    monkeypatch.setattr(sitk, "WriteImage", ascii_only(sitk.WriteImage, 1))
    monkeypatch.setattr(sitk.ImageFileReader, "SetFileName", ascii_only(sitk.ImageFileReader.SetFileName, 1))
    (tmp_path / "Müller" / "Temp").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "Müller" / "Temp"))
    return tmp_path / "Müller"


def moved_to(home, image, name):
    """Written under a plain name, with any detached pixels, and then moved."""
    plain = home.with_name("plain")
    plain.mkdir()
    sitk.WriteImage(image, plain / name)
    return plain.rename(home / "images") / name


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.nii.gz", "a.hdr", "a.mha", "a.mhd"])
def test_a_volume_is_read_there_and_gets_its_mask(home, name):
    image = sitk.GetImageFromArray(stored())
    image.SetOrigin((5, -7))
    path, mask = moved_to(home, image, name), home / "masks" / "Zoë.seg.nrrd"
    assert np.corrcoef(read_mammogram(path).pixels.ravel(), stored().ravel())[0, 1] > 0.999
    labels = (stored() > stored().mean()).astype(np.uint8)
    write_mask(mask, labels, read_info(path))
    assert np.array_equal(read_mask(str(mask), labels.shape), labels)
    assert is_as_written(mask)
    assert b"space origin: (5,-7,0)" in mask.read_bytes()


@pytest.mark.parametrize("suffix", [".nhdr", ".mhd"])
def test_a_detached_header_finds_pixels_whose_own_name_has_an_umlaut(home, suffix):
    path = moved_to(home, sitk.GetImageFromArray(stored()), f"a{suffix}")
    path.write_bytes(path.read_bytes().replace(b"a.raw", "Zoë 1.raw".encode()))
    path.with_suffix(".raw").rename(path.with_name("Zoë 1.raw"))
    assert np.corrcoef(read_mammogram(path).pixels.ravel(), stored().ravel())[0, 1] > 0.999


def test_pictures_and_frames_that_only_simpleitk_decodes_are_read_there(home, monkeypatch):
    deep = np.dstack([stored()] * 3)
    assert np.array_equal(read_picture(str(moved_to(home, sitk.GetImageFromArray(deep, isVector=True), "a.png"))), deep)
    monkeypatch.setattr(decoders, "find_spec", lambda name: None)  # As in Slicer.
    assert np.array_equal(read_stored(write_dicom(home / "a.dcm", stored(), syntax=JPEGLosslessSV1)), stored())


@pytest.fixture
def appends_in_two_steps(monkeypatch):
    """Windows's C library appends by seeking to the end and then writing, and another writer can come between."""

    class Appending(FileIO):
        def write(self, content):
            self.seek(0, os.SEEK_END)
            time.sleep(0.005)
            return super().write(content)

    def opened(path, mode="r", *arguments, real=Path.open, **options):
        if mode != "ab":
            return real(path, mode, *arguments, **options)
        return Appending(os.open(path, os.O_WRONLY | os.O_CREAT), "w")

    monkeypatch.setattr(Path, "open", opened)


@pytest.mark.usefixtures("appends_in_two_steps")
def test_two_readers_at_once_lose_no_decision(tmp_path):
    path, exams = tmp_path / "cohort.decisions.jsonl", [visit(name=str(number)) for number in range(10)]

    def decide(reader):
        decisions = Decisions(path)
        for exam in exams:
            decisions.record(replace(decisions.current(exam, reader), category="b"))

    with ThreadPoolExecutor() as threads:
        list(threads.map(decide, "AB"))
    assert len([*Decisions(path)]) == 20
    assert [*tmp_path.iterdir()] == [path]


@pytest.mark.usefixtures("appends_in_two_steps")
def test_two_runs_at_once_lose_no_line_of_their_journal(tmp_path):
    path, exam = tmp_path / "run.journal.jsonl", visit()

    def write(run):
        with open_journal(path) as journal:
            for number in range(10):
                journal.append(f"{run}{number}", exam)

    with ThreadPoolExecutor() as threads:
        list(threads.map(write, "ab"))
    with open_journal(path) as journal:
        assert [journal[f"{run}{number}"] for run in "ab" for number in range(10)] == [exam] * 20
