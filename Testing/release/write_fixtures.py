"""Have the release, commit 6f50607, write the fixtures from synthetic exams. No later version may rewrite them.

    git worktree add RELEASE 6f50607
    cd EMPTY_FOLDER && PYTHONPATH=RELEASE:CHECKOUT python -m Testing.release.write_fixtures RELEASE

The images are stored too, so that a change to the phantom moves no number.
"""

import inspect
import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from safetensors.numpy import load_file

import MammoDensityLib
from MammoDensityLib.phantom import write_exam
from MammoDensityLib.phantom.cohort import write_cohort
from Testing.release import surface
from Testing.release.runs import COHORT, COMMANDS, FIXTURES, RESNETS, run, seed_weights
from Testing.training.support import read_rows, use_small_networks, write_rows
from training.train import main as train

_WOMEN = 14
_SPLITS = ["train"] * 4 + ["validation"] + ["calibration"] * 9


def write_images():
    write_exam("exam", rows=256)
    Path("exam/notes.txt").write_text("A file to skip.\n")
    rows = read_rows(write_cohort("cohort", _WOMEN))
    kept = [row for row in rows if (row["laterality"], row["view"]) in {("R", "CC"), ("L", "MLO")}]
    for row in rows:
        if row not in kept:
            Path("cohort", row["path"]).unlink()
    write_rows(Path("cohort/manifest.csv"), kept)
    write_rows(Path("cohort/two-exams.csv"), kept[:4])
    write_rows(Path("cohort/split.csv"), [row | {"split": _SPLITS[index // 2]} for index, row in enumerate(kept)])


def write_models(scratch):
    def fit(recipe, out, *more):
        given = ["--recipe", recipe, "--manifest", "cohort/split.csv", "--out", out, "--cache", f"{scratch}/cache"]
        assert train([*given, "--workers", "0", *more]) == 0

    fit("default", "models/frozen", "--size", "112x84")
    for recipe in RESNETS:
        trained, folder = Path(scratch, recipe), Path("models", recipe)
        fit(recipe, str(trained), "--size", "96x64", "--epochs", "1")
        folder.mkdir()
        shutil.copy(trained / "bundle.json", folder)
        shapes = {name: tensor.shape for name, tensor in sorted(load_file(trained / "weights.safetensors").items())}
        (folder / "shapes.json").write_text(json.dumps(shapes) + "\n")
        seed_weights(folder)
    with pytest.MonkeyPatch.context() as patch:
        use_small_networks(patch)  # The checkpoint of a real network takes hundreds of megabytes.
        out = f"{scratch}/run"
        fit("matthews", out, "--size", "32x32", "--learning-rate", "0.01", "--epochs", "1")
        Path("run").mkdir()
        shutil.copy(f"{out}/checkpoint.safetensors", "run")
        fit("matthews", out, "--size", "32x32", "--learning-rate", "0.01", "--epochs", "3", "--resume")
        shutil.copy(f"{out}/metrics.csv", "run/resumed.csv")


def write_outputs():
    run(f"adapt {COHORT} --out profiles/default.json")
    run(f"adapt {COHORT} --method finetune --out profiles/finetune.json")
    run(f"adapt {COHORT} --model models/squires-ordinal --out profiles/ordinal.json")
    for command in COMMANDS:
        run(command, "outputs")


def write_scene(scratch, release):
    """Returns the signatures of the logic that scripts call."""
    from Testing.slicer.stand_ins import application

    app = application.start(Path(scratch, "slicer"), release / "MammoDensity")
    logic = app.open_panel().logic
    logic.load("exam")
    logic.analyze().wait()
    app.save_scene(Path("scene.mrb").resolve())
    app.widget.cleanup()
    methods = inspect.getmembers(logic, inspect.ismethod)
    return {name: surface.signature(method) for name, method in methods if not name.startswith("_")}


def main(release):
    if Path(MammoDensityLib.__file__).parents[1] != release or any(Path().iterdir()):
        sys.exit(__doc__)
    with TemporaryDirectory() as scratch:
        write_images()
        write_models(scratch)
        write_outputs()
        logic = write_scene(scratch, release)
    result = MammoDensityLib.Result.from_dict(json.loads(Path("outputs/default.json").read_bytes()))
    described = {
        "names": MammoDensityLib.__all__,
        "signatures": surface.signatures(),
        "attributes": sorted(surface.attributes(result)),
        "flags": surface.flags(release / "training" / "train.py"),
        "slicer": logic,
    }
    Path("surface.json").write_text(json.dumps(described, indent=1) + "\n")
    for unwanted in ("outputs/evaluation/report.html", "outputs/ordinal.json"):
        Path(unwanted).unlink()
    for recipe in RESNETS:
        Path("models", recipe, "weights.safetensors").unlink()
    shutil.rmtree(FIXTURES, ignore_errors=True)
    shutil.copytree(".", FIXTURES)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
