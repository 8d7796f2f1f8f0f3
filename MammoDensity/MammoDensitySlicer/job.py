"""One request to the worker, from its start to its answer."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from MammoDensityLib.errors import MammoDensityError


class Job:
    """A job is running until it has a ``value`` or an ``error``, or is ``cancelled``.

    ``stage``, ``done`` and ``total`` are its progress, with a total of 0 while none is known. ``notices`` are what
    the user should know about a job that went well.
    """

    def __init__(self, conclude: Callable[[dict[str, Any]], Any]) -> None:
        self.running, self.cancelled = True, False
        self.stage, self.done, self.total = "Starting", 0, 0
        self.notices: list[str] = []
        self.value: Any = None
        self.error: str | None = None
        self._conclude = conclude
        self._watchers: list[Callable[[Job], None]] = []

    def watch(self, watcher: Callable[["Job"], None]) -> None:
        """Call ``watcher(job)`` now and at every change."""
        self._watchers.append(watcher)
        watcher(self)

    def wait(self) -> Any:
        """For scripts: the value, or the error raised. The window stays alive meanwhile."""
        timer = qt.QTimer()
        timer.start(100)  # Or the event that ends the job could be followed by an endless wait for another.
        while self.running:
            slicer.app.processEvents(qt.QEventLoop.WaitForMoreEvents)
        timer.stop()
        if self.error or self.cancelled:
            raise MammoDensityError(self.error or "Cancelled.")
        return self.value

    def report(self, stage: str, done: int, total: int) -> None:
        self.stage, self.done, self.total = stage, done, total
        self._changed()

    def finish(self, answer: dict[str, Any]) -> None:
        try:
            self.value = self._conclude(answer)
        except Exception as error:  # Whatever went wrong, a job that never ended would hang the panel.
            self.fail(str(error) if isinstance(error, MammoDensityError) else repr(error))
        else:
            self._end()

    def fail(self, error: str) -> None:
        self.error = error
        self._end()

    def abandon(self) -> None:
        self.cancelled = True
        self._end()

    def _end(self) -> None:
        self.running = False
        self._changed()

    def _changed(self) -> None:
        for watcher in self._watchers:
            watcher(self)
