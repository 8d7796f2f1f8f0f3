"""The DICOM node: how soon the report is at the PACS, four senders at once, and its memory over many studies.

python -m Testing.benchmarks.node DATA [--studies 2000]
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
import pydicom
from pydicom import uid

from MammoDensityLib import report
from Testing.pacs.network import Archive, Serving, send, study, until

WAIT = 1


def real_study(data):
    images, study_uid = [*map(pydicom.dcmread, sorted(data.glob("dicom/rsna-10008/*.dcm")))], uid.generate_uid()
    for image in images:
        image.SOPClassUID = uid.DigitalMammographyXRayImageStorageForPresentation
        image.PatientID = image.StudyInstanceUID = study_uid
        image.SOPInstanceUID = uid.generate_uid()
    return images


def latency(data, folder):
    with Archive() as archive, Serving(folder / "latency", "--send", archive.address, wait=WAIT) as node:
        reports, wholes = [], []
        for number in range(1, 7):
            images = real_study(data)
            send(node.port, images)
            quiet = time.monotonic() + WAIT
            until(lambda images=images: archive.of(images))
            reports.append(time.monotonic() - quiet)
            until(lambda number=number: len(archive.objects) == 6 * number)
            wholes.append(time.monotonic() - quiet)
    print(f"After the wait, the report is at the PACS in {median(reports):.1f} s (at most {max(reports):.1f}),")
    print(f"and all six objects in {median(wholes):.1f} s.")


def memory(count, folder):
    """Each study is one small image, and gets a report. Four senders bring them."""
    arrived = set()

    def answer(dataset):
        arrived.add(dataset.StudyInstanceUID)
        archive.objects.clear()
        return 0

    def one(number):
        return send(node.port, study(f"P{number // 2}", f"202{number % 2}0301", rows=200)[:1])

    with (
        Archive(answer=answer) as archive,
        Serving(folder / "memory", "--send", archive.address, "--outputs", "sr") as node,
    ):
        process, step = psutil.Process(node.process.pid), count // 5
        for first in range(0, count, step):
            with ThreadPoolExecutor(4) as senders:
                assert {*map(tuple, senders.map(one, range(first, first + step)))} == {(0,)}
            until(lambda first=first: len(arrived) == first + step, 3600)
            megabytes = sum(each.memory_info().rss for each in (process, *process.children())) / 1e6
            print(f"{first + step:,} studies: {megabytes:.0f} MB", flush=True)
    size = sum(path.stat().st_size for path in node.store.rglob("*")) / 1e3 / len(arrived)
    print(f"The store has {len(report(node.store).exams):,} exams, in {size:.0f} kB each.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--studies", type=int, default=2000, help="0 for none")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        latency(options.data, Path(scratch))
        if options.studies:
            memory(options.studies, Path(scratch))
