"""The first Analyze in a fresh Slicer. pip is recorded, not run."""

import sys
import tomllib
from importlib import metadata
from pathlib import Path
from subprocess import CalledProcessError

import pytest
from packaging.requirements import Requirement

from MammoDensityLib import MammoDensityError


class Machine:
    def __init__(self):
        self.absent = {"onnxruntime", "safetensors", "torch"}
        self.questions, self.installs, self.agrees, self.online, self.idle = [], [], True, True, True
        self.meanwhile = lambda: None

    def confirm(self, text, windowTitle=None):
        self.questions.append(text)
        return self.agrees

    def isPipInstallInProgress(self):
        return not self.idle

    def pip_check(self, requirement):
        return Requirement(requirement).name not in self.absent

    def pip_ensure(self, requirements, constraints=None, prompt_install=True, **options):
        assert not prompt_install
        self.meanwhile()  # The real one runs the event loop.
        if not self.online:
            raise CalledProcessError(1, "pip")
        self.installs.append((requirements, constraints.read_text().split()))
        self.absent -= {Requirement(each).name for each in requirements}


@pytest.fixture
def machine(app, logic, phantom, monkeypatch):
    machine = Machine()
    monkeypatch.setattr(app.slicer.util, "confirmOkCancelDisplay", machine.confirm)
    monkeypatch.setitem(sys.modules, "slicer.packaging", machine)
    logic.load(next(phantom.iterdir()))
    return machine


def test_the_first_analyze_asks_once_installs_alone_and_pins_what_slicer_has(app, panel, logic, machine):
    def try_again():
        assert not any(each.enabled for each in (panel.analyze_button, panel.folder.run_button, panel.studies))
        with pytest.raises(MammoDensityError, match="being installed"):
            type(logic)().analyze()

    machine.meanwhile = try_again
    for _ in range(2):
        app.click(panel.analyze_button)
    [question], [(runtime, pins), (others, same_pins)] = machine.questions, machine.installs
    assert "needs onnxruntime, safetensors," in question
    assert (runtime, others, same_pins) == (["onnxruntime>=1.23.2,<1.24"], ["safetensors>=0.4"], pins)
    assert {f"{name}=={metadata.version(name)}" for name in ("numpy", "scipy", "pydicom", "pillow", "pip")} <= set(pins)
    assert not any(pin.startswith(("onnxruntime==", "safetensors==")) for pin in pins)
    assert logic.result() is not None


@pytest.mark.parametrize(
    ("off", "message"),
    [("agrees", "Nothing was installed"), ("online", "Check the network"), ("idle", "being installed")],
)
def test_an_installation_that_does_not_happen_is_explained(app, panel, machine, off, message):
    setattr(machine, off, False)
    app.click(panel.analyze_button)
    assert message in panel.activity.error.text
    assert machine.installs == []
    assert panel.analyze_button.enabled


def test_the_bounds_are_those_of_the_package(app):
    from MammoDensitySlicer.dependencies import LOWEST_VERSIONS

    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert {f"{name}>={version}" for name, version in LOWEST_VERSIONS.items()} <= set(project["dependencies"])
