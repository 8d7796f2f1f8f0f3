import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from MammoDensityLib.io.mammogram import Labels
from MammoDensityLib.io.read import read_info, read_mammogram
from MammoDensityLib.pipeline.decode import Decoder
from MammoDensityLib.preprocessing import prepare
from MammoDensityLib.preprocessing.spec import Preprocessing
from Testing.training.support import train
from training.data import cache
from training.data.cache import file_key, fill_cache, read_array

SPEC = Preprocessing("squires", 40, 32)


@pytest.fixture
def info(rows, tmp_path):
    return read_info(shutil.copy(rows[0]["path"], tmp_path))


def fill(folder, info, workers=0):
    return fill_cache(folder, [info], SPEC, workers, lambda done, total: None)[0]


@pytest.mark.parametrize("workers", [0, 1])
def test_an_entry_is_the_input_that_an_analysis_prepares(info, tmp_path, workers):
    entry, mammogram = fill(tmp_path, info, workers), read_mammogram(info)
    assert entry.pixel_hash == mammogram.pixel_hash
    np.testing.assert_allclose(read_array(tmp_path / entry.name), prepare(mammogram, SPEC).array, atol=2**-12)


def test_the_key_follows_the_file_and_the_preprocessing_and_not_the_labels(info, rows):
    key = file_key(info, SPEC)
    assert file_key(replace(info, labels=Labels(density=1), patient_id="another"), SPEC) == key
    keys = {key, file_key(info, replace(SPEC, rows=48)), file_key(info, replace(SPEC, name="matthews"))}
    os.utime(info.path, (1, 1))
    keys.add(file_key(info, SPEC))
    shutil.copy(rows[1]["path"], info.path)
    os.utime(info.path, (1, 1))
    assert len(keys | {file_key(info, SPEC)}) == 5


def test_a_damaged_entry_is_made_again(info, tmp_path):
    file = tmp_path / fill(tmp_path, info).name
    whole = read_array(file)
    file.write_bytes(file.read_bytes()[:-10])
    assert np.array_equal(read_array(tmp_path / fill(tmp_path, info).name), whole)


def test_later_epochs_and_later_runs_decode_nothing(small, table, tmp_path, monkeypatch):
    decoded, decode = [], Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda self, source: decoded.append(source.path) or decode(self, source))
    assert train("squires-ordinal", table, tmp_path / "first", "--epochs", 2, "--cache", tmp_path / "cache") == 0
    assert train("squires-regression", table, tmp_path / "second", "--cache", tmp_path / "cache") == 0
    assert len(decoded) == len(set(decoded)) == 24


def test_the_key_follows_the_code_that_prepares_an_image(info, tmp_path, monkeypatch):
    assert any(place.name == "preprocessing" and place.is_dir() for place in cache._MAKERS)
    keys = set()
    for name, code in (("first", "BLUR = 1"), ("same", "BLUR = 1"), ("changed", "BLUR = 2")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "step.py").write_text(code)
        monkeypatch.setattr(cache, "_MAKERS", (tmp_path / name,))
        keys.add(file_key(info, SPEC))
    assert len(keys) == 2


@pytest.mark.parametrize("metadata", [None, {"another": "program's"}])
def test_another_programs_file_in_an_entrys_place_is_replaced(info, tmp_path, metadata):
    entry = fill(tmp_path, info)
    save_file({"weights": np.zeros(1)}, tmp_path / entry.name, metadata)
    assert fill(tmp_path, info) == entry
