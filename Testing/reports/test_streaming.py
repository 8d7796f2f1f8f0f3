import weakref
from functools import partial

import pytest

from MammoDensityLib.reports.csv_report import write_csv
from MammoDensityLib.reports.html_report import write_html
from MammoDensityLib.reports.json_report import write_json
from MammoDensityLib.reports.structured_report import write_structured_reports
from MammoDensityLib.results import Result
from Testing.reports.examples import MODEL, SimulatedCohort


class WatchedCohort(SimulatedCohort):
    def __init__(self, size):
        super().__init__(size)
        self.alive, self.most_alive = weakref.WeakValueDictionary(), 0

    def __getitem__(self, index):
        exam = super().__getitem__(index)
        self.alive[id(exam)] = exam
        self.most_alive = max(self.most_alive, len(self.alive))
        return exam


@pytest.mark.parametrize(
    "write", [write_json, write_csv, partial(write_csv, per_image=True), write_html, write_structured_reports]
)
def test_no_writer_holds_the_cohort_in_memory(write, tmp_path):
    exams = WatchedCohort(200)
    write(Result(MODEL, exams, ()), tmp_path / "out")
    assert 0 < exams.most_alive < 20
