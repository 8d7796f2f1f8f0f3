import gc
import pickle
import tempfile
import weakref

import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.pipeline.spool import collect
from MammoDensityLib.results import ExamResult, ModelSummary, Result


def exams(count):
    return (ExamResult(str(number), None, None, None, ("review",), ()) for number in range(count))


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
