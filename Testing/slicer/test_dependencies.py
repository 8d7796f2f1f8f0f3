"""The first Analyze in a Slicer that lacks PyTorch. pip and the PyTorch extension are recorded, not run."""

import os
import sys
import tomllib
from importlib import metadata
from pathlib import Path
from subprocess import CalledProcessError
from types import SimpleNamespace
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from packaging.requirements import Requirement


class Machine:
    def __init__(self):
        self.absent = {"torch", "safetensors"}
        self.questions, self.installs, self.agrees, self.online = [], [], True, True

    def confirm(self, text, windowTitle=None):
        self.questions.append(text)
        return self.agrees

    def pip_check(self, requirement):
        return Requirement(requirement).name not in self.absent

    def pip_ensure(self, requirements, prompt_install=True, prompt_restart=True, requester=None, skip_in_testing=True):
        assert not prompt_install
        for requirement in (each for each in requirements if not self.pip_check(each)):
            if not self.online:
                raise CalledProcessError(1, "pip")
            pins = Path(url2pathname(urlparse(os.environ["PIP_CONSTRAINT"]).path)).read_text().split()
            self.installs.append((requirement, pins))
            self.absent.remove(Requirement(requirement).name)

    def installTorch(self, askConfirmation=False, forceComputationBackend=None, torchVersionRequirement=None):
        self.pip_ensure([f"torch{torchVersionRequirement}"], prompt_install=False)
        self.absent.add("pip")  # Its installer wants an older one.


@pytest.fixture
def machine(app, panel, phantom, monkeypatch):
    machine = Machine()
    monkeypatch.delenv("PIP_CONSTRAINT", raising=False)
    monkeypatch.setattr(app.slicer.util, "confirmOkCancelDisplay", machine.confirm)
    monkeypatch.setitem(sys.modules, "slicer.packaging", machine)
    monkeypatch.setitem(sys.modules, "PyTorchUtils", SimpleNamespace(PyTorchUtilsLogic=lambda: machine))
    panel.load([phantom])
    return machine


def test_the_first_analyze_asks_once_and_pins_what_slicer_has(app, panel, logic, machine):
    assert machine.questions == []
    for _ in range(2):
        app.click(panel.analyze_button)
    [question] = machine.questions
    assert "needs torch, safetensors." in question
    assert [name for name, _ in machine.installs] == [
        "torch>=2.4",
        f"pip=={metadata.version('pip')}",
        "safetensors>=0.4",
    ]
    for _, pins in machine.installs:
        assert {f"{name}=={metadata.version(name)}" for name in ("numpy", "scipy", "pydicom", "pillow")} <= set(pins)
        assert not any(pin.startswith(("torch==", "safetensors==")) for pin in pins)
    assert "PIP_CONSTRAINT" not in os.environ
    assert logic.result() is not None


@pytest.mark.parametrize(("off", "message"), [("agrees", "Nothing was installed"), ("online", "Check the network")])
def test_an_installation_that_does_not_happen_is_explained(app, panel, machine, off, message):
    setattr(machine, off, False)
    app.click(panel.analyze_button)
    assert message in panel.activity.error.text
    assert machine.installs == []
    assert panel.analyze_button.enabled


def test_the_pytorch_extension_is_offered_when_it_is_missing(app, panel, machine, monkeypatch):
    asked = []
    manager = SimpleNamespace(installExtensionFromServer=lambda name, restart: asked.append((name, restart)) or True)
    monkeypatch.setattr(app, "extensionsManagerModel", lambda: manager, raising=False)
    monkeypatch.delitem(sys.modules, "PyTorchUtils")
    app.click(panel.analyze_button)
    assert asked == [("PyTorch", False)]
    assert "Restart Slicer" in panel.activity.error.text


def test_an_intel_mac_is_told_before_anything_is_downloaded(app, panel, machine, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    app.click(panel.analyze_button)
    assert "Intel build" in panel.activity.error.text
    assert machine.questions == []


def test_an_older_slicer_is_told_so(app, panel, machine, monkeypatch):
    monkeypatch.delitem(sys.modules, "slicer.packaging")
    app.click(panel.analyze_button)
    assert "needs 3D Slicer 5.12" in panel.activity.error.text


def test_the_bounds_are_those_of_the_package(app):
    from MammoDensitySlicer.dependencies import LOWEST_VERSIONS

    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert {f"{name}>={version}" for name, version in LOWEST_VERSIONS.items()} <= set(project["dependencies"])
