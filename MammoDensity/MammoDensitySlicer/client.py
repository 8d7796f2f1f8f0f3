"""A warm child process, for the model or for decoding. Python threads starve in Slicer, so this is a QProcess."""

import logging
import re
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _

import MammoDensityLib
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.worker import USERS_CERTIFICATES
from MammoDensityLib.worker.protocol import Reply, Request, decode, encode, voxels_file

from .job import Job
from .scene.images import Image

_LOG_KEPT_BYTES = 1500
_PATIENCE_MS = 10_000


def send_voxels(images: Sequence[Image], scratch: str) -> None:
    for index, image in enumerate(images):
        if image.volume.used:
            np.save(voxels_file(scratch, index), image.voxels)


class WorkerClient:
    """Runs one job at a time. The worker starts with the first job, and again after it was stopped or died."""

    def __init__(self) -> None:
        self.job: Job | None = None
        self._unread = self._log = b""
        self._inbox: deque[tuple[Job, Reply]] = deque()
        self._delivering = False
        self.process = qt.QProcess()
        # `python -m` looks in the working directory first, which finds this very copy of the library.
        self.process.setWorkingDirectory(str(Path(MammoDensityLib.__file__).parents[1]))
        self.process.connect("readyReadStandardOutput()", self._read_replies)
        self.process.connect("readyReadStandardError()", self._read_log)
        self.process.connect("finished(int,QProcess::ExitStatus)", self._on_exit)

    def check_idle(self) -> None:
        if self.job:
            raise MammoDensityError(_("Another job is running. Wait for it, or cancel it."))

    def submit(
        self,
        request: Request,
        conclude: Callable[[dict[str, Any], str], Any],
        *,
        fill: Callable[[str], object] = lambda scratch: None,
        hear: Callable[[Reply, str], None] = lambda reply, scratch: None,
        ends_with_scene: bool = False,
    ) -> Job:
        """``fill`` runs first, ``hear`` at every reply, and ``conclude`` makes the job's value of the answer.

        Each gets the scratch folder, which holds patients' pixels and goes with the job.
        """

        def digest(reply: Reply) -> Any:
            hear(reply, scratch)
            return None if reply.answer is None else conclude(dict(reply.answer), scratch)

        self.check_idle()
        scratch, scene, job = tempfile.mkdtemp(prefix="MammoDensity-"), slicer.mrmlScene, Job(digest, self.stop)
        job.watch(lambda job: None if job.running else shutil.rmtree(scratch, ignore_errors=True))
        if ends_with_scene:
            observer = scene.AddObserver(scene.StartCloseEvent, lambda caller, event: job.cancel())
            job.watch(lambda job: None if job.running else scene.RemoveObserver(observer))
        try:
            fill(scratch)
            if self.process.state() == qt.QProcess.NotRunning:
                self._start()
        except OSError as error:
            message = _("Cannot write to the temporary folder {folder}: {cause}")
            job.receive(Reply(error=message.format(folder=scratch, cause=error.strerror or error)))
        except MammoDensityError as error:
            job.receive(Reply(error=str(error)))
        else:
            self.job, self._log = job, b""
            self.process.write(encode(replace(request, scratch=scratch)))
        return job

    def stop(self) -> None:
        """End the worker, and with it the job."""
        job, self.job = self.job, None
        if self.process.state() != qt.QProcess.NotRunning:
            # PythonSlicer is a launcher, and killing it spares the interpreter. That ends when its stdin closes.
            self.process.closeWriteChannel()
            self.process.kill()
            self.process.waitForFinished(_PATIENCE_MS)
        if job:
            job.abandon()

    def _start(self) -> None:
        python = shutil.which("PythonSlicer")
        if python is None:
            raise MammoDensityError(_("Cannot find PythonSlicer on the PATH. Start Slicer through its launcher."))
        self._unread = b""
        environment = qt.QProcessEnvironment.systemEnvironment()
        environment.insert(USERS_CERTIFICATES, slicer.app.startupEnvironment().value("SSL_CERT_FILE"))
        self.process.setProcessEnvironment(environment)
        self.process.start(python, ["-m", "MammoDensityLib.worker"])
        if not self.process.waitForStarted(_PATIENCE_MS):
            cause = self.process.errorString()
            raise MammoDensityError(_("Cannot start {program}: {cause}").format(program=python, cause=cause))

    def _read_replies(self) -> None:
        *lines, self._unread = (self._unread + self.process.readAllStandardOutput().data()).split(b"\n")
        for line in lines:
            # Anything else is the launcher's, which shares the pipe.
            if line.startswith(b'{"format_version"'):
                try:
                    self._post(decode(Reply, line))
                except MammoDensityError as error:
                    self._post(Reply(error=str(error)))

    def _post(self, reply: Reply) -> None:
        """Replies are handled outside QProcess's signals. An event loop inside one, such as a dialog's, can hang."""
        if self.job:
            self._inbox.append((self.job, reply))
            qt.QTimer.singleShot(0, self._deliver)

    def _deliver(self) -> None:
        """One reply after the other, although Slicer's progress dialogs run the event loop when a node is added."""
        if self._delivering:
            return
        self._delivering = True
        try:
            while self._inbox:
                job, reply = self._inbox.popleft()
                if job is self.job:
                    if reply.error is not None or reply.answer is not None:
                        self.job = None
                    job.receive(reply)
        finally:
            self._delivering = False

    def _read_log(self) -> None:
        text = self.process.readAllStandardError().data()
        self._log = (self._log + text)[-_LOG_KEPT_BYTES:]
        if text.strip():
            logging.debug("MammoDensity's worker: %s", text.decode(errors="replace").rstrip())

    def _on_exit(self, code: int, status: int) -> None:
        """The launcher ends with 1 however the interpreter died, so only the log tells an error from a kill."""
        if self.job is None:
            return
        self._read_log()
        log = self._log.decode(errors="replace").strip()
        if re.search(r"^\w*Error\b", log, re.MULTILINE):
            message = _("The analysis process stopped with an error (last step: {stage}).")
        else:
            message = _(
                "The analysis process was killed or crashed (last step: {stage}). "
                "The system does this when memory runs out: close other programs or studies, and click again."
            )
        last_words = "\n\n" + _("Its last output:") + f"\n{log}" if log else ""
        self._post(Reply(error=message.format(stage=self.job.stage) + last_words))
