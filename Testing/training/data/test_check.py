import shutil
from collections import Counter
from pathlib import Path

import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.bundle import read_bundle
from Testing.training.support import examples_of, train, write_rows
from training.data.split import folds

pytestmark = pytest.mark.usefixtures("small")


def only(rows, *columns):
    return [{column: row[column] for column in ("path", "patient_id", *columns) if column in row} for row in rows]


def cut_short(row, folder):
    """Its header is whole, so only decoding finds the damage."""
    path = folder / "cut.png"
    path.write_bytes(Path(row["path"]).read_bytes()[:200])
    return str(path)


def test_every_bad_row_of_every_table_is_listed_at_once(rows, tmp_path, capsys):
    first, second = rows[:48:4], rows[48:72:4]
    first[0]["path"] = "gone.png"
    first[1]["density"] = "e"
    first[2]["density"] = ""
    first[3]["patient_id"] = ""
    first[4]["path"] = cut_short(first[4], tmp_path)
    first[5]["split"] = "holdout"
    first[6] |= {"path": "also-gone.png", "density": "5"}
    first[7]["path"] = shutil.copy(first[8]["path"], tmp_path / "copy.png")
    second[0]["path"] = ""
    second[1]["density"] = "0"
    second[2]["laterality"] = "both"
    tables = write_rows(tmp_path / "first.csv", first), write_rows(tmp_path / "second.csv", second)

    assert train("matthews", tables[0], tmp_path / "model", "--manifest", tables[1], tmp_path / "third.csv") == 1

    lines = capsys.readouterr().err.splitlines()
    for expected in [
        ("first.csv", "row 2 ", "gone.png", "does not exist"),
        ("first.csv", "Row 3:", "density is 'e'"),
        ("first.csv", "row 4 ", "has no density label"),
        ("first.csv", "Row 5:", "no patient"),
        ("first.csv", "row 6 ", "cut.png", "damaged"),
        ("first.csv", "Row 7:", "split is 'holdout'"),
        ("first.csv", "row 8 ", "also-gone.png"),
        ("first.csv", "Row 8:", "density is '5'"),
        ("first.csv", "row 10 ", "same pixels as", "copy.png"),
        ("second.csv", "row 2", "has no path"),
        ("second.csv", "Row 3:", "density is '0'"),
        ("second.csv", "Row 4:", "laterality is 'both'"),
        ("third.csv",),
    ]:
        assert sum(all(part in line for part in expected) for line in lines) == 1, expected
    assert lines[-1].startswith("Faults: 13.")
    assert not list(tmp_path.glob("model/*"))


def test_unusable_images_are_left_out_only_on_request(rows, tmp_path, capsys):
    rows[0]["path"], rows[4]["path"] = "gone.png", cut_short(rows[4], tmp_path)
    table = write_rows(tmp_path / "table.csv", rows[:48:2])
    assert train("matthews", table, tmp_path / "model") == 1
    assert "add --skip-unusable" in capsys.readouterr().err
    assert train("matthews", table, tmp_path / "model", "--skip-unusable") == 0
    assert "Unusable images left out: 2" in capsys.readouterr().out
    assert read_bundle(tmp_path / "model").training_data.description == "22 images of 12 patients"


def test_a_patient_in_two_splits_is_refused_even_across_tables(rows, tmp_path, capsys):
    first = write_rows(tmp_path / "first.csv", [row | {" Split": "Train"} for row in rows[:22]])
    second = write_rows(tmp_path / "second.csv", [row | {"split": "val"} for row in rows[22:32]])
    assert train("matthews", first, tmp_path / "model", "--manifest", second, "--skip-unusable") == 1
    assert (
        f"Patient {rows[22]['patient_id']} is in more than one split: "
        f"train (row 22 of {first}) and validation (row 2 of {second})"
    ) in capsys.readouterr().err


@pytest.mark.parametrize(
    ("recipe", "columns", "message"),
    [
        ("squires-ordinal", ["density"], "has no vas labels, and this recipe needs VAS labels"),
        ("matthews", ["vas_1"], "It has vas labels, which suit one of the squires recipes"),
        ("matthews", ["BIRADS"], "usually holds the 0-6 assessment"),
    ],
)
def test_a_table_without_the_recipes_labels_gets_one_clear_line(rows, tmp_path, capsys, recipe, columns, message):
    table = write_rows(tmp_path / "table.csv", only([row | {"BIRADS": "2"} for row in rows], *columns))
    assert train(recipe, table, tmp_path / "model") == 1
    _, line, _ = capsys.readouterr().err.splitlines()
    assert message in line


def test_one_class_is_refused(rows, tmp_path, capsys):
    table = write_rows(tmp_path / "table.csv", [row | {"density": "b"} for row in rows[:16]])
    assert train("matthews", table, tmp_path / "model") == 1
    assert "training images have the same density" in capsys.readouterr().err


def test_a_table_may_be_unlabelled_if_a_fit_allows_it_and_no_fit_sees_test_patients(rows, tmp_path):
    rows[7]["split"] = "test"
    labelled, unlabelled = write_rows(tmp_path / "a.csv", rows[:12]), write_rows(tmp_path / "b.csv", only(rows[12:20]))
    examples = examples_of(labelled, unlabelled, labelled, unlabelled_tables=True)
    ids = [row["patient_id"] for row in rows[::4]]
    expected = [(labelled, ids[0]), (labelled, ids[2]), (unlabelled, ids[3]), (unlabelled, ids[4])]
    assert Counter((example.table, example.patient) for example in examples) == dict.fromkeys(expected, 4)
    assert len({example.exam for example in examples}) == 4
    assert len(examples_of(unlabelled, labels=())) == 8
    with pytest.raises(MammoDensityError, match="No table has labels"):
        examples_of(unlabelled, unlabelled_tables=True)


def test_patients_who_share_a_picture_are_one_woman_in_every_fold_and_split(rows, tmp_path):
    rows = rows[:24]
    rows[4]["path"], rows[9]["path"] = (shutil.copy(rows[n]["path"], tmp_path / f"{n}.png") for n in (0, 5))
    rows[16]["path"], rows[12]["split"] = shutil.copy(rows[12]["path"], tmp_path / "tested.png"), "test"
    table = write_rows(tmp_path / "table.csv", rows)
    with pytest.raises(MammoDensityError, match="has the same pixels as"):
        examples_of(table)
    patients = [example.patient for example in examples_of(table, skip_unusable=True)]
    assert Counter(patients) == {rows[0]["patient_id"]: 10, rows[20]["patient_id"]: 4}
    assert sorted(fold.sum() for fold in folds(patients, 10)) == [4, 10]


def test_a_table_of_test_patients_alone_is_refused(rows, tmp_path):
    with pytest.raises(MammoDensityError, match="Every patient is in the test split"):
        examples_of(write_rows(tmp_path / "table.csv", [row | {"split": "test"} for row in rows[:8]]))
