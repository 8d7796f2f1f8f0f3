import shutil
from dataclasses import replace

import pytest

from MammoDensityLib import ImageInfo, MammoDensityError, Mammogram, analyze
from MammoDensityLib.cohort.resumable import run_resumably
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.models.bundle import read_bundle, write_bundle
from MammoDensityLib.models.folders import model_folders
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.pipeline.process_pool import Workers
from Testing.pipeline.support import Counter, write_pictures


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_pictures(tmp_path_factory.mktemp("pictures"), 2)


def test_a_path_a_string_a_folder_and_a_generator_agree(pictures):
    whole = analyze(pictures[0].parent)
    assert analyze(map(str, pictures)) == whole
    assert analyze(pictures[0]).exams == whole.exams[:1]


def test_pixels_in_memory_give_the_files_numbers_and_need_no_process(pictures, monkeypatch):
    [from_file] = analyze(pictures[0]).exams
    monkeypatch.delattr(Workers, "call")
    [from_memory] = analyze(Mammogram(read_mammogram(pictures[0]).pixels, ImageInfo("left"))).exams
    assert (from_memory.id, from_memory.birads, from_memory.vas) == ("left", from_file.birads, from_file.vas)


def test_nothing_to_analyse_is_a_result_and_not_an_error(tmp_path):
    assert analyze([]).exams == ()
    assert [item.reason for item in analyze(tmp_path / "absent").skipped] == ["does not exist"]


def test_progress_counts_every_image_from_the_start(pictures):
    pipeline, counter = Pipeline(), Counter()
    outputs = list(pipeline.outputs(pipeline.scan(pictures).exams, counter))
    assert [exam.id for exam in outputs] == list(map(str, pictures))
    assert counter.calls == [(0, 2), (1, 2), (2, 2)]


def test_previews_change_no_number_and_only_a_small_run_keeps_them(pictures, monkeypatch):
    pipeline = Pipeline(previews=True)
    small = run_resumably(pipeline, pipeline.scan(pictures))
    assert small == analyze(pictures)
    assert small.exams[0].images[0].preview.evidence.any()
    monkeypatch.setattr("MammoDensityLib.pipeline.pipeline._MOST_WITH_PREVIEWS", 1)
    assert run_resumably(pipeline, pipeline.scan(pictures)).exams[0].images[0].preview is None


def test_the_model_stays_loaded_until_its_folder_changes(tmp_path):
    folder = shutil.copytree(model_folders(None)["vas"], tmp_path / "model")
    assert Pipeline(folder).models["vas"] is Pipeline(folder, level=0.5).models["vas"]
    write_bundle(folder, replace(read_bundle(folder), name="renamed"))
    assert Pipeline(folder).models["vas"].bundle.name == "renamed"


def test_an_unknown_preprocessing_is_the_models_fault_and_not_each_files(pictures, tmp_path):
    folder = shutil.copytree(model_folders(None)["vas"], tmp_path / "model")
    bundle = read_bundle(folder)
    write_bundle(folder, replace(bundle, preprocessing=replace(bundle.preprocessing, name="later")))
    with pytest.raises(MammoDensityError, match="Unknown preprocessing 'later'"):
        analyze(pictures, folder)
