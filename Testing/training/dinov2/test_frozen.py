import shutil

import numpy as np
import pytest

from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.models.bundle import read_bundle
from MammoDensityLib.phantom.cohort import write_cohort
from MammoDensityLib.pipeline.pipeline import Pipeline
from Testing.training.support import read_rows, write_rows
from training.engine.run import Run
from training.fits.dinov2 import frozen
from training.recipe import read_recipe
from training.train import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("frozen")


@pytest.fixture(scope="module")
def women(folder):
    """Two views of each of twelve women."""
    manifest = write_cohort(folder, 12, rows=160)
    return [row | {"path": str(folder / row["path"])} for row in read_rows(manifest)[::2]]


def without(rows, *columns):
    return [{key: value for key, value in row.items() if key not in columns} for row in rows]


def status(folder, out, *tables):
    recipe = folder / "ours.toml"
    recipe.write_text('base = "default-1"\nfolds = 2')
    given = ["--recipe", recipe, "--size", "64x48", "--cache", folder / "cache", "--out", out, "--manifest", *tables]
    return main([str(argument) for argument in (*given, "--workers", 0)])


def train(folder, out, *tables):
    assert status(folder, out, *tables) == 0
    return read_bundle(out)


def test_the_folder_gives_in_an_analysis_what_the_fit_saw(folder, women, tmp_path):
    table, out = write_rows(tmp_path / "table.csv", without(women, "vas_1", "vas_2")), tmp_path / "model"
    bundle = train(folder, out, table)
    assert len(bundle.heads["birads"].calibrations["categories"].scores) == 12
    assert (bundle.heads["vas"].source, bundle.heads["vas"].calibrations) == ("categories", {})
    assert "non-commercial" not in bundle.licence
    assert "simulated-" not in (out / "bundle.json").read_text()

    recipe = frozen.RECIPE.checked(read_recipe("default-1") | {"size": [64, 48], "folds": 2})
    sample, _ = frozen.load_sample(recipe, Run((table,), out, folder / "cache"))
    logits = frozen.fit_heads(sample, recipe)["birads"].layer(sample.original)
    fitted = {example.pixel_hash: own for example, own in zip(sample.images, logits, strict=True)}
    pipeline = Pipeline(out, workers=0)
    exams = pipeline.outputs(pipeline.scan_manifest(read_manifest(table)).exams[:2])
    live, expected = zip(*((i.logits["birads"], fitted[i.pixel_hash]) for e in exams for i in e.images), strict=True)
    assert np.array(live) == pytest.approx(np.array(expected), abs=1e-3)


def test_vas_labels_give_a_calibrated_vas(folder, women, tmp_path):
    bundle = train(folder, tmp_path / "model", write_rows(tmp_path / "table.csv", without(women, "density")))
    assert list(bundle.heads) == ["vas"]
    assert bundle.heads["vas"].source == "readers"
    assert {len(calibration.scores) for calibration in bundle.heads["vas"].calibrations.values()} == {12}


def test_even_unlabelled_rsna_images_under_other_names_make_a_model_non_commercial(folder, women, tmp_path, data):
    first = read_rows(data / "rsna" / "unlabelled.csv")[0]
    copy = shutil.copy(data / "rsna" / first["path"], tmp_path / "renamed.jpg")
    labelled = write_rows(tmp_path / "table.csv", without(women, "vas_1", "vas_2"))
    unlabelled = write_rows(tmp_path / "more.csv", [{"path": copy, "patient_id": "another"}])
    bundle = train(folder, tmp_path / "model", labelled, unlabelled)
    assert "non-commercial" in bundle.licence and "non-commercial" in bundle.notes[0]
    assert "(1 images unlabelled): RSNA Screening" in bundle.training_data.description


def test_a_table_may_state_that_it_is_film_and_its_terms(folder, women, tmp_path):
    rows = [row | {"Kind": "Film", "Licence": "CC BY-NC 4.0"} for row in without(women, "vas_1", "vas_2")]
    bundle = train(folder, tmp_path / "model", write_rows(tmp_path / "table.csv", rows))
    assert "film exams" in bundle.heads["birads"].calibrations["categories"].calibrated_on
    assert "CC BY-NC 4.0" in bundle.licence and "non-commercial" in bundle.notes[0]


def test_one_patient_is_too_few(folder, women, tmp_path, capsys):
    assert status(folder, tmp_path / "model", write_rows(tmp_path / "table.csv", women[:2])) == 1
    assert "at least 2 labelled patients; found 1" in capsys.readouterr().err


def test_a_picture_under_two_patients_cannot_fall_into_two_folds(folder, women, tmp_path, capsys):
    twin = women[0] | {"path": shutil.copy(women[0]["path"], tmp_path / "copy.png"), "patient_id": "another"}
    table = write_rows(tmp_path / "table.csv", without([*women, twin], "vas_1", "vas_2"))
    assert status(folder, tmp_path / "model", table) == 1
    assert "has the same pixels as" in capsys.readouterr().err


def test_a_second_fit_encodes_nothing_and_gives_the_same_weights(folder, women, tmp_path, monkeypatch):
    table = write_rows(tmp_path / "table.csv", without(women, "vas_1", "vas_2"))
    train(folder, tmp_path / "first", table)
    monkeypatch.delattr(frozen, "read_and_prepare")
    train(folder, tmp_path / "second", table)
    first, second = ((tmp_path / name / "weights.safetensors").read_bytes() for name in ("first", "second"))
    assert first == second
