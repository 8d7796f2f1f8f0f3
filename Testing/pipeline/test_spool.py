import gc
import multiprocessing
import os
import pickle
import tempfile
import weakref

import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.pipeline.spool import collect
from MammoDensityLib.results import ExamResult, ModelSummary, Result


def exams(count):
    return (
        ExamResult(str(number), None, None, None, ("review",), (), review_codes=("other",)) for number in range(count)
    )


@pytest.mark.parametrize("count", [1, 50, 51, 300])
def test_it_behaves_as_the_tuple_does(count):
    found, expected = collect(exams(count)), tuple(exams(count))
    assert found == expected == tuple(found) == pickle.loads(pickle.dumps(found))
    assert found != expected[:-1]
    assert (len(found), found[-1], found[::-7]) == (count, expected[-1], expected[::-7])
    assert list(zip(found, reversed(found), strict=True)) == list(zip(expected, reversed(expected), strict=True))
    with pytest.raises(IndexError):
        found[count]
    result = Result(ModelSummary("model", "1"), found, ())
    assert Result.from_dict(result.to_dict()) == result


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_readers_each_get_the_exams_that_they_ask_for():
    found = collect(exams(3000))

    def read(order):
        assert [found[number].id for number in order] == [str(number) for number in order]

    orders = [range(start, 3000, 7) for start in range(4)]
    readers = [multiprocessing.get_context("fork").Process(target=read, args=(order,)) for order in orders]
    found[0]
    for reader in readers:
        reader.start()
    for reader in readers:
        reader.join()
    assert [reader.exitcode for reader in readers] == [0] * 4
    read(range(3000))


def test_a_long_run_keeps_no_exam_in_memory():
    references = []
    found = collect(references.append(weakref.ref(exam)) or exam for exam in exams(300))
    gc.collect()
    assert len(found) == 300
    assert not any(reference() for reference in references)


def test_no_room_for_the_file_is_explained(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(MammoDensityError, match=r"Cannot write a temporary file.*TMPDIR"):
        collect(exams(99))
