import shutil

import pytest

from MammoDensityLib.models.bundle import read_bundle
from Testing.training.support import examples_of, read_rows, train, write_rows
from training.data.description import describe


def test_public_images_are_known_by_their_pixels_in_one_table_under_any_name(data, rows, tmp_path):
    tables = {"rsna": "more.csv", "cbis-ddsm": "train.csv", "cdd-cesm": "train.csv"}
    mixed = [rows[0] | {"patient_id": "ours"}]
    for number, (name, table) in enumerate(tables.items()):
        original = data / name / read_rows(data / name / table)[0]["path"]
        copy = shutil.copy(original, tmp_path / f"{number}{original.suffix}")
        mixed.append({"path": copy, "patient_id": name, "density": "b", "licence": "CC0", "data_set": "CDD-CESM"})
    examples = examples_of(write_rows(tmp_path / "table.csv", mixed))
    found = {each.patient: (each.source.title, each.source.non_commercial, each.film) for each in examples}
    assert found == {
        "ours": ("", False, False),
        "rsna": ("RSNA", True, False),
        "cbis-ddsm": ("CBIS-DDSM", False, True),
        "cdd-cesm": ("CDD-CESM", False, False),
    }
    about = describe(examples, "MIT")
    assert about.licence == "For non-commercial use only: the model was fitted on RSNA data. MIT"
    assert str(tmp_path) not in repr(about)


@pytest.mark.parametrize(
    ("folder", "columns", "restricted"),
    [
        ("RSNA", {}, True),
        ("ours", {"Data Set": "rsna"}, True),
        ("ours", {"difficult_negative_case": "False"}, True),
        ("ours", {"License": "CC-BY-NC-SA"}, True),
        ("ours", {"licence": "Noncommercial research"}, True),
        ("ours", {"licence": "Apache licence, Example Inc"}, False),
        ("ours", {"dataset": "train"}, False),
    ],
)
def test_other_pixels_are_known_by_what_their_table_says(rows, tmp_path, folder, columns, restricted):
    (tmp_path / folder).mkdir()
    examples = examples_of(write_rows(tmp_path / folder / "table.csv", [rows[0] | columns]))
    assert bool(describe(examples).notes) == restricted


def test_a_network_trained_by_gradient_carries_the_notice_too(small, rows, tmp_path):
    table = write_rows(tmp_path / "table.csv", [row | {"data_set": "RSNA"} for row in rows[:48:2]])
    assert train("matthews", table, tmp_path / "model") == 0
    bundle = read_bundle(tmp_path / "model")
    assert "non-commercial" in bundle.licence and "non-commercial" in bundle.notes[0]
