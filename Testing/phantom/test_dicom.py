import shutil
import subprocess
import sys

import pydicom
import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.exams.scan import scan
from MammoDensityLib.phantom import write_exam
from Testing.conftest import missing


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return write_exam(tmp_path_factory.mktemp("phantom"), rows=300)


def test_it_reads_as_one_digital_exam_of_four_views(paths):
    inventory = scan(paths)
    (exam,) = inventory.exams
    assert not inventory.skipped
    assert {(image.laterality, image.view, image.kind) for image in exam.images} == {
        (side, view, "ffdm") for side in "RL" for view in ("CC", "MLO")
    }


def test_dciodvfy_finds_no_error(paths):
    if not shutil.which("dciodvfy"):
        missing("dciodvfy is absent; install dicom3tools")
    for path in paths:
        report = subprocess.run(["dciodvfy", path], capture_output=True, text=True, check=True).stderr
        assert "MammographyImageForPresentation" in report
        assert "Error" not in report


def test_the_header_and_the_pixels_are_marked(paths):
    dataset = pydicom.dcmread(paths[1])
    assert "SYNTHETIC" in dataset.PatientID
    assert "No person was imaged" in dataset.ImageComments
    assert dataset.pixel_array[:40, -80:].max() > 2000


def test_the_same_arguments_give_the_same_files_and_others_another_study(paths, tmp_path):
    assert [path.read_bytes() for path in write_exam(tmp_path, rows=300)] == [path.read_bytes() for path in paths]
    assert len(scan([*paths, *write_exam(tmp_path, 10, rows=300)]).exams) == 2


def test_an_impossible_density_is_refused(tmp_path):
    with pytest.raises(MammoDensityError, match="between 0 and 100%; found 140"):
        write_exam(tmp_path, 140)


def test_it_needs_nothing_that_slicer_lacks(tmp_path):
    script = """
import sys
from MammoDensityLib.phantom import write_exam
write_exam(sys.argv[1], rows=64)
print({"torch", "sklearn", "matplotlib", "imagecodecs"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).strip() == "set()"
