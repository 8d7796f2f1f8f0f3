"""Progress, Cancel and the outcome of an action, shown where it was started. Errors need no pop-up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import qt
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError

from ..job import Job
from ..widgets import ALARM, SMALL, Widget, button, column, label, row, say
from ..wording import for_the_panel


class Activity:
    """``triggers`` are disabled while the job runs."""

    def __init__(self, *triggers: Widget) -> None:
        self.triggers = triggers
        self._job: Job | None = None
        self.bar = qt.QProgressBar()
        self.cancel_button = button(_("Cancel"), lambda: self._job.cancel() if self._job else None)
        self.running = row(self.bar, self.cancel_button, stretch=0)
        self.status, self.error = label(scale=SMALL), label(style=ALARM)
        self.widget = column(self.running, self.status, self.error)
        self.running.hide()
        self.tell()

    def tell(self, status: str = "", error: str = "") -> None:
        say(self.status, for_the_panel(status))
        say(self.error, for_the_panel(error))
        self.widget.visible = bool(status or error)

    def forget(self) -> None:
        """The last outcome, but not the progress of a job that is running."""
        if not (self._job and self._job.running):
            self.tell()

    @contextmanager
    def attempt(self) -> Iterator[None]:
        self.tell()
        try:
            yield
        except MammoDensityError as error:
            self.tell(error=str(error))
        except Exception as error:
            self.tell(error=f"{type(error).__name__}: {error}\n" + _("The Python console has the details."))
            raise

    def start(self, submit: Callable[[], Job], done: Callable[[Any], str | None]) -> Job | None:
        """``done`` gets the value of a job that went well, and may return words for the status, or raise."""
        if self._job and self._job.running:  # A drop on the window needs no trigger.
            say(self.error, _("Another job is running. Wait for it, or cancel it."))
            return None
        self._job = None
        with self.attempt():
            self._job = submit()
            self._job.watch(lambda job: self._show(job, done))
        return self._job

    def _show(self, job: Job, done: Callable[[Any], str | None]) -> None:
        self._enable(not job.running)
        self.running.visible = job.running
        if job.running:
            self.bar.setRange(0, job.total)
            self.bar.value = job.done
            counted = _("{stage}: {done:,} of {total:,}").format(stage=job.stage, done=job.done, total=job.total)
            self.tell(counted if job.total else f"{job.stage}…")
        elif job.cancelled:
            self.tell(_("Cancelled."))
        elif job.error:
            self.tell(error=job.error)
        else:
            with self.attempt():
                self.tell("\n".join(filter(None, (done(job.value), *dict.fromkeys(job.notices)))))

    def _enable(self, enabled: bool) -> None:
        for trigger in self.triggers:
            trigger.enabled = enabled
