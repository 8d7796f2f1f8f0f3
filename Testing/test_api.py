"""The library as a Python user meets it."""

import json
import re
from datetime import date
from pathlib import Path

import numpy as np
import pandas
import pydicom
import pytest
import torch
from PIL import Image

from MammoDensityLib import Analyzer, ImageInfo, MammoDensityError, Mammogram, Result, adapt, analyze, evaluate
from MammoDensityLib.cli import main
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.phantom import write_exam
from MammoDensityLib.phantom.cohort import write_cohort

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    return write_exam(tmp_path_factory.mktemp("exam"), rows=300)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """One image of each of twelve women."""
    manifest = write_cohort(tmp_path_factory.mktemp("cohort"), 12)
    frame = pandas.read_csv(manifest, dtype=str).drop_duplicates("patient_id")
    return frame.assign(path=[str(manifest.parent / path) for path in frame["path"]])


def numbers(result):
    [exam] = result.exams
    return [*exam.birads.probabilities.values(), exam.vas.mean / 100, exam.area.percent_dense / 100]


def test_the_manuals_examples_run(exam, capsys):
    for seed, percent in enumerate((10, 60)):
        write_exam(f"archive/{seed}", percent, seed=seed, rows=200)
    names = {"pixels": read_mammogram(exam[0]).pixels}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(encoding="utf-8"), re.S):
        exec(example, names)
    fatty, dense = names["axes"].collections[0].get_offsets().tolist()
    assert np.less(fatty, dense).all() and Image.open("density.png").format == "PNG"
    assert names["exam"].area.dense_cm2 > 0


def test_a_dataset_gives_the_numbers_of_its_file(exam):
    analyzer = Analyzer()
    from_files, from_memory = analyzer.analyze(exam), analyzer.analyze(map(pydicom.dcmread, exam))
    assert numbers(from_memory) == pytest.approx(numbers(from_files), abs=1e-6)
    assert from_memory.exams[0].area == from_files.exams[0].area


@pytest.mark.parametrize(("model", "within"), [("default-2", 0.005), ("default-3", 0.01)], ids=["floats", "8 bits"])
def test_an_array_or_tensor_of_any_scale_gives_the_numbers_of_its_picture(exam, model, within):
    values = np.round(255 * read_mammogram(exam[0]).pixels).astype(np.uint8)
    Image.fromarray(values).save("picture.png")
    expected = numbers(analyze("picture.png", model))
    for image in (values, values / 255, 16.0 * values[None], torch.tensor(values)[None].float()):
        assert numbers(analyze(image, model)) == pytest.approx(expected, abs=within)


def test_the_data_frames_are_the_commands_tables(exam):
    options = {"exam": "--csv", "image": "--csv-images", "patient": "--csv-patients"}
    outputs = [word for level, option in options.items() for word in (option, f"{level}.csv")]
    assert main(["analyze", str(exam[0].parent), *outputs, "--json", "result.json"]) == 0
    for result in analyze(exam), Result.from_dict(json.loads(Path("result.json").read_bytes())):
        for level in options:
            frame, written = result.to_dataframe(level), pandas.read_csv(f"{level}.csv")
            assert list(frame) == list(written)
            for column in ("p_c", "vas_mean", "dense_cm2"):
                assert list(frame[column]) == pytest.approx(list(written[column]), abs=1e-6)


def test_a_data_frame_goes_through_adapt_evaluate_and_analyze_in_silence(table, capfd):
    outcome = adapt(table, name="Our clinic")
    assert outcome.path == Path("site.json") and outcome.verdict
    evaluation = evaluate(table, profile="site.json")
    assert evaluation.counts.patients == 12 and list(Path().iterdir()) == [outcome.path]
    result = analyze(manifest=table[:1], profile="site.json")
    assert "12 patients of Our clinic" in result.exams[0].birads.calibrated_on
    assert capfd.readouterr() == ("", "")


def test_remarks_are_kept_for_a_caller_who_prints_nothing(table):
    rows = table[["path"]][:1].assign(BIRADS=4)
    assert any("assessment" in note for note in analyze(manifest=rows).notes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analyze(), "Give either"),
        (lambda: analyze("a", manifest="b.csv"), "Give either"),
        (lambda: analyze(7), "found int"),
        (lambda: analyze(np.zeros((2, 40, 40))), "shape"),
        (lambda: analyze("a", cvs="t.csv"), "no option cvs"),
        (lambda: analyze("a", csv=7), "Expected the path"),
        (lambda: analyze(np.eye(40), pattern="{view}.png"), "A pattern reads"),
        (lambda: analyze("a", model=7), "Expected the path"),
        (lambda: analyze("a", profile={}), "Expected the path"),
        (lambda: analyze("a", level="high"), "level"),
        (lambda: analyze("a", workers="two"), "workers"),
        (lambda: analyze("a").to_dataframe("breast"), "found 'breast'"),
        (lambda: adapt(pandas.DataFrame({"file": ["a"]})), "path"),
        (lambda: adapt("t.csv", metod="auto"), "no option metod"),
        (lambda: evaluate(None), "table"),
        (lambda: evaluate("t.csv", levl=0.8), "no option levl"),
    ],
)
def test_a_mistake_raises_our_own_error(call, message):
    with pytest.raises(MammoDensityError, match=message):
        call()


@pytest.mark.parametrize(
    "day", [date(2020, 1, 31), pandas.Timestamp("2020-01-31 10:30"), np.datetime64("2020-01-31"), "20200131"], ids=repr
)
def test_metadata_from_a_data_frames_row_is_stored_as_plain_text_and_numbers(exam, day):
    row = {"age_years": np.int64(57), "kvp": np.float32(28), "force_n": np.nan, "manufacturer": np.nan}
    info = ImageInfo("a", "1", study_date=day, spacing_mm=np.float32([0.5, 0.5]), columns={"BMI": np.int64(24)}, **row)
    analyze(Mammogram(read_mammogram(exam[0]).pixels, info), workers=0, json="result.json", csv="exams.csv")
    [stored] = Result.from_dict(json.loads(Path("result.json").read_bytes())).exams
    [image] = stored.images
    assert (stored.study_date, stored.age_years) == ("2020-01-31", 57)
    assert (image.kvp, image.force_n, image.manufacturer) == (28, None, None)
    assert (image.spacing_mm, image.columns) == ((0.5, 0.5), {"BMI": "24"})


@pytest.mark.parametrize(
    ("name", "value"), [("study_date", "03/04/2020"), ("age_years", "old"), ("shape", 3), ("columns", "BMI")]
)
def test_metadata_that_cannot_be_read_is_named(exam, name, value):
    result = analyze(Mammogram(read_mammogram(exam[0]).pixels, ImageInfo("a", **{name: value})), workers=0)
    assert result.skipped[0].reason.startswith(f"ImageInfo.{name} must be")


def test_a_path_serves_as_a_pattern(exam):
    Path("archive/007").mkdir(parents=True)
    Path("archive/007/view.dcm").write_bytes(exam[0].read_bytes())
    assert analyze("archive", pattern=Path("{patient_id}", "*.dcm"), workers=0).exams[0].patient_id == "007"


@pytest.mark.parametrize("option", ["pattern", "join_on", "before", "opposite", "decisions"])
def test_an_option_that_is_no_text_is_named(option):
    with pytest.raises(MammoDensityError, match=f"The option {option} must be text; found date"):
        analyze("archive", join=pandas.DataFrame({"patient_id": ["1"]}), **{option: date(2020, 1, 31)})


@pytest.mark.parametrize("model", ["default-1", Path("default-1")])
def test_one_model_to_compare_needs_no_list(table, model):
    evaluation = evaluate(table.head(2), compare=model, workers=0)
    assert len({readout.model + readout.name for readout in evaluation.vas.readouts}) > 2
