import numpy as np
import pytest

from MammoDensityLib.statistics.triage import triage

ROWS = np.arange(20)
NONE = np.zeros(20, dtype=bool)


def errors_by_share(result):
    return {point.share: point.error for point in result.curve}


def test_the_least_certain_exams_go_first():
    curve = errors_by_share(triage(ROWS >= 16, ROWS, NONE, NONE, ROWS))
    assert [curve[share].value for share in (0, 0.1, 0.2)] == pytest.approx([4 / 20, 2 / 18, 0])
    assert 0 < curve[0.2].high < curve[0.9].high, "no errors among few exams is no proof of none"


def test_an_unfamiliar_exam_goes_first_however_confident():
    assert errors_by_share(triage(ROWS == 0, ROWS, ROWS == 0, NONE, ROWS))[0.05].value == 0


def test_the_order_of_the_table_does_not_break_ties():
    rows = np.arange(400)
    curve = errors_by_share(triage(rows >= 200, np.ones(400), rows < 0, rows < 0, rows))
    assert curve[0.5].value == pytest.approx(0.5, abs=0.08)


def test_the_flags_of_analyze_are_measured_too():
    result = triage(ROWS.astype(float), ROWS, NONE, ROWS >= 15, ROWS)
    assert (result.flagged.value, result.error_unflagged.value) == (0.25, 7)
