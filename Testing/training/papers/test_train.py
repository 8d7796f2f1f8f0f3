import json

import numpy as np
import pytest
from PIL import Image
from pydicom.uid import DigitalMammographyXRayImageStorageForProcessing
from safetensors.numpy import load_file

from MammoDensityLib import analyze, cli
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.labels import exam_density, exam_vas
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.models.bundle import read_bundle
from MammoDensityLib.pipeline.pipeline import Pipeline
from Testing.io.dicom_factory import stored, write_dicom
from Testing.training.support import arguments_of, read_rows, same_weights, train, write_rows
from training.engine.checkpoint import read_checkpoint


@pytest.mark.parametrize("recipe", ["matthews", "squires-regression", "squires-classification", "squires-ordinal"])
def test_each_paper_recipe_trains_on_24_images_and_its_folder_analyses_a_real_exam(recipe, table, scratch, data):
    out, report = scratch / "model", scratch / "result.json"
    assert train(recipe, table, out, "--size", "64x48") == 0
    exam = data / "dicom" / "rsna-10008"
    assert cli.main(["analyze", str(exam), "--model", str(out), "--json", str(report), "--workers", "0"]) == 0

    result = json.loads(report.read_text())
    (exam,) = result["exams"]
    head, absent = ("birads", "vas") if recipe == "matthews" else ("vas", "birads")
    assert (len(exam["images"]), exam[head]["calibrated_on"], exam[absent]) == (4, None, None)
    assert head == "birads" or exam["vas"]["source"] == "readers"
    assert any("too few patients to calibrate" in note for note in result["model"]["notes"])


@pytest.mark.parametrize(
    ("recipe", "readouts"),
    [
        ("matthews", ["categories"]),
        ("squires-regression", ["residual"]),
        ("squires-classification", ["distribution-free", "gamma"]),
        ("squires-ordinal", ["distribution-free", "logistic"]),
    ],
)
def test_each_readout_is_calibrated_on_the_exams_as_an_analysis_scores_them(small, rows, tmp_path, recipe, readouts):
    held_out = [row | {"split": "calibration"} for row in rows[:40]]
    table = write_rows(tmp_path / "table.csv", held_out + rows[40:80:2])
    assert train(recipe, table, tmp_path / "model") == 0
    ((name, head),) = read_bundle(tmp_path / "model").heads.items()
    assert list(head.calibrations) == readouts

    for readout, calibration in head.calibrations.items():
        pipeline = Pipeline(tmp_path / "model", readout=readout if name == "vas" else None, workers=0)
        inventory = pipeline.scan_manifest(read_manifest(write_rows(tmp_path / "held-out.csv", held_out)))
        scores = []
        for exam, result in zip(inventory.exams, pipeline.run(inventory).exams, strict=True):
            assert getattr(result, name).calibrated_on == "10 patients held out of its training data"
            if name == "vas":
                scores.append(abs(result.vas.mean - exam_vas(exam.images)) / max(result.vas.sd, 1))
            else:
                chances = list(result.birads.probabilities.values())
                mode, label = np.argmax(chances), exam_density(exam.images)
                scores.append(0 if mode == label else 1 - min(chances[min(mode, label) : max(mode, label) + 1]))
        assert calibration.scores == pytest.approx(sorted(scores), abs=0.02)


def test_a_patient_with_two_exams_gives_one_score(small, rows, tmp_path):
    visits = [row | {"split": "calibration", "exam_id": row["view"]} for row in rows[:40]]
    assert train("matthews", write_rows(tmp_path / "table.csv", visits + rows[40:80:2]), tmp_path / "model") == 0
    assert len(read_bundle(tmp_path / "model").heads["birads"].calibrations["categories"].scores) == 10


def test_the_network_learns_and_the_folder_describes_it_without_naming_a_patient_or_a_file(small, rows, tmp_path):
    out, test_rows = tmp_path / "model", [row | {"split": "test"} for row in rows[:4]]
    table = write_rows(tmp_path / "secret-ward.csv", test_rows + rows[4:])
    recipe = tmp_path / "ours.toml"
    recipe.write_text('base = "squires-regression"\npreprocessing = "matthews"\nlearning_rate = 0.1\nbatch_size = 8')
    assert train(recipe, table, out, "--epochs", 6, "--licence", "Non-commercial use only") == 0

    log, bundle = read_rows(out / "metrics.csv"), read_bundle(out)
    best = min(log, key=lambda row: float(row["validation_loss"]))
    assert [row["epoch"] for row in log] == list("123456")
    assert all(float(row["images_per_second"]) > 0 for row in log)
    assert float(log[-1]["training_loss"]) < 0.7 * float(log[0]["training_loss"])
    assert bundle.figures["selected_epoch"]["epoch"] == int(best["epoch"])
    assert bundle.heads["vas"].residual_sd == float(best["validation_rmse"])
    assert bundle.figures["calibration_patients_by_exam"]["residual"]["rmse"]["value"] > 0
    assert Image.open(out / "curves.png").size == (900, 350)

    assert (bundle.licence, bundle.notes) == ("Non-commercial use only", ("Licence: Non-commercial use only",))
    assert set(bundle.training_data.pixel_hashes) == {read_mammogram(row["path"]).pixel_hash for row in rows[4:]}
    weights = load_file(out / "weights.safetensors")
    assert all(np.array_equal(weights[name], tensor) for name, tensor in read_checkpoint(out).selected.items())
    everything = b"".join(path.read_bytes() for path in out.iterdir())
    for private in (tmp_path.name, table.stem, ".png", *(row["patient_id"] for row in rows)):
        assert private.encode() not in everything

    noise = tmp_path / "noise.png"
    Image.fromarray(np.random.default_rng(0).random((32, 32)) > 0.5).convert("L").resize((128, 128)).save(noise)
    pipeline = Pipeline(out, workers=0, force=True)
    exams = pipeline.run(pipeline.scan([noise, test_rows[0]["path"]])).exams
    assert {exam.images[0].path: exam.unfamiliar for exam in exams} == {str(noise): True, test_rows[0]["path"]: False}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--size", "8x8"], "size must be 2 values, each a whole number from 32 to 4,096"),
        (["--epochs", "0"], "epochs must be a whole number from 1"),
        (["--precision", "fp16"], "fp16 needs CUDA"),
        (["--out", "table.csv/model"], "Choose another --out"),
        (["--cache", "table.csv"], "Choose another --cache"),
        (["--cache", "model/cache"], "may not lie in the model folder"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(table, monkeypatch, capsys, more, message):
    monkeypatch.chdir(table.parent)
    assert train("matthews", table, "model", *more) == 1
    assert message in capsys.readouterr().err
    assert not list(table.parent.rglob("*.safetensors"))


def test_raw_dicom_trains_a_squires_model_with_the_patients_of_its_headers(small, tmp_path):
    raw = {"PresentationIntentType": "FOR PROCESSING", "PhotometricInterpretation": "MONOCHROME1", "Manufacturer": "GE"}
    raw["SOPClassUID"] = DigitalMammographyXRayImageStorageForProcessing
    files = [
        write_dicom(tmp_path / f"{number}.dcm", 4000 - stored() // (number + 2), PatientID=f"P{number // 2}", **raw)
        for number in range(8)
    ]
    rows = [{"path": file.name, "density": "abcd"[n // 2], "vas": 10 * n} for n, file in enumerate(files)]
    table = write_rows(tmp_path / "table.csv", rows)

    assert train("squires-ordinal", table, tmp_path / "model") == 0
    data = read_bundle(tmp_path / "model").training_data
    assert (data.description, data.kinds, data.manufacturers) == ("8 images of 4 patients", ("raw",), ("GE",))
    assert analyze(files[0], tmp_path / "model", workers=0).exams[0].images[0].kind == "raw"

    # Any other recipe gets them converted, as its analyses will.
    assert train("matthews", table, tmp_path / "other") == 0
    assert analyze(files[0], tmp_path / "other", workers=0).exams[0].birads


def test_a_blocked_download_says_how_to_carry_the_weights_in_before_any_image_is_decoded(table, monkeypatch, capsys):
    def blocked(*given, **named):
        raise ConnectionError("blocked")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", blocked)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(table.parent / "empty"))
    assert train("squires-ordinal", table, table.parent / "model") == 1
    assert "(blocked). Where downloads are blocked, start this recipe once" in capsys.readouterr().err
    assert not list(table.parent.rglob("*.safetensors"))


def test_a_schedulers_world_size_without_torchrun_is_refused_in_a_sentence(table, monkeypatch, capsys):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert train("matthews", table, table.parent / "model") == 1
    assert "Start several processes with torchrun" in capsys.readouterr().err


def test_the_command_gives_the_weights_of_the_script(small, table, tmp_path):
    assert cli.main(["train", *arguments_of("matthews", table, tmp_path / "command")]) == 0
    assert train("matthews", table, tmp_path / "script") == 0
    assert same_weights(tmp_path / "command", tmp_path / "script")
