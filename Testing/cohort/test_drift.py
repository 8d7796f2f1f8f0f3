"""Drift, on simulated scanners."""

import json
from dataclasses import replace

import numpy as np
import pytest

from experiments.drift_alarms import day, scanner, shifted
from MammoDensityLib import MammoDensityError, report
from MammoDensityLib.cli import main
from MammoDensityLib.cohort.drift import drift_of
from MammoDensityLib.reports.json_report import write_json
from MammoDensityLib.results import Skipped
from MammoDensityLib.statistics.control_chart import chart_of_means
from Testing.reports.examples import birads, exam, image, result


def test_a_steady_scanner_has_under_one_false_alarm_in_5000_exams():
    random = np.random.default_rng(0)
    assert sum(len(drift_of(scanner(random, 2500)).alarms) for _ in range(30)) < 30 * 2500 / 5000


@pytest.mark.parametrize("step", [0.5, -0.5])
def test_half_a_category_is_found_within_100_exams_and_once(step):
    random, found = np.random.default_rng(1), []
    for _ in range(40):
        alarms = drift_of(shifted(scanner(random, 500), 200, density=step)).alarms
        found.append([day(200) <= alarm.date < day(300) for alarm in alarms if alarm.measure == "density"] == [True])
    assert sum(found) >= 38


def test_the_limits_are_those_of_a_difference_of_two_means():
    chart = chart_of_means(np.tile([-1.0, 1.0], 100), limit=3, least_sd=0.1)
    assert chart.limits[1] == pytest.approx(3 * (100 / 99) ** 0.5 * (1 / 50 + 1 / 100) ** 0.5)
    assert (chart.baseline, chart.shifts) == (0, ())


def test_each_measure_has_its_own_alarm_for_its_own_scanner():
    random = np.random.default_rng(2)
    changed = shifted(scanner(random, 400), 200, thickness=15, force=-40)
    changed[200:] = [point._replace(unfamiliar=float(n % 2)) for n, point in enumerate(changed[200:])]
    alarms = drift_of(changed + scanner(random, 400, "B")).alarms
    assert sorted((alarm.scanner, alarm.measure) for alarm in alarms) == [
        ("A", m) for m in ("force", "thickness", "unfamiliar")
    ]


def test_one_wrong_header_and_a_new_profile_are_no_shift():
    points = shifted(scanner(np.random.default_rng(3), 500), 250, density=0.6)
    points[250:] = [point._replace(model="with a profile") for point in points[250:]]
    points[150] = points[150]._replace(thickness=9999)
    assert drift_of(points).alarms == ()


def test_a_new_scanner_and_new_software_are_alarms_in_any_order_of_the_exams():
    random = np.random.default_rng(4)
    points = scanner(random, 60) + scanner(random, 60, "B", start=1) + scanner(random, 5, "C", start=40)
    points[30:60] = [point._replace(software=("2.0",)) for point in points[30:60]]
    alarms = [(alarm.scanner, alarm.date, alarm.measure) for alarm in drift_of(reversed(points)).alarms]
    assert alarms == [("A", day(30), "software_version"), ("C", day(40), "scanner")]


def test_report_turns_a_result_into_tables_charts_and_alarms(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exams = []
    for number, point in enumerate(shifted(scanner(np.random.default_rng(5), 260), 150, density=0.8)):
        odds = np.exp(-3 * (np.arange(1, 5) - point.density) ** 2)
        own = image(columns={"Scanner": "<b>Room 1"}, thickness_mm=point.thickness)
        fields = {"id": str(number), "patient_id": f"P{number}", "study_date": point.date}
        exams.append(exam(own, birads=birads((odds / odds.sum()).tolist()), **fields))
    whole = result(*exams, replace(exams[0], id="undated", study_date=None), skipped=(Skipped("a.txt", "is no image"),))
    write_json(whole, "result.json")
    command = ["report", "result.json", "--drift", "d.json", "--html", "r.html", "--csv", "e.csv", "--json", "r.json"]

    assert main(command) == main(command) == 0
    [alarm] = json.loads((tmp_path / "d.json").read_bytes())["alarms"]
    assert (alarm["scanner"], alarm["measure"], "risen" in alarm["text"]) == ("<b>Room 1", "density", True)
    assert f"ALARM {alarm['date']}" in capsys.readouterr().out
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (page.count('class="baseline"'), "<b>Room 1" in page) == (3, False)
    assert report("r.json") == whole
    with pytest.raises(MammoDensityError, match="would overwrite the input"):
        report("result.json", json="result.json")
    with pytest.raises(MammoDensityError, match="is no store"):
        report(tmp_path)
