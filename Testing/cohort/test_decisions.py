from dataclasses import replace

import pytest

from MammoDensityLib.cohort.decisions import Decisions
from MammoDensityLib.cohort.study import StudyOptions, open_study
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.results import Area
from Testing.cohort.visits import study, visit

EXAM = visit()
VERSION_1 = (
    '{"format_version": 1, "patient_id": "P", "exam_id": "2020-01-01", "reader": "A", "images": [{"path": "LCC.png", '
    '"file": "/LCC.png", "laterality": "L", "view": "CC", "mask": null, "area": null}], "verdict": "rejected", '
    '"reason": "blur", "category": "c", "vas": 40, "blinded": true, "time": "2026-01-01T10:00:00+00:00"}\n'
)


@pytest.fixture
def store(tmp_path):
    return Decisions(tmp_path / "cohort.decisions.jsonl")


def decide(store, reader="A", exam=EXAM, **fields):
    store.record(replace(store.current(exam, reader), **fields))


def test_each_readers_latest_decision_is_there_after_reopening(store):
    decide(store, category="b")
    decide(Decisions(store.path), "B", verdict="accepted")
    decide(store, vas=33.0)
    decide(store, "C", category="d")
    decide(store, "C", category=None)
    found = [(each.reader, each.verdict, each.category, each.vas) for each in Decisions(store.path)]
    assert found == [("B", "accepted", None, None), ("A", None, "b", 33)]


def test_a_crash_at_any_byte_loses_only_the_decision_being_written(store):
    decide(store, category="b")
    whole = store.path.read_bytes()
    for length in [*range(20), len(whole) - 2]:
        store.path.write_bytes(whole + whole[:length])
        decide(Decisions(store.path), "B", category="c")
        assert [each.category for each in Decisions(store.path)] == ["b", "c"]
    assert "cut short" in open_study(StudyOptions(), store.path.with_name("cohort.json")).notes[0]


def test_version_1_opens_and_other_files_are_refused(store):
    store.path.write_text(VERSION_1)
    assert Decisions(store.path).current(EXAM, "A").reason == "blur"
    for text, message in (VERSION_1.replace('n": 1', 'n": 3'), "Upgrade"), ("path,density", "another kind of file"):
        store.path.write_text(text)
        with pytest.raises(MammoDensityError, match=message):
            Decisions(store.path)


@pytest.mark.parametrize(
    "fields", [{"reader": " "}, {"verdict": "rejected"}, {"verdict": "ok"}, {"category": "e"}, {"vas": float("nan")}]
)
def test_a_decision_is_valid_once_built(store, fields):
    with pytest.raises(MammoDensityError):
        replace(store.current(EXAM, "A"), **fields)


def test_decisions_stand_beside_the_models_values(store):
    decide(store, verdict="rejected", reason="=blur", category="d", vas=80.0, blinded=True)
    store.record(store.current(EXAM, "B").with_mask("LCC.png", "m.seg.nrrd", Area(100, 55, 45, 55)))
    plain, read = (study(EXAM, decisions=path).to_dataframe("patient") for path in (None, store.path))
    models = [name for name in plain if not name.startswith("reader")]
    assert read[models].drop(columns="selection").equals(plain[models].drop(columns="selection"))
    assert read.loc[0, "selection"] == plain.loc[0, "selection"] + "; a reader rejected this exam"
    assert read.drop(columns=models).iloc[0].tolist() == [
        *("A | B", "rejected", "=blur", "d", 80, True),
        *(100, 25, 75, 25, "edited"),  # one view of 55% and three of 15%
    ]
    assert study(EXAM, decisions=store.path, views="MLO").to_dataframe("patient")["reader_percent_dense"].isna().all()


def test_readings_are_a_manifest_of_the_readers_own_labels(store, tmp_path):
    decide(store, "B", category="b", vas=30.0, blinded=True)
    decide(store, "A", category="c", vas=40.0)
    store.record(store.current(EXAM, "A").with_mask("LCC.png", tmp_path / "m.seg.nrrd", None))
    decide(store, exam=visit("accepted"), verdict="accepted")
    decide(store, exam=visit("rejected"), verdict="rejected", reason="blur", category="a")
    store.write_readings(tmp_path / "readings.csv")
    images = read_manifest(tmp_path / "readings.csv").images
    assert {(i.patient_id, i.labels.density, i.labels.vas_readers, i.columns["blinded"]) for i in images} == {
        ("P", 2, (40, 30), "FALSE")
    }
    assert [info.tissue_mask for info in images] == [str(tmp_path / "m.seg.nrrd"), None, None, None]
