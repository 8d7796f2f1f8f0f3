"""One request to the worker, from its start to its answer."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.worker.protocol import Reply


class Job:
    """A job is running until it has a ``value`` or an ``error``, or is ``cancelled``.

    ``stage``, ``done`` and ``total`` are its progress, with a total of 0 while none is known. ``notices`` are what
    the user should know about a job that went well.
    """

    def __init__(self, digest: Callable[[Reply], Any], stop: Callable[[], None]) -> None:
        """``digest`` sees every reply, and makes the value of the last. ``stop`` ends the worker."""
        self.running, self.cancelled = True, False
        self.stage, self.done, self.total = _("Starting"), 0, 0
        self.notices: list[str] = []
        self.value: Any = None
        self.error: str | None = None
        self._digest, self._stop = digest, stop
        self._watchers: list[Callable[[Job], None]] = []

    def watch(self, watcher: Callable[["Job"], None]) -> None:
        """Call ``watcher(job)`` now and at every change."""
        self._watchers.append(watcher)
        watcher(self)

    def cancel(self) -> None:
        if self.running:
            self._stop()

    def wait(self, interactive: bool = True) -> Any:
        """The value, or the error raised. The window stays alive meanwhile, and takes clicks if ``interactive``.

        This runs an event loop of its own. It is for scripts, and for Slicer's readers, which must return their nodes.
        """
        waiting = qt.QEventLoop.WaitForMoreEvents
        timer = qt.QTimer()
        timer.start(100)  # Or the event that ends the job could be followed by an endless wait for another.
        while self.running:
            slicer.app.processEvents(waiting if interactive else waiting | qt.QEventLoop.ExcludeUserInputEvents)
        timer.stop()
        if self.error or self.cancelled:
            raise MammoDensityError(self.error or _("Cancelled."))
        return self.value

    def receive(self, reply: Reply) -> None:
        self.notices += reply.notices
        try:
            value = self._digest(reply)
        except Exception as error:  # Whatever went wrong, a job that never ended would hang the panel.
            self.error = str(error) if isinstance(error, MammoDensityError) else repr(error)
            return self._end() if reply.answer is not None else self._stop()
        if reply.answer is not None or reply.error is not None:
            self.value, self.error = value, reply.error
            self._end()
        else:
            self.stage, self.done, self.total = reply.stage or self.stage, reply.done, reply.total
            self._changed()

    def abandon(self) -> None:
        self.cancelled = self.error is None
        self._end()

    def _end(self) -> None:
        self.running = False
        self._changed()

    def _changed(self) -> None:
        for watcher in self._watchers:
            watcher(self)
