"""The scene and the scripting interface of the release. Testing/release/write_fixtures.py wrote both."""

import json
from pathlib import Path

import MammoDensityLib
from Testing.release.compare import broken_calls, differences
from Testing.release.runs import FIXTURES
from Testing.release.surface import signature


def by_view(document):
    """A scene names its images after their volumes, and the command line after their files."""
    [exam] = json.loads(json.dumps(document))["exams"]
    images = {image["laterality"] + image["view"]: image | {"path": ""} for image in exam["images"]}
    return exam | {"images": images}


def test_the_scene_opens_with_its_result_and_gives_it_again(app, logic):
    released = by_view(json.loads((FIXTURES / "outputs" / "default.json").read_bytes()))
    app.open_scene(FIXTURES / "scene.mrb")
    assert differences(released, by_view(logic.result().to_dict())) == []
    assert f"BI-RADS {released['birads']['category']}" in app.text()
    logic.configure(models=[Path(MammoDensityLib.__file__).with_name("pretrained") / "default-1"])
    assert differences(released, by_view(logic.analyze().wait().to_dict())) == []


def test_every_call_of_the_logic_means_what_it_did(logic):
    released = json.loads((FIXTURES / "surface.json").read_bytes())["slicer"]
    broken = {name: broken_calls(old, signature(getattr(logic, name))) for name, old in released.items()}
    assert not any(broken.values()), broken
