import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss, root_mean_squared_error

from MammoDensityLib.cli import main
from MammoDensityLib.io.read import read_info, read_mammogram
from MammoDensityLib.models.bundle import TrainingData
from MammoDensityLib.models.model import save_model
from MammoDensityLib.models.network import Network
from MammoDensityLib.phantom.cohort import write_cohort
from MammoDensityLib.uncertainty.head_kinds import Head
from Testing.builders import bundle_with
from Testing.evaluation.fixtures import few_draws  # noqa: F401

pytestmark = pytest.mark.usefixtures("few_draws")


def untrained_model(folder, bundle):
    torch.manual_seed(0)
    network = Network(bundle.architecture, {name: head.kind for name, head in bundle.heads.items()})
    save_model(folder, bundle, network.state_dict())
    return folder


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Six simulated women, and a file that is not there."""
    path = write_cohort(tmp_path_factory.mktemp("cohort"), 6, rows=80)
    with path.open("a", encoding="utf-8") as file:
        file.write("gone.png,someone,exam,L,CC,b\n")
    return path


@pytest.fixture(scope="module")
def rows(table):
    with table.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))[:-1]


@pytest.fixture(scope="module")
def model(table, rows):
    """It claims to have been trained on the first three images."""
    hashes = tuple(read_mammogram(read_info(table.parent / row["path"])).pixel_hash for row in rows[:3])
    bundle = replace(bundle_with(), training_data=TrainingData("phantoms", ("unknown",), pixel_hashes=hashes))
    return untrained_model(table.parent / "model", bundle)


def run(command, table, *options):
    return main([command, "--manifest", str(table), "--workers", "0", *map(str, options)])


def test_the_figures_are_those_of_analyze(table, rows, model, tmp_path, capsys):
    heads = {"vas": Head("regression", "readers", residual_sd=8.0)}
    regression = untrained_model(tmp_path / "regression", replace(bundle_with(), heads=heads))
    options = "--model", model, "--level", 0.8
    assert run("evaluate", table, "--out", tmp_path, "--by", "View", "--compare", regression, *options) == 0
    terminal = capsys.readouterr().out
    assert run("analyze", table, "--json", tmp_path / "result.json", *options) == 0

    metrics, result = (json.loads((tmp_path / name).read_bytes()) for name in ("metrics.json", "result.json"))
    exams = result["exams"]
    own = [[row for row in rows if row["patient_id"] == exam["patient_id"]] for exam in exams]
    labels = [max(row["density"] for row in group) for group in own]
    probabilities = np.array([[*exam["birads"]["probabilities"].values()] for exam in exams])
    loss = log_loss(labels, probabilities / probabilities.sum(axis=1, keepdims=True), labels=list("abcd"))
    assert metrics["birads"]["log_loss"]["value"] == pytest.approx(loss, abs=1e-5)
    sizes = [len(exam["birads"]["prediction_set"]) for exam in exams]
    assert metrics["birads"]["set_size"]["value"] == pytest.approx(np.mean(sizes))
    scores = [np.mean([float(row[name]) for row in group for name in ("vas_1", "vas_2")]) for group in own]
    rmse = root_mean_squared_error(scores, [exam["vas"]["mean"] for exam in exams])
    assert metrics["vas"]["rmse"]["value"] == pytest.approx(rmse)
    assert (metrics["model"], metrics["skipped"], metrics["level"]) == (result["model"], result["skipped"], 0.8)
    assert [group["name"] for group in metrics["by"][0]["groups"]] == ["CC", "MLO"]
    assert "regression" in metrics["vas"]["readouts"][0]["uncertainty_against"]

    warning = "The model toy was fitted on 3 of these 24 images"
    assert terminal.startswith(f"WARNING: {warning}")
    assert metrics["warnings"][0].startswith(warning)
    assert warning in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "gone.png" in terminal and f"Log loss        {loss:.2f}" in terminal


def test_a_profile_is_recognised_on_its_own_table(table, model, tmp_path, capsys):
    assert run("adapt", table, "--model", model, "--out", tmp_path / "site.json", "--method", "vector") == 0
    assert run("evaluate", table, "--model", model, "--out", tmp_path, "--profile", tmp_path / "site.json") == 0
    assert "WARNING: The profile site was fitted on 24 of these 24 images" in capsys.readouterr().out
    assert json.loads((tmp_path / "metrics.json").read_bytes())["birads"]["without_profile"]["exams"] == 6


def test_mistakes_are_refused_before_any_image_is_read(table, model, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("MammoDensityLib.pipeline.pipeline.Pipeline.scan_manifest", pytest.fail)
    for options, message in [
        (["--by", "hardness"], ", density, difficulty,"),
        (["--out", table], "Cannot write"),
        (["--manifest", shutil.copy(table, tmp_path / "metrics.json"), "--out", tmp_path], "overwrite the input"),
        (["--compare", tmp_path / "absent"], "absent"),
    ]:
        assert run("evaluate", table, "--model", model, "--out", tmp_path / "out", *options) == 1
        assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
