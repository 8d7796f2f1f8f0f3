import json
from dataclasses import replace

import pytest

from MammoDensityLib.cohort.reading_list import ReadingList
from MammoDensityLib.cohort.results_file import ResultsFile
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.reports.json_report import write_json
from Testing.cohort.visits import study, visit
from Testing.release.runs import FIXTURES


def under(folder, exam):
    return replace(exam, images=tuple(replace(image, path=f"{folder}{image.path}") for image in exam.images))


@pytest.fixture
def results(tmp_path):
    exams = (visit("P"), visit("Q"), visit("P", "2022-01-01"), visit("R"))
    write_json(study(*(under(f"D:\\archive\\{e.patient_id}\\{e.id}\\", e) for e in exams)), tmp_path / "cohort.json")
    return tmp_path / "cohort.json"


def opened(results, reader="A", **modes):
    reading = ReadingList(ResultsFile(results), reader, **modes)
    reading.found({image.path: [str(results.with_name(f"{n}.png"))] for n, image in enumerate(reading.exam.images)})
    return reading


def test_an_answer_that_was_seen_in_any_mode_makes_no_blinded_reading(results):
    opened(results)
    for reader, blinded in (("A", False), ("B", True)):
        reading = opened(results, reader, blinded=True)
        reading.read(category="c")
        assert (reading.hidden, reading.decision.blinded) == (True, blinded)


def test_readers_at_work_together_keep_their_own_places_and_share_the_readings(results):
    first, second = opened(results, "A"), opened(results, "B")
    first.read(vas=20)
    second.read(vas=30)
    first.read(category="a")
    assert {info.labels.vas_readers for info in read_manifest(results.with_suffix(".readings.csv")).images} == {
        (20, 30)
    }
    second.go_to(3)
    assert (opened(results, "A").index, opened(results, "B").index, second.next_undecided()) == (0, 3, 1)


def test_a_table_of_readings_that_cannot_be_replaced_costs_no_decision(results):
    results.with_suffix(".readings.csv").mkdir()
    reading = opened(results)
    reading.read(category="b")
    assert "The decision is saved" in reading.warning
    assert opened(results).decision.category == "b"


def test_moved_images_are_found_but_never_in_another_womans_folder(results, tmp_path):
    file = tmp_path / "new" / "P" / "2020-01-01" / "LCC.png"
    file.parent.mkdir(parents=True)
    file.touch()
    assert ResultsFile(results, tmp_path / "new").locate("D:\\archive\\P\\2020-01-01\\LCC.png") == file
    for folder in (file.parent, file.parents[1]):
        assert ResultsFile(results, folder).locate("D:\\archive\\Q\\2020-01-01\\LCC.png") is None


def test_the_prior_is_the_same_womans(results):
    file = ResultsFile(results)
    priors = [file.prior(file.result(entry).exams[0]) for entry in file.entries]
    assert [prior and (prior.patient_id, prior.id) for prior in priors] == [None, None, ("P", "2020-01-01"), None]


def test_the_releases_results_open():
    path = next(path for path in sorted(FIXTURES.rglob("*.json")) if "exams" in json.loads(path.read_bytes()))
    file = ResultsFile(path)
    assert [file.result(entry).exams[0].id for entry in file.entries] == [
        e["id"] for e in json.loads(path.read_bytes())["exams"]
    ]


@pytest.mark.parametrize("text", ["", "[]", "path,density", '{"format_version": 1}', '{"exams": [{"images": [1]}]}'])
def test_another_file_is_refused_by_name(results, text):
    results.write_text(text)
    with pytest.raises(MammoDensityError, match=r"cohort\.json is damaged, or is not the JSON"):
        ResultsFile(results)


def test_version_1_of_a_readers_place_opens(results):
    opened(results)
    [place] = results.with_suffix(".reading").rglob("place.json")
    place.write_text(r'{"format_version": 1, "exam": "[\"Q\", \"2020-01-01\"]", "seen": []}')
    assert opened(results).exam.patient_id == "Q"
