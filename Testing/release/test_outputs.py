"""What the release stored opens whole, and its numbers come out again."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from MammoDensityLib import Result
from Testing.release.compare import differences, read, read_table
from Testing.release.runs import ANALYSES, FIXTURES, RESNETS, seed_weights

JOURNAL = "two-exams.journal.jsonl"
STORED = FIXTURES / "outputs"


def without_torch(folder):
    """The environment of a process, and of its children, in which torch cannot be imported."""
    (folder / "torch.py").write_text("raise ModuleNotFoundError('No module named torch', name='torch')")
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (folder, Path(__file__).parents[2])))}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """The release's commands, run again on its files, where torch cannot be imported."""
    folder = shutil.copytree(FIXTURES, tmp_path_factory.mktemp("release") / "copy")
    for recipe in RESNETS:
        seed_weights(folder / "models" / recipe)
    (folder / "again").mkdir()
    shutil.copy(STORED / JOURNAL, folder / "again")
    command = [sys.executable, "-m", "Testing.release.runs", "again", "--model", "default-1"]
    finished = subprocess.run(command, cwd=folder, env=without_torch(folder), capture_output=True, text=True)
    shutil.rmtree(folder / "models")
    assert finished.returncode == 0, finished.stderr
    return folder / "again"


def keys_of(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(keys_of(item, f"{path}.{key}") for key, item in value.items()))
    return {path}.union(*(keys_of(item, path) for item in value)) if isinstance(value, list) else {path}


@pytest.mark.parametrize("name", ANALYSES)
def test_a_result_opens_whole(name):
    stored = read(STORED / f"{name}.json")
    assert differences(stored, json.loads(json.dumps(Result.from_dict(stored).to_dict())), exact=True) == []


@pytest.mark.parametrize("name", [*ANALYSES, "evaluation/metrics"])
def test_every_key_and_number_comes_out_again(outputs, name):
    assert differences(read(STORED / f"{name}.json"), read(outputs / f"{name}.json")) == []


@pytest.mark.parametrize("name", ["exams.csv", "images.csv", "exams.skipped.csv"])
def test_a_table_keeps_its_columns_in_their_order_and_its_numbers(outputs, name):
    old, new = read_table(STORED / name), read_table(outputs / name)
    assert [column for column in new[0] if column in old[0]] == list(old[0])
    assert differences(old, new) == []


def test_a_new_profile_has_every_key(outputs):
    assert keys_of(read(FIXTURES / "profiles" / "ordinal.json")) <= keys_of(read(outputs / "ordinal.json"))


def test_the_journal_of_the_release_is_passed_over_and_its_exams_are_analysed_again(outputs):
    """It lay beside the output. The release measured no areas."""
    exams = Result.from_dict(read(outputs / "two-exams.json")).exams
    assert [exam.area is not None for exam in exams] == [True, True]


def test_the_comparison_sees_what_moved_and_lets_additions_pass():
    old = {"birads": {"category": "b", "p": 0.5, "note": "one"}, "vas": {"mean": 30.0, "distribution": [0.1]}}
    near = {"birads": {"category": "b", "p": 0.504, "note": "two"}, "vas": {"mean": 30.4, "distribution": [0.1]}}
    far = {"birads": {"category": "c", "p": 0.506}, "vas": {"mean": 30.6, "distribution": [0.11]}}
    assert differences(old, near | {"area": 1}) == []
    assert len(differences(old, far)) == 5
