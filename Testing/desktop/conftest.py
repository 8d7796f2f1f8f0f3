"""Runs each test of the ``desktop_*.py`` files in a Slicer of its own, which alone can import them.

make test-desktop SLICER=PATH
"""

import ast
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from huggingface_hub import constants

from Testing.conftest import DATA, missing

HERE = Path(__file__).parent
MOST_SECONDS = 600


def pytest_collect_file(file_path, parent):
    if file_path.match("desktop_*.py") and parent.config.getoption("slicer"):
        return DesktopFile.from_parent(parent, path=file_path)


class DesktopFile(pytest.File):
    def collect(self):
        for node in ast.parse(self.path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.AsyncFunctionDef) and node.name.startswith("test_"):
                yield DesktopTest.from_parent(self, name=node.name)


class DesktopTest(pytest.Item):
    def runtest(self):
        if "real" in self.name.split("_") and not DATA.is_dir():
            missing("the real mammograms are absent; set MAMMODENSITY_DATA")
        if problem := run_in_slicer(self.config.getoption("slicer"), self.path, self.name):
            pytest.fail(problem, pytrace=False)

    def reportinfo(self):
        return self.path, None, self.name


def run_in_slicer(slicer, file, function):
    """What went wrong, if anything. The exit code says nothing: CTK can crash on quitting after its DICOM browser."""
    with tempfile.TemporaryDirectory() as home:
        outcome, log = Path(home, "outcome.txt"), Path(home, "output.txt")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "QT_"))} | {
            **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "DESKTOP_TEST_HOME"), home),
            "HF_HUB_CACHE": constants.HF_HUB_CACHE,
            "MAMMODENSITY_DATA": str(DATA),
            "DESKTOP_TEST": f"{file}::{function}",
            "DESKTOP_TEST_PYTHON": sys.executable,
        }
        command = [Path(slicer).absolute(), "--no-splash", "--disable-settings", "--ignore-slicerrc"]
        command += ["--additional-module-paths", HERE.parents[1] / "MammoDensity", "--python-script", HERE / "run.py"]
        with log.open("wb") as output:
            subprocess.run(command, env=environment, cwd=home, stdout=output, stderr=output, timeout=MOST_SECONDS)
        problem = outcome.read_text(encoding="utf-8") if outcome.exists() else "Slicer froze or crashed."
        return problem and f"{problem}\n\nSlicer's output:\n{log.read_text(errors='replace')[-6000:]}"
