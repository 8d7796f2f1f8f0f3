"""How the whole command behaves as a cohort grows: its time, and the memory of all its processes."""

import csv
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pydicom
from pydicom.uid import generate_uid

from MammoDensityLib.exams.scan import scan
from MammoDensityLib.phantom import write_exam

COMMAND = (sys.executable, "-c", "import sys; from MammoDensityLib.cli import main; sys.exit(main())")
"""What the command `mammodensity` does, with the checkout that is the current folder."""


def write_copies(paths, folder, copies):
    """Each copy of the files is a new patient's study. The pixel data is not touched."""
    for number, path in enumerate(paths):
        dataset = pydicom.dcmread(path)
        study, patient = dataset.StudyInstanceUID, dataset.PatientID
        for copy in range(copies):
            dataset.PatientID = f"{patient}-{copy}"
            dataset.StudyInstanceUID = generate_uid(entropy_srcs=[study, str(copy)])
            dataset.SOPInstanceUID = generate_uid()
            (folder / str(copy)).mkdir(parents=True, exist_ok=True)
            dataset.save_as(folder / str(copy) / f"{number}.dcm")
    return folder


def scan_seconds(folder, files):
    """To find, read and group this many small DICOM files, four to a study."""
    archive = write_copies(write_exam(folder / "exam", rows=64), folder / "archive", files // 4)
    started = time.perf_counter()
    inventory = scan([archive])
    seconds = time.perf_counter() - started
    assert len(inventory.exams) == files // 4, inventory.skipped[:1]
    return seconds


def cohort_run(exams, count, folder, checkout=None):
    """Seconds and peak bytes for ``count`` patients, who take the lists of files in ``exams`` in turn."""
    folder.mkdir()
    with (folder / "cohort.csv").open("w", newline="") as file:
        rows = ((path.absolute(), patient, 1) for patient in range(count) for path in exams[patient % len(exams)])
        csv.writer(file).writerows([("path", "patient_id", "exam_id"), *rows])
    outputs = (part for kind in ("csv", "json", "html") for part in (f"--{kind}", folder / f"result.{kind}"))
    measured = _watched(checkout, "analyze", "--manifest", folder / "cohort.csv", *outputs)
    assert len((folder / "result.csv").read_bytes().splitlines()) == 1 + count
    return measured


def _watched(checkout, *arguments):
    """The peak is of the summed resident memory, which counts shared libraries once for each process."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen([*COMMAND, *arguments], cwd=checkout, stdout=subprocess.DEVNULL) as command:
        root = psutil.Process(command.pid)
        while command.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (root, *root.children(recursive=True))))
            time.sleep(0.1)
    assert command.returncode == 0
    return time.perf_counter() - started, peak
