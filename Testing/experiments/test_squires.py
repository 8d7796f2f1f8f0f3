import json
import shutil
from types import SimpleNamespace

import pytest

from experiments.squires import HEADS, main
from experiments.squires_report import findings
from MammoDensityLib.models.bundle import read_bundle
from MammoDensityLib.statistics.bootstrap import Estimate
from MammoDensityLib.statistics.vas_errors import Pair

RISING, UNCLEAR = Estimate(0.2, 0.1, 0.3), Estimate(0.2, -0.01, 0.4)


def test_one_command_trains_the_three_heads_and_reports_five_readouts_as_simulated(tmp_path):
    assert main(["--out", str(tmp_path), "--women", "4", "--test-women", "4", "--epochs", "1"]) == 0
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["labels"] == "simulated"
    assert [one["by_image"]["count"] for one in results["vas"]["readouts"]] == [16] * 5
    assert list(results["nominal"]) == [one["name"] for one in results["vas"]["readouts"]]
    assert list(results["fell_back"]) == ["gamma", "logistic"]
    blocks = (tmp_path / "results.md").read_text().split("\n\n")
    assert all("simulated" in block.splitlines()[0] for block in blocks)
    assert (tmp_path / "uncertainty.png").read_bytes().startswith(b"\x89PNG")
    for head in HEADS:
        assert read_bundle(tmp_path / head).notes[0].startswith("SIMULATED")
        shutil.rmtree(tmp_path / head)  # A checkpoint is large, and pytest keeps its folders.


def test_an_empty_cohort_is_a_message(tmp_path, capsys):
    assert main(["--out", str(tmp_path), "--women", "0"]) == 1
    assert "at least one woman" in capsys.readouterr().err


def assessment(rmse=8.5, twins=1.0, label=RISING, gain=RISING):
    def readout(rmse, label, gain):
        trends = dict.fromkeys(("between_readers", "regression", "other_views"), RISING)
        return SimpleNamespace(
            by_image=SimpleNamespace(rmse=Estimate(rmse)),
            uncertainty_against={key: SimpleNamespace(spearman=one) for key, one in {**trends, "label": label}.items()},
            error_ranking=SimpleNamespace(gain=gain),
        )

    pairs = Pair("ordinal, one", "ordinal, other", twins, 0.999), Pair("regression", "ordinal, one", 5.0, 0.9)
    readouts = readout(8.0, RISING, RISING), readout(rmse, label, gain)
    return SimpleNamespace(readouts=readouts, predictions_against_each_other=pairs)


@pytest.mark.parametrize(
    ("change", "failed"),
    [({}, []), ({"rmse": 9.0}, [0]), ({"twins": 2.5}, [1]), ({"label": UNCLEAR}, [2]), ({"gain": UNCLEAR}, [6])],
)
def test_a_finding_fails_when_one_readout_misses_its_criterion(change, failed):
    assert [index for index, finding in enumerate(findings(assessment(**change))) if not finding.held] == failed
