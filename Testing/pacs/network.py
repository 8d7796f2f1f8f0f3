"""Studies, a running node, and real peers for it: Orthanc, DCMTK and pynetdicom, all on loopback."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pydicom
from pydicom.uid import generate_uid
from pynetdicom import AE, AllStoragePresentationContexts, evt

from MammoDensityLib.phantom import write_exam
from Testing.conftest import missing

HOST = "127.0.0.1"
COMMAND = [sys.executable, "-c", "import sys; from MammoDensityLib.cli import main; sys.exit(main())"]


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def until(condition, seconds=90):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "It did not happen in time."
        time.sleep(0.05)
    return value


def is_open(port):
    with suppress(OSError), socket.create_connection((HOST, port), 1):
        return True
    return False


def system_tool(name):
    """Not pynetdicom's program of the same name."""
    folders = [each for each in os.get_exec_path() if not Path(each, "qrscp").exists()]
    return shutil.which(name, path=os.pathsep.join([*folders, "/usr/sbin"])) or missing(f"{name} is absent")


@cache
def _phantom(density, rows):
    with TemporaryDirectory() as folder:
        return [*map(pydicom.dcmread, write_exam(folder, density, rows=rows))]


def study(patient="P1", day="20240301", density=40, rows=320, **attributes):
    """R CC, L CC, R MLO and L MLO, with new UIDs."""
    images, uid = deepcopy(_phantom(density, rows)), generate_uid()
    own = {"PatientID": patient, "PatientName": "Doe^Jane", "StudyDate": day, "StudyInstanceUID": uid} | attributes
    for image in images:
        image.update({"SeriesInstanceUID": generate_uid(), "SOPInstanceUID": generate_uid()} | own)
        image.file_meta.MediaStorageSOPInstanceUID = image.SOPInstanceUID
    return images


def saved(images, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for image in images:
        image.save_as(folder / f"{image.SOPInstanceUID}.dcm", enforce_file_format=True)
    return folder


def send(port, images, title="SCANNER", **options):
    """The statuses, or ``None`` without an association."""
    entity = AE(title)
    for pair in {(image.SOPClassUID, image.file_meta.TransferSyntaxUID) for image in images}:
        entity.add_requested_context(*pair)
    association = entity.associate(HOST, port, **options)
    if not association.is_established:
        return None
    statuses = [association.is_established and association.send_c_store(image).get("Status") for image in images]
    association.release()
    return statuses


class Serving:
    """``mammodensity serve``, as a process."""

    def __init__(self, store, *options, port=0, wait=0.5, **popen):
        self.store, self._log = store, store.with_name(f"{store.name}-{time.monotonic_ns()}.log")
        command = [*COMMAND, "serve", "--store", store, "--port", port, "--wait", wait, *options]
        with self._log.open("w") as log:
            self.process = subprocess.Popen([*map(str, command)], stdout=log, stderr=log, **popen)
        until(lambda: "are waiting" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.port = int(re.search(r"port (\d+)", self.log)[1])

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    def finished(self, images, times=1):
        until(lambda: self.log.count(f"Study {images[0].StudyInstanceUID}: ") >= times)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.kill()
        self.process.wait()
        if failure:
            print(self.log)


class Archive:
    """A storage service that keeps every object by its UID, as a PACS does. ``answer`` gives each one's status."""

    def __init__(self, port=0, answer=lambda dataset: 0, tls=None):
        self.objects, self._answer, entity = {}, answer, AE("PACS")
        entity.supported_contexts, entity.maximum_pdu_size = AllStoragePresentationContexts, 0
        handlers = [(evt.EVT_C_STORE, self._keep)]
        self._server = entity.start_server((HOST, port), block=False, ssl_context=tls, evt_handlers=handlers)
        self.address = f"PACS@{HOST}:{self._server.server_address[1]}"

    def of(self, images, modality="SR"):
        own = (each for each in [*self.objects.values()] if each.StudyInstanceUID == images[0].StudyInstanceUID)
        return [each for each in own if each.Modality == modality]

    def _keep(self, event):
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        if (status := self._answer(dataset)) == 0:
            self.objects[dataset.SOPInstanceUID] = dataset
        return status

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.ae.shutdown()


@contextmanager
def running(command, port, folder):
    with (folder / f"{port}.log").open("w") as log:
        process = subprocess.Popen([*map(str, command)], cwd=folder, stdout=log, stderr=log)
    try:
        until(lambda: is_open(port))
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def orthanc(folder, settings):
    """Yields what asks its REST API, which answers loopback alone."""
    web = free_port()
    (folder / "orthanc.json").write_text(json.dumps(settings | {"HttpPort": web, "SyncStorageArea": False}))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with running([system_tool("Orthanc"), "orthanc.json"], web, folder):
        until(lambda: is_open(settings["DicomPort"]))
        yield lambda path, body=None: json.load(opener.open(f"http://{HOST}:{web}/{path}", body))
