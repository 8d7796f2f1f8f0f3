import json
import shutil
import sys

import numpy as np
import pydicom
import pytest
import torch
from monai import bundle as monai_bundle
from monai.data import DataLoader, Dataset, decollate_batch
from PIL import Image

from MammoDensityLib import MammoDensityError, analyze
from MammoDensityLib.cli import main
from MammoDensityLib.models.folders import RELEASED_DEFAULTS
from MammoDensityLib.models.model import save_model
from MammoDensityLib.models.network import Network
from MammoDensityLib.monai import DensityNetwork, LoadMammogramd, ScoreMammogramd
from Testing.builders import bundle_with
from Testing.io.dicom_factory import write_dicom
from Testing.pipeline.support import write_pictures

PAPERS = {"resnet18": "vas", "preact-resnet34-gn": "birads"}


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """A mammogram, noise, and a file that is no image."""
    folder = tmp_path_factory.mktemp("images")
    write_pictures(folder, 1)
    Image.fromarray(np.random.default_rng(0).integers(1, 255, (300, 240), np.uint8)).save(folder / "noise.png")
    (folder / "notes.txt").write_text("no image")
    return folder


def assert_same(found, image, model):
    within = 0.01 if model in (None, "default-3") else 1e-4  # In 8 bits, a token on the edge rounds either way.
    assert found["unfamiliar"] == image.unfamiliar
    assert (found["birads"] is None, found["vas"] is None) == (image.birads is None, image.vas is None)
    if image.birads:
        assert found["birads"]["probabilities"] == pytest.approx(image.birads.probabilities, abs=within)
        assert tuple(found["birads"]["prediction_set"]) == image.birads.prediction_set
    if image.vas:
        assert found["vas"]["mean"] == pytest.approx(image.vas.mean, abs=100 * within)


@pytest.mark.parametrize("model", [*(folder.name for folder in RELEASED_DEFAULTS), *PAPERS])
def test_monai_verifies_the_bundle_and_runs_it_to_our_numbers(model, images, tmp_path):
    if head := PAPERS.get(model):
        torch.manual_seed(0)
        described = bundle_with([head], architecture=model)
        state = Network(model, {head: described.heads[head].kind}).state_dict()
        save_model(model := tmp_path / "model", described, state)
    out = tmp_path / "bundle"
    assert main(["export-model", "--format", "monai", "--model", str(model), "--out", str(out)]) == 0
    files = {"config_file": str(out / "configs/inference.json"), "meta_file": str(out / "configs/metadata.json")}
    monai_bundle.verify_net_in_out("network_def", **files)
    workflow = monai_bundle.create_workflow(**files, workflow_type="inference", dataset_dir=str(images))
    assert workflow.check_properties() == []
    workflow.run()
    torch.testing.assert_close(torch.load(out / "models/model.pt"), workflow.network_def.cpu().state_dict())

    found, ours = json.loads((out / "eval/predictions.json").read_bytes()), analyze(images, model, workers=0)
    assert [item["path"] for item in found["skipped"]] == [item.path for item in ours.skipped] != []
    for scores, exam in zip(found["images"], ours.exams, strict=True):
        assert_same(scores, exam.images[0], model)
    shutil.rmtree(tmp_path)  # It holds hundreds of megabytes.


def test_a_bundle_runs_where_it_has_been_moved_and_never_with_another_bundles_model(images, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])  # MONAI adds to it.
    first, moved = tmp_path / "first", tmp_path / "moved"
    assert main(["export-model", "--format", "monai", "--model", "default-2", "--out", str(first)]) == 0
    first.rename(moved)
    assert main(["export-model", "--format", "monai", "--model", "default-1", "--out", str(first)]) == 0
    config = str(moved / "configs/inference.json")
    with pytest.raises(RuntimeError) as caught:  # Only `run` tells a configuration where it lies.
        monai_bundle.verify_net_in_out("network_def", str(moved / "configs/metadata.json"), config)
    assert "--bundle_root" in str(caught.value.__cause__)
    monai_bundle.run(config_file=config, dataset_dir=str(images))
    found = json.loads((moved / "eval/predictions.json").read_bytes())
    assert_same(found["images"][0], analyze(images, "default-2", workers=0).exams[0].images[0], "default-2")
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("model", [None, "default-2"])
def test_the_transforms_work_around_a_data_loader_and_keep_what_is_unfamiliar(images, tmp_path, model):
    sources = [images / "0.png", images / "noise.png", pydicom.dcmread(write_dicom(tmp_path / "view.dcm"))]
    data = Dataset([{"image": source} for source in sources], LoadMammogramd("image", model))
    [batch] = DataLoader(data, batch_size=3)
    with torch.no_grad():
        batch["pred"] = DensityNetwork(model)(batch["image"])
    score = ScoreMammogramd("pred", model)
    found = [score(item)["pred"] for item in decollate_batch(batch)]
    for scores, source in zip(found, sources, strict=True):
        assert_same(scores, analyze(source, model, workers=0).exams[0].images[0], model)
    assert found[1]["unfamiliar"]
    with pytest.raises(MammoDensityError, match="decollate_batch"):
        score(batch)


def test_what_is_not_one_mammogram_is_refused_with_the_reason(images):
    load = LoadMammogramd("image")
    with pytest.raises(MammoDensityError, match=r"notes\.txt"):
        load({"image": images / "notes.txt"})
    with pytest.raises(MammoDensityError, match="Expected one mammogram"):
        load({"image": images})


def test_another_bundle_is_not_written_over(tmp_path, capsys):
    (tmp_path / "LICENSE").write_text("theirs")
    assert main(["export-model", "--format", "monai", "--out", str(tmp_path)]) == 1
    assert "not ours" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["LICENSE"]
