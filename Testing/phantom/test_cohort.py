import pandas as pd
import pytest

from MammoDensityLib.exams.scan import scan_manifest
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.phantom.cohort import write_cohort


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("cohort"), 30, rows=64)


def test_each_woman_is_one_exam_of_four_labelled_views(manifest):
    exams = scan_manifest(read_manifest(manifest)).exams
    assert [len(exam.images) for exam in exams] == [4] * 30
    assert {image.labels.density for exam in exams for image in exam.images} == {0, 1, 2, 3}
    assert all(len(image.labels.vas_readers) == 2 for exam in exams for image in exam.images)


def test_the_readers_follow_the_truth_and_disagree_more_on_hard_images(manifest):
    table = pd.read_csv(manifest)
    assert 0.8 < table.vas_1.corr(table.true_density) < 0.99
    gap, hard = (table.vas_1 - table.vas_2).abs(), table.difficulty > 0
    assert 0.1 < hard.mean() < 0.5
    assert gap[hard].mean() > gap[~hard].mean() > 0


def test_a_seed_fixes_the_cohort_and_another_shares_no_patient(tmp_path):
    first, again, other = (
        pd.read_csv(write_cohort(tmp_path / name, 2, seed=seed, rows=64))
        for name, seed in zip("abc", (0, 0, 1), strict=True)
    )
    assert first.equals(again)
    assert set(first.patient_id).isdisjoint(other.patient_id)
