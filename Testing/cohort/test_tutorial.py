"""The tutorial's own commands, on simulated women."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from MammoDensityLib import Result
from MammoDensityLib.cli import main
from MammoDensityLib.cohort.decisions import Decisions, decisions_path
from MammoDensityLib.phantom.anatomy import Build
from MammoDensityLib.phantom.render import render

TUTORIAL = Path(__file__).parents[2] / "docs" / "study-table.md"
EXAMS = {"007/2020-03-01": 60, "007/2022-03-01": 5, "007/2023-03-01": 5, "008/2020-05-01": 30, "011/2020-05-01": 30}


def block(language):
    return re.search(rf"```{language}\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.S)[1]


def test_from_a_folder_and_a_sheet_to_a_regression(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("women.csv").write_text(block("csv"))
    for folder, density in EXAMS.items():
        Path("images", folder).mkdir(parents=True)
        for side in "LR":
            pixels = render(Build(), side, "MLO", density, 256, np.random.default_rng(0)).pixels
            Image.fromarray(np.rint(255 * pixels).astype(np.uint8)).save(f"images/{folder}/{side}_MLO.png")
    command = shlex.split(block("sh").replace("\\\n", ""))[1:]

    assert main(command) == 0
    table = pd.read_csv("table.csv", dtype=str, keep_default_na=False, index_col="Study No")
    assert table["study_date"].to_dict() == {"007": "2022-03-01", "008": "2020-05-01", "009": "", "010": ""}
    assert table["views_used"].tolist() == ["R MLO", "L MLO | R MLO", "", ""]
    assert float(table.loc["007", "change_vas"]) < -20
    assert {*pd.read_csv("table.unmatched.csv", dtype=str)["patient_id"]} == {"011"}
    assert "Each woman's course (1)" in Path("report.html").read_text(encoding="utf-8")

    exam = Result.from_dict(json.loads(Path("cohort.json").read_bytes())).exams[1]
    decisions = Decisions(decisions_path("cohort.json"))
    decisions.record(replace(decisions.current(exam, "A"), category="d"))
    capsys.readouterr()
    assert main(command) == 0
    assert "10 of 10 images are already in" in capsys.readouterr().err
    assert pd.read_csv("table.csv").loc[0, ["reader_category", "category"]].tolist() == [
        "d",
        exam.breasts[0].birads.category,
    ]

    script = {}
    exec(block("python"), script)
    assert script["slope"] < 0  # The younger woman's first exam is the denser.
