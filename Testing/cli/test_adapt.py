"""From a table of phantoms to a profile, and from the profile to an analysis, with the default model."""

import json

import pytest

from MammoDensityLib.cli import main
from MammoDensityLib.phantom.cohort import write_cohort
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.profile.site_profile import read_profile


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """One view of each of ten women."""
    manifest = write_cohort(tmp_path_factory.mktemp("cohort"), 10, rows=256)
    header, *rows = manifest.read_text().splitlines()
    manifest.write_text("\n".join([header, *rows[::4]]))
    return manifest


@pytest.fixture
def no_network(monkeypatch):
    monkeypatch.setattr(Pipeline, "outputs", lambda *_: pytest.fail("the network ran"))


def adapt(table, out, *options):
    return main(["adapt", "--manifest", str(table), "--out", str(out), "--workers", "0", *options])


def test_adapt_prints_before_and_after_and_its_profile_calibrates_analyze(table, tmp_path, capsys):
    profile, result = tmp_path / "site.json", tmp_path / "result.json"
    assert adapt(table, profile, "--name", "St Elsewhere", "--method", "finetune", "--warm-start") == 0
    printed = capsys.readouterr().out
    for text in (
        "Before",
        "After",
        "Linear kappa",
        "RMSE",
        "calibrated on 10 patients of St Elsewhere",
        "Research use",
    ):
        assert text in printed
    assert read_profile(profile).birads.method == "finetune"
    assert "simulated-" not in profile.read_text()

    image = next(table.parent.glob("images/*-R-MLO.png"))
    assert main(["analyze", str(image), "--profile", str(profile), "--json", str(result), "--workers", "0"]) == 0
    document = json.loads(result.read_text())
    assert document["model"]["profile"] == "St Elsewhere"
    assert document["exams"][0]["vas"]["calibrated_on"] == "10 patients of St Elsewhere"


def test_a_mix_needs_only_paths_and_its_results_say_how_the_thresholds_were_placed(table, tmp_path, capsys):
    paths, profile, result = tmp_path / "paths.csv", tmp_path / "site.json", tmp_path / "result.json"
    paths.write_text("\n".join(["path", *map(str, table.parent.glob("images/*-R-MLO.png"))]))
    assert adapt(paths, profile, "--mix", "10,", "20,", "50,", "20") == 0
    printed = capsys.readouterr().out
    assert "The sample is small" in printed
    assert printed.split("\n\n")[-1].startswith("Verdict")

    options = ["--manifest", str(paths), "--profile", str(profile), "--json", str(result), "--workers", "0"]
    assert main(["analyze", *options]) == 0
    assert "10/20/50/20% a/b/c/d" in capsys.readouterr().out
    exams = [exam["birads"] for exam in json.loads(result.read_text())["exams"]]
    assert "".join(sorted(exam["category"] for exam in exams)) == "abbcccccdd"
    assert {exam["calibrated_on"] for exam in exams} == {None}


@pytest.mark.parametrize(
    ("options", "message"), [(["50/50"], "four"), (["5/45/45/5", "--method=vector"], "or the other")]
)
def test_a_bad_mix_is_refused_before_the_network_runs(table, options, message, tmp_path, capsys, no_network):
    assert adapt(table, tmp_path / "site.json", "--mix", *options) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("density", ("b", "B"), "category b (rows 2, 3)"),
        ("density", ("b", "dense"), "Row 3: density is 'dense'"),
        ("BIRADS", ("1", "2"), "0-6 assessment"),
    ],
)
def test_bad_labels_are_refused_before_the_network_runs(table, columns, cells, message, tmp_path, capsys, no_network):
    images = table.parent.glob("images/*")
    rows = [f"{next(images)},{patient},{cell}" for patient, cell in enumerate(cells)]
    (tmp_path / "table.csv").write_text("\n".join([f"path,patient_id,{columns}", *rows]))
    assert adapt(tmp_path / "table.csv", tmp_path / "site.json") == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "site.json").exists()


def test_no_input_is_overwritten_and_a_bad_output_is_found_first(table, tmp_path, capsys, no_network):
    image = table.parent / table.read_text().splitlines()[1].split(",")[0]
    for out, message in ((table, "overwrite the input"), (image, "would overwrite"), (tmp_path, "Cannot write")):
        assert adapt(table, out) == 1
        assert message in capsys.readouterr().err


def test_a_warm_start_needs_fine_tuning(table, tmp_path, capsys, no_network):
    assert adapt(table, tmp_path / "site.json", "--warm-start") == 1
    assert "--method finetune" in capsys.readouterr().err
