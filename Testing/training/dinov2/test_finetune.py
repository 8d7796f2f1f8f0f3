import numpy as np
import pytest
import torch

from MammoDensityLib import analyze
from MammoDensityLib.models.bundle import read_bundle
from MammoDensityLib.models.model import Model
from MammoDensityLib.models.network import published_encoder
from MammoDensityLib.phantom.cohort import write_cohort
from MammoDensityLib.preprocessing.spec import NetworkInput
from Testing.training.support import read_rows, same_weights, write_rows
from training.fits.dinov2 import finetune
from training.train import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finetune")
    (folder / "small.toml").write_text('base = "default"\nmembers = 2\ntuned_blocks = 2\nrank = 2\nsize = [42, 42]\n')
    return folder


@pytest.fixture(scope="module")
def women(folder):
    """Two views of each of twelve women."""
    return [row | {"path": str(folder / row["path"])} for row in read_rows(write_cohort(folder, 12, rows=160))[::2]]


def without(rows, *columns):
    return [{key: value for key, value in row.items() if key not in columns} for row in rows]


def train(folder, out, *more):
    given = ["--recipe", folder / "small.toml", "--cache", folder / "cache", "--workers", 0, "--device", "cpu"]
    return main([str(argument) for argument in (*given, "--out", out, "--epochs", 1, *more)])


def test_the_folder_has_the_spread_between_sources_and_the_tuned_network(folder, women, tmp_path, monkeypatch):
    rows, out, seen = without(women, "vas_1", "vas_2"), tmp_path / "model", {}
    tables = [write_rows(tmp_path / f"{name}.csv", own) for name, own in (("one", rows[:12]), ("two", rows[12:]))]
    monkeypatch.setattr(finetune, "left_out_errors", lambda *_: {0: np.array([0.1]), 1: np.array([-0.1])})
    tensors = finetune._encoder_tensors
    monkeypatch.setattr(finetune, "_encoder_tensors", lambda *given: seen.update(given=given) or tensors(*given))
    assert train(folder, out, "--learning-rate", 0.005, "--manifest", *tables) == 0

    birads, vas = read_bundle(out).heads.values()
    assert birads.site_spread > 0 and len(birads.calibrations["categories"].scores) == 12
    assert (vas.source, vas.calibrations) == ("categories", {}) and vas.site_spread > 0
    assert "simulated-" not in (out / "bundle.json").read_text()
    average, data, _ = seen["given"]
    inputs = data.inputs([0])
    (prediction,) = Model(out, "cpu").run([NetworkInput(inputs[0].numpy())])
    with torch.no_grad():
        assert prediction.features == pytest.approx(average.encoder(inputs)[0].numpy(), abs=2e-3)
        assert np.abs(prediction.features - published_encoder("dinov2-tuned")(inputs)[0].numpy()).max() > 0.02


def test_vas_labels_alone_give_a_calibrated_vas_in_half_precision(folder, women, tmp_path):
    table, out = write_rows(tmp_path / "table.csv", without(women, "density")), tmp_path / "model"
    assert train(folder, out, "--precision", "bf16", "--micro-batch", 4, "--manifest", table) == 0
    (exam,) = analyze(women[0]["path"], out, workers=0).exams
    assert exam.birads is None and exam.vas.source == "readers" and "12" in exam.vas.calibrated_on
    assert read_bundle(out).heads["vas"].site_spread == 0


def test_a_resumed_run_gives_the_same_weights_and_may_not_change_its_settings(folder, women, tmp_path, capsys):
    given = ("--manifest", write_rows(tmp_path / "table.csv", women[:8]))
    assert train(folder, tmp_path / "whole", "--epochs", 2, *given) == 0
    assert train(folder, tmp_path / "parts", *given) == 0
    assert not same_weights(tmp_path / "whole", tmp_path / "parts")
    assert train(folder, tmp_path / "parts", "--epochs", 2, "--resume", *given) == 0
    assert same_weights(tmp_path / "whole", tmp_path / "parts")
    assert train(folder, tmp_path / "parts", "--epochs", 3, "--resume", "--learning-rate", 1, *given) == 1
    assert "learning_rate was 0.00025 and is now 1.0" in capsys.readouterr().err


def test_one_labelled_woman_is_refused(folder, women, tmp_path, capsys):
    assert train(folder, tmp_path / "model", "--manifest", write_rows(tmp_path / "table.csv", women[:2])) == 1
    assert "at least 2 labelled patients" in capsys.readouterr().err
