"""The warm child process that runs the model. Python threads starve in Slicer, so this is a QProcess."""

import logging
import shutil
from pathlib import Path

import qt

import MammoDensityLib
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.worker.protocol import Reply, Request, decode, encode

from .job import Job

_LOG_KEPT_BYTES = 1500
_PATIENCE_MS = 10_000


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
            raise MammoDensityError("Another job is running. Wait for it, or cancel it.")

    def submit(self, request: Request, job: Job) -> None:
        self.check_idle()
        if self.process.state() == qt.QProcess.NotRunning:
            self._start()
        self.job, self._log = job, b""
        self.process.write(encode(request))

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
            raise MammoDensityError("Cannot find PythonSlicer on the PATH. Start Slicer through its launcher.")
        self._unread = b""
        self.process.start(python, ["-m", "MammoDensityLib.worker"])
        if not self.process.waitForStarted(_PATIENCE_MS):
            raise MammoDensityError(f"Cannot start {python}: {self.process.errorString()}")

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
        job.notices += reply.notices
        if reply.error is not None:
            self.job = None
            job.fail(reply.error)
        elif reply.answer is not None:
            self.job = None
            job.finish(dict(reply.answer))
        else:
            job.report(reply.stage, reply.done, reply.total)

    def _read_log(self) -> None:
        text = self.process.readAllStandardError().data()
        self._log = (self._log + text)[-_LOG_KEPT_BYTES:]
        if text.strip():
            logging.debug("MammoDensity's worker: %s", text.decode(errors="replace").rstrip())

    def _on_exit(self, code: int, status: int) -> None:
        job, self.job = self.job, None
        if job is None:
            return
        how = "was killed or crashed" if status == qt.QProcess.CrashExit else f"ended with exit code {code}"
        message = (
            f"The analysis process {how} (last step: {job.stage}). The system does this when memory runs out: "
            "close other programs or studies, and click again."
        )
        log = self._log.decode(errors="replace").strip()
        job.fail(f"{message}\n\nIts last output:\n{log}" if log else message)
