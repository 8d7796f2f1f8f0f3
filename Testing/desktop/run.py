"""Slicer's script for one test. A timer drives the test, so the only event loops are Slicer's own."""

import faulthandler
import os
import runpy
import sys
import traceback
from pathlib import Path

import qt
import slicer

sys.path.insert(0, str(Path(__file__).parents[2]))

FROZEN_SECONDS = 60


class Run:
    def __init__(self):
        from Testing.desktop.user import User

        file, name = os.environ["DESKTOP_TEST"].rsplit("::", 1)
        self.name, self.user, self.busy = name, User(Path(os.environ["DESKTOP_TEST_HOME"])), False
        self.test = self.whole(file, name)
        self.timer = qt.QTimer()
        self.timer.connect("timeout()", self.step)
        self.timer.start(20)

    async def whole(self, file, name):
        await self.user.sit_down()
        await runpy.run_path(file)[name](self.user)
        await self.user.rest()
        self.user.check_log()

    def step(self):
        faulthandler.dump_traceback_later(FROZEN_SECONDS, exit=True, file=sys.__stderr__)
        if self.busy:  # The test has called something that runs the event loop.
            return
        self.busy = True
        try:
            self.test.send(None)
        except StopIteration:
            self.end("")
        except BaseException as error:
            self.user.photograph(f"failed-{self.name}")
            report = traceback.TracebackException.from_exception(error, capture_locals=True)
            self.end("\n".join(line[:300] for line in "".join(report.format()).splitlines()))
        self.busy = False

    def end(self, problem):
        self.timer.stop()
        (self.user.home / "outcome.txt").write_text(problem, encoding="utf-8")
        while dialog := qt.QApplication.activeModalWidget():
            dialog.hide()
        slicer.util.exit()


run = Run()
