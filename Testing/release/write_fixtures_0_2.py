"""Have release 0.2.0, commit d9e65a7, write what 0.1.0 could not. No later version may rewrite these fixtures.

    git worktree add RELEASE d9e65a7
    cd EMPTY_FOLDER && PYTHONPATH=RELEASE:CHECKOUT python -m Testing.release.write_fixtures_0_2 RELEASE

The inputs are the synthetic images among the fixtures of 0.1.0. The imports are the release's, and need not exist now.
"""

import json
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
from MammoDensityLib.cohort.earlier_run import carried_over

import MammoDensityLib
from MammoDensityLib.cohort.reading_list import ReadingList
from MammoDensityLib.cohort.results_file import ResultsFile
from MammoDensityLib.io.read import read_info
from MammoDensityLib.reports.json_report import write_json
from MammoDensityLib.reports.masks import write_mask
from MammoDensityLib.tissue.areas import area_of
from MammoDensityLib.tissue.mask_reading import read_mask
from Testing.release.runs import COHORT, FIXTURES, run
from Testing.release.runs_0_2 import COMMANDS, FIXTURES_0_2, INPUTS
from Testing.training.support import read_rows, write_rows
from training.train import main as train


def write_visits():
    """Two women with two visits each. The rows give cause for several kinds of review."""
    rows = [
        {key: row[key] for key in ("laterality", "view")}
        | {"path": f"cohort/{row['path']}", "patient_id": "AB"[index // 4], "study_date": f"202{index // 2}-03-01"}
        | {"spacing_mm": "1.2", "implant": "yes" if index == 4 else "no"}
        for index, row in enumerate(read_rows(Path("cohort/manifest.csv"))[:8])
    ]
    rows[7]["view"] = "ML"
    write_rows(Path("visits.csv"), rows)


def write_tissue_model(scratch):
    given = ["--recipe", "tissue", "--manifest", "cohort/manifest.csv", "--out", f"{scratch}/tissue"]
    assert train([*given, "--size", "64x64", "--epochs", "60", "--workers", "0"]) == 0
    Path("tissue").mkdir()
    for name in ("bundle.json", "weights.safetensors"):
        shutil.copy(Path(scratch, "tissue", name), "tissue")


def write_outputs():
    run(f"adapt {COHORT} --out profiles/default-2.json")
    run(f"adapt {COHORT} --mix 10/40/40/10 --out profiles/mix.json")
    for command in COMMANDS:
        run(command, "outputs")
    result = MammoDensityLib.Result.from_dict(json.loads(Path("outputs/visits.json").read_bytes()))
    write_json(replace(result, exams=(carried_over(result.exams[0]),)), "outputs/carried-over.json")


def write_decisions():
    """One reader gives blinded readings and corrects a mask; another accepts one exam and rejects the next."""

    def opened(reader, index, **options):
        reading = ReadingList(ResultsFile(Path("outputs/visits.json")), reader, **options)
        reading.go_to(index)
        reading.found({image.path: [str(Path(image.path).absolute())] for image in reading.exam.images})
        return reading

    reading = opened("Zoë", 1, blinded=True)
    reading.read(category="c", vas=55.0)
    reading.reveal()
    image = reading.exam.images[0]
    labels = read_mask(image.mask, image.shape)
    labels[labels == 1] = 2
    info = replace(read_info(image.path), spacing_mm=image.spacing_mm)
    reading.correct_mask(
        image.path, "1", area_of(labels, image.spacing_mm), partial(write_mask, labels=labels, info=info)
    )
    opened("AB", 1).accept()
    opened("AB", 2).reject("blurred")
    run("analyze --manifest visits.csv --decisions outputs/visits.decisions.jsonl --csv-patients outputs/women.csv")
    for file in map(Path, ("outputs/visits.decisions.jsonl", "outputs/visits.readings.csv")):
        file.write_bytes(file.read_bytes().replace(bytes(Path.cwd()), b"/study"))


def write_doubtful_images(folder):
    """A study for each reason that a header can give, named by its code."""
    kinds = {
        "screen_save": ([1], {"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}),
        "lone_slice": ([1], {"TomoClass": "TOMOSYNTHESIS"}),
        "missing_slices": ([1, 2, 4], {"TomoClass": "TOMOSYNTHESIS"}),
    }
    folder.mkdir()
    for code, (numbers, attributes) in kinds.items():
        dataset = pydicom.dcmread("exam/phantom-L-CC.dcm")
        dataset.update(attributes | {"PatientID": code, "StudyInstanceUID": pydicom.uid.generate_uid(None, [code])})
        for number in numbers:
            dataset.InstanceNumber, dataset.SOPInstanceUID = number, pydicom.uid.generate_uid(None, [f"{code}{number}"])
            dataset.save_as(folder / f"{code}-{number}.dcm")


def write_scenes(scratch, release):
    from Testing.slicer.stand_ins import application

    app = application.start(Path(scratch, "slicer"), release / "MammoDensity")
    logic = app.open_panel().logic
    logic.load("exam")
    logic.analyze().wait()
    mask = next(mask for mask in logic.masks.of() if mask.name == "L MLO")
    labels = logic.masks.set_threshold(mask.image, 0.3).labels()
    labels[:100][labels[:100] == 1] = 2
    np.savez_compressed("edited-mask.npz", labels=logic.masks.set_labels(mask.image, labels).labels())
    write_json(logic.result(), "outputs/edited-mask.json")
    app.save_scene(Path("edited-mask.mrb").resolve())

    app.scene.Clear()
    write_doubtful_images(Path(scratch, "images"))
    logic.load(Path(scratch, "images"))
    app.save_scene(Path("header-reasons.mrb").resolve())
    app.widget.cleanup()


def main(release):
    if Path(MammoDensityLib.__file__).parents[1] != release or any(Path().iterdir()):
        sys.exit(__doc__)
    for name in INPUTS:
        shutil.copytree(FIXTURES / name, name)
    with TemporaryDirectory() as scratch:
        write_visits()
        write_tissue_model(scratch)
        write_outputs()
        write_decisions()
        write_scenes(scratch, release)
    Path("outputs/women.journal.jsonl").unlink()
    shutil.rmtree(FIXTURES_0_2, ignore_errors=True)
    shutil.copytree(".", FIXTURES_0_2, ignore=shutil.ignore_patterns(*INPUTS))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
