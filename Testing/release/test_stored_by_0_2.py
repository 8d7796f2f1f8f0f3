"""What release 0.2.0 stored opens whole, and its numbers come out again."""

import json
import shutil
from contextlib import chdir
from dataclasses import astuple
from pathlib import Path

import pytest

from MammoDensityLib import Result
from MammoDensityLib.cohort.decisions import Decisions
from MammoDensityLib.cohort.reading_list import ReadingList
from MammoDensityLib.cohort.results_file import ResultsFile
from MammoDensityLib.models.bundle import read_bundle
from MammoDensityLib.profile.site_profile import read_profile
from MammoDensityLib.reports.masks import is_as_written
from MammoDensityLib.storage.documents import to_plain
from MammoDensityLib.tissue.areas import area_of
from MammoDensityLib.tissue.mask_reading import read_mask
from Testing.release.compare import differences, read, read_table
from Testing.release.runs import FIXTURES, run
from Testing.release.runs_0_2 import ANALYSES, COMMANDS, FIXTURES_0_2, INPUTS

STORED = FIXTURES_0_2 / "outputs"
DEFAULT, TISSUE = "--model default-2", "--model tissue-1"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A copy of the release's folder. Its commands have run again, into ``again``, where its journal lay."""
    folder = shutil.copytree(FIXTURES_0_2, tmp_path_factory.mktemp("release") / "copy")
    for name in INPUTS:
        shutil.copytree(FIXTURES / name, folder / name)
    (folder / "again").mkdir()
    shutil.copy(STORED / "visits.journal.jsonl", folder / "again")
    women = "--decisions outputs/visits.decisions.jsonl --csv-patients OUT/women.csv"
    with chdir(folder):
        for command in (*COMMANDS, f"analyze --manifest visits.csv DEFAULT {women}"):
            run(command if "--model tissue" in command else f"{command} {TISSUE}", "again", DEFAULT)
    return folder


def lost_from(stored, opened):
    return differences(stored, json.loads(json.dumps(opened)), exact=True)


@pytest.mark.parametrize("name", [*ANALYSES, "carried-over", "edited-mask"])
def test_a_result_opens_whole(name):
    stored = read(STORED / f"{name}.json")
    assert lost_from(stored, Result.from_dict(stored).to_dict()) == []


def test_the_stored_results_have_what_the_first_release_could_not_write():
    exams = Result.from_dict(read(STORED / "visits.json")).exams
    assert [exam.change and exam.change.days for exam in exams] == [None, 365, None, 365]
    assert all(exam.area.dense_cm2 > 0 for exam in exams)
    assert "carried_over" in Result.from_dict(read(STORED / "carried-over.json")).exams[0].review_codes


@pytest.mark.parametrize("name", ANALYSES)
def test_every_key_number_and_code_comes_out_again(study, name):
    old, new = read(STORED / f"{name}.json"), read(study / "again" / f"{name}.json")
    for then, now in zip(old["exams"], new["exams"], strict=True):
        borderline, changed = "spans_dense" in then["review_codes"], (then["change"] or {}).get("beyond_noise")
        kept = [code for code in then["review_codes"] if code != "spans_dense"]
        if name == "mix":  # Its views lie between 0.5 and 0.7 categories apart.
            kept = [code for code in kept if code != "views_disagree" or code in now["review_codes"]]
        then["review_codes"] = kept + ["changed"] * bool(changed)
        assert now["review_codes"] == then["review_codes"]
        assert now["birads"]["borderline"] == (borderline or all(image["unfamiliar"] for image in then["images"]))
        for limit in ("vas_limit", "percent_dense_limit") if then["change"] else ():
            assert now["change"][limit] < then["change"].pop(limit), "0.2.0 took the noise of default-1 for any model"
    assert differences(old, new) == []
    assert new["model"]["tissue_hash"] == old["model"]["tissue_hash"]


@pytest.mark.parametrize("name", ["default-2", "mix"])
def test_a_profile_opens_whole(name):
    file = FIXTURES_0_2 / "profiles" / f"{name}.json"
    assert lost_from(read(file), {"format_version": 1, **to_plain(read_profile(file))}) == []


def test_a_tissue_model_opens_whole():
    folder = FIXTURES_0_2 / "tissue"
    assert lost_from(read(folder / "bundle.json"), {"format_version": 1, **to_plain(read_bundle(folder))}) == []


def test_a_mask_gives_the_areas_that_were_stored_with_it_and_is_known_to_be_unedited():
    images = [image for exam in Result.from_dict(read(STORED / "visits.json")).exams for image in exam.images]
    files = [FIXTURES_0_2 / image.mask for image in images]
    areas = [area_of(read_mask(str(f), i.shape), i.spacing_mm) for f, i in zip(files, images, strict=True)]
    assert areas == [image.area for image in images]
    assert [*map(is_as_written, files)] == [True] * 8


def test_decisions_open_whole_and_give_the_same_readings(tmp_path):
    file = STORED / "visits.decisions.jsonl"
    lines = [json.loads(line) for line in file.read_bytes().split(b"\n") if line]
    latest = {(line["patient_id"], line["exam_id"], line["reader"]): line for line in lines}
    decisions = Decisions(file)
    assert len(latest) == 3
    assert lost_from([*latest.values()], [{"format_version": 1, **to_plain(each)} for each in decisions]) == []
    decisions.write_readings(tmp_path / "readings.csv")
    assert lost_from(read_table(STORED / "visits.readings.csv"), read_table(tmp_path / "readings.csv")) == []


def test_the_table_of_women_has_the_readers_decisions_again(study):
    old, new = read_table(STORED / "women.csv"), read_table(study / "again" / "women.csv")
    assert differences(old, new) == []
    assert [(row["reader"], row["reader_reason"]) for row in new] == [("", ""), ("AB", "blurred")]


def test_a_reading_list_goes_on_where_its_reader_stopped_with_her_corrected_mask(study):
    reading = ReadingList(ResultsFile(study / "outputs" / "visits.json"), "zoë", blinded=True)
    decision, image = reading.decision, reading.exam.images[0]
    assert (reading.reader, reading.index, reading.hidden) == ("Zoë", 1, False)
    assert (decision.category, decision.vas, decision.blinded) == ("c", 55, True)
    area = area_of(read_mask(str(reading.mask_of(image.path)), image.shape), image.spacing_mm, source="edited")
    assert astuple(area) == astuple(decision.images[0].area)
    assert area.percent_dense == 100
    assert Path(reading.results.locate(image.path)).is_relative_to(study)
