import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from MammoDensityLib.cohort.evidence_folder import EvidenceFolder
from MammoDensityLib.cohort.journal import exam_key, open_journal
from MammoDensityLib.cohort.resumable import run_resumably
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import Exam, ImageInfo, Labels
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.models.bundle import read_bundle, write_bundle
from MammoDensityLib.models.folders import model_folders
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.profile.corrections import VasScale
from MammoDensityLib.profile.site_profile import SiteProfile, VasAdaptation, write_profile
from MammoDensityLib.uncertainty.conformal import Calibration
from Testing.cohort.visits import visit
from Testing.pipeline.support import Counter, write_pictures


@pytest.fixture
def paths(tmp_path):
    return write_pictures(tmp_path / "in", 2)


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "run.journal.jsonl"


@pytest.fixture
def run(paths, journal):
    """Returns the result, and how many images it computed."""

    def run(evidence=None, **options):
        pipeline, counter = Pipeline(workers=0, **options), Counter()
        result = run_resumably(
            pipeline, pipeline.scan(paths), counter, journal=journal, folders=[evidence] if evidence else []
        )
        return result, counter.computed

    return run


@pytest.fixture
def exam(journal):
    with open_journal(journal) as opened:
        opened.append("sample", exam := visit())
    return exam


def test_a_finished_run_is_repeated_exactly_without_computing(run):
    (first, computed), (second, computed_again) = run(), run()
    assert (computed, computed_again) == (2, 0)
    assert json.dumps(first.to_dict()) == json.dumps(second.to_dict())


def test_a_torn_last_line_costs_one_exam_and_does_not_spoil_the_next(run, journal):
    whole, _ = run()
    journal.write_bytes(journal.read_bytes()[:-40])
    assert run() == (whole, 1)
    assert run() == (whole, 0)


@pytest.mark.parametrize(
    ("old", "new"),
    [(b'"mean":', b'"mean":1'), (b'"level":0.9', b'"level":NaN'), (b'"format_version":2', b'"format_version":1')],
)
def test_an_edited_line_is_computed_again(run, journal, old, new):
    whole, _ = run()
    journal.write_bytes(journal.read_bytes().replace(old, new, 1))
    assert run() == (whole, 1)


@pytest.mark.parametrize(
    "line", [b"\0" * 99, b"\xff\xfe", b"[]", b"7", *(b'{"format_version": %d, "key": "other"}' % n for n in (1, 3))]
)
def test_other_lines_are_passed_over(exam, journal, line):
    journal.write_bytes(line + b"\n" + journal.read_bytes())
    with open_journal(journal) as opened:
        assert opened["sample"] == exam
        assert opened.stamp_of("other") is None


def test_two_runs_at_once_lose_no_line(exam, journal):
    def write(name):
        with open_journal(journal) as opened:
            for number in range(50):
                opened.append(f"{name}{number}", replace(exam, id=f"{name}{number}"))

    with ThreadPoolExecutor() as threads:
        list(threads.map(write, "ab"))
    keys = [f"{name}{number}" for name in "ab" for number in range(50)]
    with open_journal(journal) as opened:
        assert [opened[key].id for key in keys] == keys


def test_a_journal_that_is_rewritten_during_a_run_is_not_believed(exam, journal):
    with open_journal(journal) as opened:
        journal.write_bytes(journal.read_bytes().replace(b'"sample', b'"others'))
        with pytest.raises(MammoDensityError, match="was changed by another program"):
            opened["sample"]


@pytest.mark.parametrize("windows", [False, True])
def test_a_changed_file_is_recomputed_even_with_its_size_and_time_restored(run, paths, monkeypatch, windows):
    if windows:
        monkeypatch.setattr("MammoDensityLib.cohort.journal._CTIME_IS_LAST_CHANGE", False)
    size = max(path.stat().st_size for path in paths)
    padded = [path.read_bytes().ljust(size, b"\0") for path in paths]
    paths[0].write_bytes(padded[0])
    run()
    before = paths[0].stat()
    paths[0].write_bytes(padded[1])
    os.utime(paths[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    result, computed = run()
    assert computed == 1
    assert result.exams[0].birads == result.exams[1].birads


def test_a_changed_level_model_or_release_is_recomputed(run, tmp_path, monkeypatch):
    model = shutil.copytree(model_folders(None)["birads"], tmp_path / "model")
    assert [run()[1], run(model=model)[1], run(level=0.8)[1]] == [2, 0, 2]
    bundle = read_bundle(model)
    write_bundle(model, replace(bundle, heads={n: replace(h, calibrations={}) for n, h in bundle.heads.items()}))
    assert run(model=model)[0].exams[0].birads.calibrated_on is None
    monkeypatch.setattr("MammoDensityLib.pipeline.pipeline.code_digest", lambda: "the next release")
    assert run()[1] == 2


def test_a_profile_that_is_fitted_again_under_its_name_is_recomputed(run, tmp_path):
    pipeline, widths = Pipeline(), []
    for score in (0.2, 0.4):
        calibration = Calibration(calibrated_on="readers", scores=(score,) * 20)
        vas = VasAdaptation(pipeline.summary.hashes["vas"], pipeline.scorer.readout, VasScale(), calibration)
        write_profile(tmp_path / "site.json", SiteProfile("site", None, vas))
        low, high = run(profile=tmp_path / "site.json")[0].exams[0].vas.interval
        widths.append(high - low)
    assert widths[1] > widths[0]


def test_the_key_follows_the_tables_row_but_not_its_number(paths):
    info = ImageInfo(str(paths[0]))

    def key(source):
        return exam_key(Exam("1", "p", (source,)), "")

    assert key(replace(info, labels=Labels(row=9))) == key(info)
    assert len({key(info), key(replace(info, view="CC")), key(replace(info, columns={"site": "2"}))}) == 3
    assert key(read_mammogram(info)) is key(ImageInfo("image.NHDR")) is None


def test_an_image_that_could_not_be_decoded_is_tried_again(run, paths):
    paths[1].write_bytes(paths[1].read_bytes()[:500])
    first, _ = run()
    assert len(first.skipped) == 1
    assert run() == (first, 1)


def test_a_missing_evidence_picture_is_drawn_again(run, tmp_path):
    evidence = EvidenceFolder(tmp_path / "evidence")
    assert [run()[1], run(evidence)[1], run(evidence)[1]] == [2, 2, 0]
    next(evidence.folder.iterdir()).unlink()
    assert run(evidence)[1] == 1
    assert len(list(evidence.folder.iterdir())) == 2
