import os
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from MammoDensityLib import ImageInfo, analyze
from MammoDensityLib.models.device import Device
from MammoDensityLib.models.model import Model
from MammoDensityLib.pipeline import decode, local, process_pool
from MammoDensityLib.pipeline.pipeline import Pipeline
from Testing.pipeline.support import FaultyDecoder, write_pictures


def test_ahead_draws_at_once_and_never_runs_further_ahead():
    source = count()
    items = local.ahead(source, 3)
    assert next(source) == 3
    assert [next(items), next(items)] == [0, 1]
    assert next(source) == 6
    assert list(local.ahead(iter("ab"), 5)) == ["a", "b"]


@pytest.mark.parametrize(
    ("cores", "images", "asked", "device", "expected"),
    [
        (2, 4, None, "unloaded", 1),
        (2, 400, None, "unloaded", 2),
        (1, 400, None, "unloaded", 1),
        (16, 400, None, "cpu", 8),
        (16, 400, None, "cuda", 16),
        (2, 400, 5, "unloaded", 5),
        (2, 400, 0, "unloaded", 0),
    ],
)
def test_workers_follow_the_work_the_cores_and_the_device(monkeypatch, cores, images, asked, device, expected):
    monkeypatch.setattr(local, "_cores", lambda: cores)
    assert local._worker_count(images, asked, lambda: {"vas": SimpleNamespace(device=Device(device))}) == expected


def test_numbers_depend_on_neither_workers_nor_threads_nor_the_other_exams(tmp_path, monkeypatch):
    paths = write_pictures(tmp_path, 5)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    parallel = analyze(paths, workers=2)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert analyze(paths[3:], workers=0).exams == parallel.exams[3:]


def test_a_gpu_gets_batches_that_never_span_exams(tmp_path, monkeypatch):
    paths = write_pictures(tmp_path, 5)
    pipeline, sizes, run = Pipeline(workers=0), [], Model.run
    sources = [ImageInfo(str(path), exam_id="ab"[n == 4]) for n, path in enumerate(paths)]
    inventory = pipeline.scan(sources)
    singly = pipeline.run(inventory)
    monkeypatch.setattr(local, "on_gpu", lambda models: True)
    monkeypatch.setattr(local, "GPU_BATCH", 3)
    monkeypatch.setattr(Model, "run", lambda self, inputs, evidence: sizes.append(len(inputs)) or run(self, inputs))
    assert pipeline.run(inventory) == singly
    assert sorted(sizes) == [1, 1, 3]


def test_a_crash_and_a_corrupt_file_each_cost_one_row(tmp_path, monkeypatch):
    good, crash, corrupt, last = write_pictures(tmp_path, 4)
    crash = crash.rename(tmp_path / "1-crash.png")
    corrupt.write_bytes(corrupt.read_bytes()[:500])
    monkeypatch.setattr("MammoDensityLib.pipeline.pipeline.Decoder", FaultyDecoder)
    result = analyze(tmp_path)
    assert [exam.id for exam in result.exams] == [str(good), str(last)]
    assert [item.path for item in result.skipped] == [str(crash), str(corrupt)]
    assert result.skipped[0].reason.startswith("could not be decoded: the decoder crashed")


def test_a_hang_costs_one_row(tmp_path, monkeypatch):
    write_pictures(tmp_path, 1)[0].rename(tmp_path / "hang.png")
    monkeypatch.setattr("MammoDensityLib.pipeline.pipeline.Decoder", FaultyDecoder)
    monkeypatch.setattr(process_pool, "LIMIT_SECONDS", 0.2)
    [skipped] = analyze(tmp_path).skipped
    assert skipped.reason == "could not be decoded: the decoder did not finish in 0.2 seconds"


def test_an_error_in_preprocessing_costs_one_row(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "prepare", lambda *_: np.zeros(0).max())
    [skipped] = analyze(write_pictures(tmp_path, 1), workers=0).skipped
    assert "zero-size array" in skipped.reason


def test_cancelling_does_not_wait_for_a_hung_decoder_and_the_next_run_works(tmp_path, monkeypatch):
    first, second = write_pictures(tmp_path, 2)
    second.rename(tmp_path / "hang.png")
    monkeypatch.setattr("MammoDensityLib.pipeline.pipeline.Decoder", FaultyDecoder)
    monkeypatch.setattr(process_pool, "LIMIT_SECONDS", 600)

    def cancel(done, total):
        if done:
            raise KeyboardInterrupt

    pipeline = Pipeline()
    with pytest.raises(KeyboardInterrupt):
        pipeline.run(pipeline.scan([tmp_path]), cancel)
    assert len(pipeline.run(pipeline.scan([first])).exams) == 1


def test_a_warm_worker_follows_a_change_of_folder(tmp_path, monkeypatch):
    paths = write_pictures(tmp_path, 2)
    expected = [exam.birads for exam in analyze(paths).exams]
    for path, birads in zip(paths, expected, strict=True):
        os.renames(path, path.with_suffix("") / "image.png")
        monkeypatch.chdir(path.with_suffix(""))
        [exam] = analyze("image.png").exams
        assert (exam.images[0].path, exam.birads) == ("image.png", birads)
