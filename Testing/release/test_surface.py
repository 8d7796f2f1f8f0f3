"""A script that was written for the release still runs."""

import json
from pathlib import Path

import pytest

import MammoDensityLib
from Testing.release import surface
from Testing.release.compare import broken_calls
from Testing.release.runs import FIXTURES

RELEASED = json.loads((FIXTURES / "surface.json").read_bytes())


@pytest.fixture(scope="module")
def flags():
    return surface.flags(Path(__file__).parents[2] / "training" / "train.py")


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_every_flag_takes_what_it_took_and_has_its_default(flags, command):
    released = RELEASED["flags"][command]
    for flag, old in released.items():
        new = flags[command][flag]
        assert (new["values"], new["default"]) == (old["values"], old["default"]), flag
        assert new["repeats"] >= old["repeats"], flag
        assert not new["choices"] or set(new["choices"]) >= set(old["choices"] or [None]), flag
    required = {flag for flag, new in flags[command].items() if new["required"]}
    assert required <= {flag for flag, old in released.items() if old["required"]}


def test_every_public_name_imports():
    assert set(RELEASED["names"]) <= set(MammoDensityLib.__all__)
    assert issubclass(MammoDensityLib.MammoDensityError, Exception)


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_every_call_means_what_it_did(name):
    assert broken_calls(RELEASED["signatures"][name], surface.signatures()[name]) == []


def test_a_result_has_every_attribute():
    result = MammoDensityLib.Result.from_dict(json.loads((FIXTURES / "outputs" / "default.json").read_bytes()))
    assert set(RELEASED["attributes"]) <= surface.attributes(result)
