import numpy as np
import pytest
from PIL import Image

from MammoDensityLib import analyze
from MammoDensityLib.models.bundle import read_bundle
from MammoDensityLib.phantom.cohort import write_cohort
from Testing.training.support import read_rows, same_weights, write_rows
from training.train import main


@pytest.fixture(scope="module")
def women(tmp_path_factory):
    """Two views of each of four women, with no label."""
    folder = tmp_path_factory.mktemp("tissue")
    kept = ("patient_id", "exam_id", "laterality", "view")
    rows = read_rows(write_cohort(folder, 4, rows=160))[1::2]
    return [{"path": str(folder / row["path"]), **{key: row[key] for key in kept if key in row}} for row in rows]


def train(rows, out, *more):
    table = write_rows(out.with_suffix(".csv"), rows)
    given = ["--recipe", "tissue", "--manifest", table, "--out", out, "--cache", out.with_name("cache"), "--workers", 0]
    return main([str(argument) for argument in (*given, "--size", "64x64", "--device", "cpu", *more)])


def with_masks(rows, folder, shape=None):
    """All of each breast is dense."""
    for number, row in enumerate(rows):
        picture = np.asarray(Image.open(row["path"]))
        labels = 2 * (picture > 0.1 * picture.max()).astype(np.uint8)
        Image.fromarray(labels).resize(shape or labels.shape[::-1], 0).save(folder / f"{number}.png")
    return [row | {"tissue_mask": str(folder / f"{number}.png")} for number, row in enumerate(rows)]


def test_without_masks_they_are_model_labelled_and_a_finished_run_resumes_to_the_same_weights(women, tmp_path):
    out = tmp_path / "model"
    assert train(women, out, "--epochs", 2) == 0
    assert "0 masks from the tables and 8 model-labelled ones" in read_bundle(out).training_data.description
    assert train(women, tmp_path / "again", "--epochs", 2) == train(women, out, "--epochs", 2, "--resume") == 0
    assert same_weights(out, tmp_path / "again")
    assert train(women, out, "--epochs", 2, "--resume", "--seed", 1) == 1


def test_drawn_masks_refine_the_released_network_which_keeps_its_terms(women, tmp_path):
    out = tmp_path / "model"
    assert train(with_masks(women, tmp_path), out, "--epochs", 12) == 0
    assert "non-commercial" in " ".join(read_bundle(out).notes).lower()
    released, own = (analyze(women[0]["path"], model, workers=0) for model in (None, out))
    assert own.exams[0].area.percent_dense > max(60, released.exams[0].area.percent_dense + 10)
    assert (own.exams[0].birads, own.model.hashes) == (released.exams[0].birads, released.model.hashes)
    assert own.model.tissue_hash != released.model.tissue_hash


def test_a_mask_of_another_size_is_refused_by_name(women, tmp_path, capsys):
    assert train(with_masks(women, tmp_path, (50, 60)), tmp_path / "model") == 1
    assert f"{tmp_path / '0.png'} has 60 x 50 pixels" in capsys.readouterr().err
