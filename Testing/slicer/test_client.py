"""The worker as the panel meets it: warm, cancelled, killed, or left behind by its scene."""

import os
import signal
import subprocess
import tempfile

import pytest

from MammoDensityLib import MammoDensityError


def interpreter_of(app, logic):
    """The process id of the launcher's child."""
    command = ["pgrep", "-P", str(logic.worker.process.processId())]
    app.run_until(lambda: subprocess.run(command, capture_output=True).stdout)
    return int(subprocess.check_output(command))


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    return tmp_path / "temporary"


def test_the_worker_stays_warm_and_reports_progress_while_the_window_lives(app, panel, logic, phantom, scratch):
    app.load(phantom)
    app.click(panel.analyze_button)
    assert logic.result() is not None
    interpreter = interpreter_of(app, logic)
    panel.analyze_button.click()
    assert (panel.activity.cancel_button.visible, panel.analyze_button.enabled) == (True, False)
    with pytest.raises(MammoDensityError, match="Another job is running"):
        logic.analyze()
    seen = []
    logic.worker.job.watch(lambda job: seen.append(panel.activity.status.text))
    app.run_until(lambda: logic.worker.job is None)
    assert {f"Analysing: {done} of 4" for done in range(5)} <= set(seen)
    assert interpreter_of(app, logic) == interpreter
    assert list(scratch.iterdir()) == []


def test_every_interruption_ends_the_worker_and_the_next_click_works(app, panel, logic, phantom, scratch):
    interruptions = {
        "Cancelled.": lambda interpreter: panel.activity.cancel_button.click(),
        "memory runs out": lambda interpreter: os.kill(interpreter, signal.SIGKILL),
        "Drop a folder": lambda interpreter: app.scene.Clear(),
    }
    for message, interrupt in interruptions.items():
        app.load(phantom)
        logic.cancel()  # So that the job is still starting when it is interrupted.
        panel.analyze_button.click()
        interpreter = interpreter_of(app, logic)
        interrupt(interpreter)
        app.run_until(lambda: logic.worker.job is None and has_ended(interpreter), seconds=60)  # noqa: B023
        app.settle()
        assert message in app.text()
        assert app.scene.GetNumberOfNodesByClass("vtkMRMLTableNode") == 0
        assert list(scratch.iterdir()) == []
    app.load(phantom)
    app.click(panel.analyze_button)
    assert logic.result() is not None


def test_a_worker_that_cannot_start_shows_its_last_words(app, phantom, tmp_path, monkeypatch):
    from MammoDensitySlicer.logic import MammoDensityLogic

    logic = MammoDensityLogic()
    logic.load(phantom)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MammoDensityError, match="Cannot find PythonSlicer"):
        logic.analyze().wait()
    (tmp_path / "PythonSlicer").write_text("#!/bin/sh\necho 'ImportError: DLL load failed' >&2\nexit 3\n")
    (tmp_path / "PythonSlicer").chmod(0o755)
    with pytest.raises(MammoDensityError, match=r"(?s)stopped with an error.*DLL load failed"):
        logic.analyze().wait()
