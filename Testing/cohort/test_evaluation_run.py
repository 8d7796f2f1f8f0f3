"""Evaluating DICOM files against a table of the RIS."""

import pandas as pd
import pytest

from MammoDensityLib import Analyzer, MammoDensityError, analyze
from MammoDensityLib.evaluation.breakdown import Column, Grouping
from MammoDensityLib.evaluation.cases import Case
from Testing.pacs.network import saved, study
from Testing.reports.examples import birads

LABELS = "abdadcbcbc"


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unit")
    for n in range(len(LABELS)):
        header = {"AccessionNumber": f"A{n}", "StationName": f"ROOM{n % 2}", "BodyPartThickness": 40 + n}
        images = study(f"<P{n}>", density=10 + n + 45 * (n % 2), ManufacturerModelName="One", **header)
        saved(images[:1], folder / "exams")
    return folder, pd.DataFrame({"Accession": [f"A{n}" for n in range(len(LABELS))], "Breast Density": [*LABELS]})


def test_the_most_discordant_come_first_and_any_written_column_gives_groups(unit):
    folder, labels = unit
    by = ["station name", "thickness_mm", "needs_review", "inferred_view", "prior_exam_id"]
    evaluation = Analyzer().evaluate(folder / "exams", folder / "out", labels=labels, by=by, compare="default-1")
    table = pd.read_csv(folder / "out/exams.csv")
    gaps = (table["label"].map(ord) - table["category"].map(ord)).abs()
    assert gaps.is_monotonic_decreasing and gaps.iloc[0] > gaps.iloc[-1]
    assert table.sort_values("accession_number")["label"].sum() == LABELS
    assert {*analyze(folder / "exams").to_dataframe()} < {*table}

    groups = {each.column: {group.name: group.exams for group in each.groups} for each in evaluation.by}
    assert groups["station_name"] == {"ROOM0": 5, "ROOM1": 5}
    assert groups["thickness_mm"] == {"40 to 42": 3, "43 to 44": 2, "45 to 47": 3, "48 to 49": 2}
    assert groups["inferred_view"] == groups["prior_exam_id"] == {"(blank)": 10}

    [other] = evaluation.birads.compared
    assert other.difference["log_loss"].value == pytest.approx(evaluation.birads.log_loss.value - other.log_loss.value)
    page = (folder / "out/report.html").read_text(encoding="utf-8")
    assert "Against the model default 1" in page and "<P" not in page
    assert page.index(table["accession_number"][0] + "<") < page.index(table["accession_number"][5] + "<")
    assert page.count("data:image/jpeg") == 4
    with pytest.raises(MammoDensityError, match="not an earlier output"):
        analyze(folder / "exams", csv=folder / "out/exams.csv")
    Analyzer().evaluate(folder / "exams", folder / "out", labels=labels)


def test_a_profile_flags_a_scanner_model_that_it_did_not_see(unit):
    folder, labels = unit
    Analyzer().adapt(folder / "exams", folder / "site.json", labels=labels)
    images = [study(model, ManufacturerModelName=model)[0] for model in ("ONE", "Two")]
    flagged = {
        exam.patient_id: "unseen_scanner" in exam.review_codes
        for exam in analyze(images, profile=folder / "site.json").exams
    }
    assert flagged == {"ONE": False, "Two": True}


def test_texts_past_the_commonest_share_a_group(monkeypatch):
    monkeypatch.setattr("MammoDensityLib.evaluation.breakdown.MOST_GROUPS", 1)
    grouping = Grouping(Column("review", False, "exam"), None)
    for number, text in enumerate("abac"):
        grouping.put(text, Case(str(number), (1, birads()), None, (1,), False, False))
    assert [(group.name, group.exams) for group in grouping.breakdown().groups] == [("a", 2), ("(others)", 2)]
