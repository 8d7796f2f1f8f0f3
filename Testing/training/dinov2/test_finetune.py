from pathlib import Path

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


@pytest.mark.parametrize(("int8", "rate"), [("false", 0.005), ("true", 0.008)])
def test_the_folder_has_the_spread_and_the_tuned_network(folder, women, tmp_path, monkeypatch, int8, rate):
    (tmp_path / "small.toml").write_text((folder / "small.toml").read_text() + f"int8 = {int8}\n")
    rows, out, seen = without(women, "vas_1", "vas_2"), tmp_path / "model", {}
    tables = [write_rows(tmp_path / f"{name}.csv", own) for name, own in (("one", rows[:12]), ("two", rows[12:]))]
    monkeypatch.setattr(finetune, "left_out_errors", lambda *_: {0: np.array([0.1]), 1: np.array([-0.1])})
    # At this size the scores are noise, and a score that ranks nobody rightly gives no spread. So they get the labels.
    scores = finetune.held_out_scores
    monkeypatch.setattr(finetune, "held_out_scores", lambda *given: scores(*given) + given[1].density[:, None])
    tensors = finetune._encoder_tensors
    monkeypatch.setattr(finetune, "_encoder_tensors", lambda *given: seen.update(given=given) or tensors(*given))
    assert train(tmp_path, out, "--learning-rate", rate, "--manifest", *tables) == 0

    birads, vas = read_bundle(out).heads.values()
    assert birads.site_spread > 0 and len(birads.calibrations["categories"].scores) == 12
    assert (vas.source, vas.calibrations) == ("categories", {}) and vas.site_spread > 0
    assert "simulated-" not in (out / "bundle.json").read_text()
    average, data, _ = seen["given"]
    inputs = data.inputs([0])
    (prediction,) = Model(out, "cpu").run([NetworkInput(inputs[0].numpy())])
    with torch.no_grad():
        tuned, published = (each(inputs)[0].numpy() for each in (average.encoder, published_encoder("dinov2-tuned")))
    assert np.abs(prediction.features - published).max() > 0.02
    if int8 == "true":  # Rounding is noise, which must be well under what the tuning changed.
        assert np.linalg.norm(prediction.features - tuned) < np.linalg.norm(prediction.features - published) / 2
    else:
        assert prediction.features == pytest.approx(tuned, abs=2e-3)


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


def test_going_on_from_the_default_keeps_its_skill_and_its_terms_and_ends_with_a_verdict(
    folder, women, tmp_path, capsys
):
    """The labels come as a table without paths."""
    rows = [{"file name": Path(row["path"]).name, "MRN": row["patient_id"], "ACR": row["density"]} for row in women]
    labels, out = write_rows(tmp_path / "labels.csv", rows), tmp_path / "model"
    assert train(folder, out, "--start", "default", folder / "images", "--labels", labels) == 0
    said = capsys.readouterr().out
    assert "Matched 24 of the 24 rows" in said
    assert "Verdict\n  BI-RADS, on 12 held-out patients" in said
    assert "`mammodensity adapt` does as well" in said

    bundle, paths = read_bundle(out), [row["path"] for row in women[::2]]
    assert "non-commercial" in bundle.notes[0] and len(bundle.training_data.pixel_hashes) > 3000
    ours, default = ([exam.images[0] for exam in analyze(paths, model, features=True).exams] for model in (out, None))
    assert np.corrcoef([[image.birads.expected_category for image in each] for each in (ours, default)])[0, 1] > 0.9
    assert 0 < np.linalg.norm(ours[0].features - default[0].features) < 0.1 * np.linalg.norm(default[0].features)
    assert all(0 <= image.distance_percentile <= 100 for image in default)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["default-1"], "is a dinov2-pooled"),
        (["absent"], "not a model folder"),
        (["default", "--recipe", "matthews"], "cannot go on"),
    ],
)
def test_a_start_that_cannot_be_one_is_refused(folder, tmp_path, capsys, more, message):
    assert train(folder, tmp_path / "model", "--manifest", "table.csv", "--start", *more) == 1
    assert message in capsys.readouterr().err
