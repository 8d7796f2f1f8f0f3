import json
from dataclasses import replace
from pathlib import Path

import pytest

from MammoDensityLib import MammoDensityError, Result
from MammoDensityLib.reports.json_report import write_json
from MammoDensityLib.results import Skipped
from Testing.reports.examples import MODEL, UNDECODABLE, SimulatedCohort, exam, image, preview, result, vas, without


def written(value, tmp_path):
    write_json(value, tmp_path / "result.json")
    return json.loads((tmp_path / "result.json").read_bytes(), parse_constant=pytest.fail)


def test_the_document_has_the_keys_and_values_of_the_contract(tmp_path):
    document = written(result(exam(review=("Look",)), skipped=(Skipped("a.txt", "is no image"),)), tmp_path)
    (first,) = document["exams"]
    assert document["format_version"] == 1
    assert document["model"].items() >= {"name": "toy", "version": "7", "profile": "Site A"}.items()
    assert first.items() >= {"id": "E1", "patient_id": "P1", "review": ["Look"]}.items()
    assert first["birads"] == {
        "category": "b",
        "probabilities": {"a": 0.05, "b": 0.6, "c": 0.33, "d": 0.02},
        "prediction_set": ["b", "c"],
        "level": 0.9,
        "calibrated_on": "200 women",
        "borderline": True,
    }
    contract = {
        "mean": 31,
        "sd": 9.5,
        "interval": [17, 48],
        "level": 0.9,
        "calibrated_on": None,
        "source": "categories",
    }
    assert first["vas"].items() >= contract.items()
    assert first["images"][0].keys() >= {"path", "laterality", "view", "unfamiliar", "birads", "vas"}
    assert document["skipped"] == [{"path": "a.txt", "reason": "is no image"}]


@pytest.mark.parametrize(
    "value",
    [
        result(),
        result(without("vas", exam()), without("birads", exam())),
        result(exam(image(preview=preview()))),
        result(exam(image(path=UNDECODABLE), patient_id='山田 "Ö"\n\u2028'), skipped=(Skipped(UNDECODABLE, "no"),)),
    ],
    ids=["empty", "one head", "previews", "awkward text"],
)
def test_what_is_written_reads_back_equal(value, tmp_path):
    document = written(value, tmp_path)
    assert document == value.to_dict()
    assert Result.from_dict(document) == value


def test_a_cohort_has_one_exam_a_line(tmp_path):
    cohort = Result(MODEL, SimulatedCohort(101), ())
    assert written(cohort, tmp_path) == cohort.to_dict()
    lines = (tmp_path / "result.json").read_text().splitlines()
    assert sum(line.startswith('    {"id": ') and line.endswith(("}", "},")) for line in lines) == 101


def test_a_number_that_json_cannot_hold_is_refused_and_the_old_file_stays(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("old")
    with pytest.raises(MammoDensityError, match="Exam E1 has a number that is not finite"):
        write_json(result(exam(vas=replace(vas(), sd=float("nan")))), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_version_1_opens():
    opened = Result.from_dict(json.loads(Path(__file__).with_name("result-version-1.json").read_bytes()))
    (first,) = opened.exams
    assert (first.birads.prediction_set, first.vas.interval, first.age_years) == (("b", "c"), (17, 48), 57)
    assert (first.images[0].columns, first.breasts[0].vas.mean) == ({"site": "North"}, 22)
    assert opened.skipped == (Skipped("notes.txt", "is no image"),)
