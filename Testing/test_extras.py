"""Without an extra, what needs it says so in one line, with the command to run."""

import subprocess
import sys
from pathlib import Path

import pytest

from Testing.release.runs import FIXTURES

TRAIN = ["--recipe", "matthews", "--manifest", "table.csv", "--out", "model"]
SCRIPT = Path(__file__).parents[1] / "training" / "train.py"
EXAM = FIXTURES / "exam"
COMMAND = "from MammoDensityLib.cli import main; sys.exit(main())"
IMPORT = """
from MammoDensityLib import MammoDensityError
try:
    from MammoDensityLib.monai import DensityNetwork
except ImportError as error:
    sys.exit(f"mammodensity: {error}" if isinstance(error, MammoDensityError) else 0)
"""


@pytest.mark.parametrize(
    ("code", "arguments", "needs", "extra"),
    [
        (COMMAND, ["train", *TRAIN], "Training needs torch", "train"),
        (f"import runpy; runpy.run_path({str(SCRIPT)!r}, run_name='__main__')", TRAIN, "Training needs torch", "train"),
        (COMMAND, ["analyze", EXAM, "--workers", "0", "--device", "cuda"], "The device cuda needs torch", "train"),
        (COMMAND, ["export-model", "--format", "monai", "--out", "b"], "MammoDensityLib.monai needs torch", "train"),
        (IMPORT, [], "MammoDensityLib.monai needs torch", "train"),
        (COMMAND, ["analyze", EXAM, "--workers", "0", "--scheduler", "tcp://127.0.0.1:1"], "needs Dask", "dask"),
    ],
    ids=["train", "train.py", "cuda", "bundle", "classes", "scheduler"],
)
def test_the_sentence(tmp_path, code, arguments, needs, extra):
    absent = "import sys; sys.modules.update(dict.fromkeys(['torch', 'monai', 'sklearn', 'distributed']))\n"
    command = [sys.executable, "-c", absent + code, *arguments]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    [line] = finished.stderr.splitlines()
    assert line.endswith(f'{needs}. On the command line, run pip install ".[{extra}]" in your clone of MammoDensity.')
    assert (finished.returncode, [*tmp_path.iterdir()]) == (1, [])
