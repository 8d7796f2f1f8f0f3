"""The scenes and the scripting interface of the releases, as the scripts in Testing/release had them written."""

import json
from pathlib import Path

import numpy as np

from MammoDensityLib.models.folders import named
from Testing.release.compare import broken_calls, differences, read
from Testing.release.runs import FIXTURES
from Testing.release.runs_0_2 import FIXTURES_0_2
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
    logic.configure(models=[named(Path("default-1"))])
    assert differences(released, by_view(logic.analyze().wait().to_dict())) == []


def test_a_scene_opens_with_its_edited_mask_which_outlasts_an_analysis_and_can_be_reset(app, logic):
    released = by_view(read(FIXTURES_0_2 / "outputs" / "edited-mask.json"))
    app.open_scene(FIXTURES_0_2 / "edited-mask.mrb")
    assert differences(released, by_view(logic.result().to_dict()), exact=True) == []
    [mask] = [mask for mask in logic.masks.of() if mask.edited]
    assert (mask.name, mask.threshold, mask.area.source) == ("L MLO", 0.3, "edited")
    assert np.array_equal(mask.labels(), np.load(FIXTURES_0_2 / "edited-mask.npz")["labels"])
    logic.configure(models=[named(Path("default-2")), named(Path("tissue-1"))])
    assert differences(released, by_view(logic.analyze().wait().to_dict())) == []
    assert logic.masks.reset(mask.image).area.percent_dense < mask.area.percent_dense


def test_the_reasons_that_a_scene_stored_from_its_headers_keep_their_codes(app, logic):
    """Each study's patient is named after its code."""
    app.open_scene(FIXTURES_0_2 / "header-reasons.mrb")
    codes = {study.patient_id: logic.analyze(study).wait().exams[0].review_codes for study in logic.studies()}
    assert codes.keys() == {"screen_save", "lone_slice", "missing_slices"}
    assert all(code in found and "other" not in found for code, found in codes.items()), codes


def test_every_call_of_the_logic_means_what_it_did(logic):
    released = json.loads((FIXTURES / "surface.json").read_bytes())["slicer"]
    broken = {name: broken_calls(old, signature(getattr(logic, name))) for name, old in released.items()}
    assert not any(broken.values()), broken
