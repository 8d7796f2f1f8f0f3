"""A warm child process, for the model or for decoding. Python threads starve in Slicer, so this is a QProcess."""

import logging
import shutil
import tempfile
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
        self.process.start(python, ["-m", "MammoDensityLib.worker"])
        if not self.process.waitForStarted(_PATIENCE_MS):
            cause = self.process.errorString()
            raise MammoDensityError(_("Cannot start {program}: {cause}").format(program=python, cause=cause))

    def _read_replies(self) -> None:
        *lines, self._unread = (self._unread + self.process.readAllStandardOutput().data()).split(b"\n")
        for line in lines:
            # Anything else is the launcher's, which shares the pipe.
            if self.job and line.startswith(b'{"format_version"'):
                self._deliver(self.job, line)

    def _deliver(self, job: Job, line: bytes) -> None:
        try:
            reply = decode(Reply, line)
        except MammoDensityError as error:
            reply = Reply(error=str(error))
        if reply.error is not None or reply.answer is not None:
            self.job = None
        job.receive(reply)

    def _read_log(self) -> None:
        text = self.process.readAllStandardError().data()
        self._log = (self._log + text)[-_LOG_KEPT_BYTES:]
        if text.strip():
            logging.debug("MammoDensity's worker: %s", text.decode(errors="replace").rstrip())

    def _on_exit(self, code: int, status: int) -> None:
        job, self.job = self.job, None
        if job is None:
            return
        if status == qt.QProcess.CrashExit:
            how = _("The analysis process was killed or crashed (last step: {stage}).").format(stage=job.stage)
        else:
            how = _("The analysis process ended with exit code {code} (last step: {stage}).")
            how = how.format(code=code, stage=job.stage)
        why = _("The system does this when memory runs out: close other programs or studies, and click again.")
        log = self._log.decode(errors="replace").strip()
        last_words = "\n\n" + _("Its last output:") + f"\n{log}" if log else ""
        job.receive(Reply(error=f"{how} {why}{last_words}"))
