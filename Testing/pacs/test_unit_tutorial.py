"""The tutorial's own commands, from an empty Orthanc, on simulated women. Only the ports are others."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from MammoDensityLib import MammoDensityError, adapt, evaluate, report
from MammoDensityLib.cli import main
from Testing.pacs.network import Serving, free_port, orthanc, saved, send, study, system_tool, until

TUTORIAL = Path(__file__).parents[2] / "docs" / "unit.md"
WOMEN = 10


def test_from_an_empty_orthanc_to_a_calibrated_and_watched_unit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    port = free_port()
    text = TUTORIAL.read_text(encoding="utf-8").replace("4242", str(free_port())).replace("11112", str(port))
    blocks = {kind: re.findall(rf"```{kind}\n(.*?)```", text, re.S) for kind in ("sh", "json", "csv")}
    header, *reports = blocks["csv"][0].splitlines()
    for number in range(WOMEN):
        density = 20 + number + 40 * (number % 2)
        images = study(f"P{number}", f"202403{number + 10}", density, AccessionNumber=f"A{number}")
        saved(images[:2], tmp_path / "exams")
    Path("ris.csv").write_text("\n".join([header, *(f"A{n}{reports[n % 2][5:]}" for n in range(WOMEN))]))

    node = None
    with ExitStack() as stack:
        for program, *words in map(shlex.split, "".join(blocks["sh"]).splitlines()):
            if program == "Orthanc":
                ask = stack.enter_context(orthanc(tmp_path, json.loads(blocks["json"][0])))
            elif program == "python":
                subprocess.run([sys.executable, *words], check=True)
            elif program == "echoscu":
                for either in system_tool(program), Path(sys.executable).with_name(program):
                    subprocess.run([either, *words], check=True)
            elif words[0] == "serve":
                assert node is None or node.stop() == 0
                node = stack.enter_context(Serving(Path("unit"), *words[1:-1], port=port))
            else:
                assert main(words) == 0
                until(lambda ask=ask: ask("statistics")["CountInstances"] == WOMEN * (2 + 4))

        said = capsys.readouterr()
        assert said.err.count("by accession number (column 'Accession Number')") == 2
        assert pd.read_csv("agreement/exams.csv")["label"].value_counts().to_dict() == {"b": 5, "c": 5}
        assert len(pd.read_csv("exams.csv")) == WOMEN
        assert json.loads(Path("drift.json").read_bytes()) == {"format_version": 1, "alarms": []}

        later = study("P0", "20250310", 20)
        assert send(port, later) == [0] * 4
        node.finished(later)
        table = report("unit").to_dataframe()
        assert table["profile"].fillna("").tolist() == [""] * WOMEN + ["Our unit"]
        assert "site profile changed" in table["change_note"].iloc[-1]

    # The store keeps no pixels, and calibrates as the files do.
    assert not any(Path("unit").glob("inbox/*"))
    adapt("exams", "files.json", labels="ris.csv", name="Our unit")
    ours, theirs = (json.loads(Path(name).read_bytes())["birads"] for name in ("site.json", "files.json"))
    assert ours["calibration"]["scores"] == pytest.approx(theirs["calibration"]["scores"], abs=1e-4)
    with pytest.raises(MammoDensityError, match="Another model analysed"):
        evaluate("unit", labels="ris.csv", model="default-1")
