"""What a person made follows the image, whatever it is called."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

from MammoDensityLib import Analyzer, ImageInfo, MammoDensityError, Mammogram
from MammoDensityLib.cohort.decisions import Decisions
from MammoDensityLib.cohort.reading_list import ReadingList
from MammoDensityLib.cohort.results_file import ResultsFile
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.phantom import write_exam
from MammoDensityLib.reports.names import mask_path_by_file
from MammoDensityLib.results import Area
from MammoDensityLib.tissue.mask_reading import read_mask


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(workers=0)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A fatty and a dense woman's R CC."""
    folder = tmp_path_factory.mktemp("sources")
    return [write_exam(folder / str(seed), dense, seed=seed, rows=200)[0] for seed, dense in enumerate((8, 70))]


@pytest.fixture
def pixels(sources, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arrays = [np.rint(255 * read_mammogram(path).pixels).astype(np.uint8) for path in sources]
    for name, array in zip(("fatty.png", "dense.png"), arrays, strict=True):
        Image.fromarray(array).save(name)
    return arrays


@pytest.fixture
def run(analyzer, pixels):
    def run(*rows, **options):
        rows = rows or ("fatty.png,A,1", "dense.png,B,1")
        Path("table.csv").write_text("\n".join(["path,patient_id,exam_id", *rows]))
        return analyzer.analyze(manifest="table.csv", json="cohort.json", **options)

    return run


def read_fatty_as_a(version):
    reading = ReadingList(ResultsFile(Path("cohort.json")), "AB")
    reading.found({"fatty.png": [str(Path("fatty.png").absolute())]})
    reading.read(category="a")
    reading.correct_mask("fatty.png", "1", Area(None, None, None, 3), lambda path: path.write_text("mask"))
    if version == 1:
        lines = [json.loads(line) for line in Path("cohort.decisions.jsonl").read_text().split("\n") if line]
        for line in lines:
            line["format_version"] = 1
            del line["images"][0]["pixel_hash"]
        Path("cohort.decisions.jsonl").write_text("\n".join(map(json.dumps, lines)))


def readings(result):
    table = result.to_dataframe("patient").dropna(subset="reader_category")
    return table[["patient_id", "reader_category", "reader_percent_dense"]].to_numpy().tolist()


def swap_files():
    for old, new in ("fatty.png", "spare"), ("dense.png", "fatty.png"), ("spare", "dense.png"):
        Path(old).rename(new)


@pytest.mark.parametrize("version", [1, 2])
def test_a_decision_follows_corrected_ids_absolute_paths_and_renamed_exams_and_files(run, version):
    run()
    read_fatty_as_a(version)
    assert readings(run("fatty.png,B,1", "dense.png,A,1")) == [["B", "a", 3]]
    assert [info.patient_id for info in read_manifest("cohort.readings.csv").images] == ["B"]
    assert readings(run(f"{Path('fatty.png').absolute()},A,first", "dense.png,B,1")) == [["A", "a", 3]]
    swap_files()
    assert readings(run()) == [["B", "a", 3]]
    reading = ReadingList(ResultsFile(Path("cohort.json")), "AB", blinded=True)
    assert reading.decision.category is None
    reading.go_to(1)
    assert (reading.decision.category, reading.hidden, reading.mask_of("dense.png").read_text()) == ("a", False, "mask")


def test_a_decision_without_hashes_does_not_go_to_whoever_has_its_path_now(run):
    run()
    read_fatty_as_a(version=1)
    swap_files()
    result = run()
    assert readings(result) == []
    assert "1 of the decisions" in result.notes[0]


def test_a_decision_that_matches_no_exam_is_reported_and_kept(run):
    run()
    read_fatty_as_a(version=2)
    [note] = run("dense.png,A,1").notes
    assert "match no exam" in note and "AB on exam 1 of A" in note
    assert "match no exam" in ReadingList(ResultsFile(Path("cohort.json")), "AB").warning
    assert readings(run()) == [["A", "a", 3]]


def test_an_exam_that_is_listed_twice_on_purpose_has_a_decision_for_each(run):
    shutil.copy("fatty.png", "again.png")
    run("fatty.png,A,1", "again.png,C,1")
    read_fatty_as_a(version=2)
    assert readings(run("fatty.png,A,1", "again.png,C,1")) == [["A", "a", 3]]


def test_a_deeply_nested_file_of_decisions_is_refused(tmp_path):
    (tmp_path / "d.jsonl").write_text('{"format_version": ' + "[" * 100_000)
    with pytest.raises(MammoDensityError, match="is damaged"):
        Decisions(tmp_path / "d.jsonl")


def percent_dense_in(image):
    labels = read_mask(image.mask, image.shape)
    return 100 * (labels == 2).sum() / np.isin(labels, (1, 2)).sum()


@pytest.mark.parametrize("kind", ["array", "Mammogram", "dataset"])
def test_images_in_memory_get_masks_of_their_own(analyzer, pixels, sources, kind):
    given = {
        "array": pixels,
        "Mammogram": [Mammogram(array / 255, ImageInfo("image")) for array in pixels],
        "dataset": map(pydicom.dcmread, sources),
    }
    images = [analyzer.analyze(each, masks="masks").exams[0].images[0] for each in given[kind]]
    assert [*map(percent_dense_in, images)] == pytest.approx([image.area.percent_dense for image in images], abs=0.01)


@pytest.mark.parametrize("wrap", [lambda buffer: buffer, lambda buffer: Mammogram(buffer, ImageInfo("image"))])
def test_a_generator_may_reuse_its_buffer(analyzer, pixels, wrap):
    def generated():
        buffer = np.empty(pixels[0].shape, np.float32)
        for array in pixels:
            buffer[:] = array / 255
            yield wrap(buffer)

    fatty, dense = analyzer.analyze(generated()).exams
    assert fatty.vas.mean < dense.vas.mean - 15


def paint_all_dense(path):
    sitk.WriteImage(sitk.ChangeLabel(sitk.ReadImage(path), {1: 2}), path)


def test_an_edited_mask_is_used_and_follows_its_image_to_another_id_and_name(run):
    first = run(masks="masks").exams[0]
    assert Path(first.images[0].mask).name == f"A_{first.images[0].pixel_hash}.seg.nrrd"
    paint_all_dense(first.images[0].mask)
    edited = Path(first.images[0].mask).read_bytes()
    for _ in range(2):
        exam, other = run(masks="masks").exams
        assert (exam.area.percent_dense, exam.area.source, other.area.source) == (100, "edited", "model")
        assert exam.birads == first.birads
    swap_files()
    other, exam = run("fatty.png,C,1", "dense.png,D,1", masks="masks").exams
    assert (exam.area.percent_dense, other.area.source) == (100, "model")
    assert sorted(path.name[0] for path in Path("masks").iterdir()) == ["C", "D"]
    assert Path(exam.images[0].mask).read_bytes() == edited


def test_an_edited_mask_follows_two_swapped_ids(run):
    paint_all_dense(run(masks="masks").exams[0].images[0].mask)
    fatty, dense = run("fatty.png,B,1", "dense.png,A,1", masks="masks").exams
    assert (fatty.area.source, dense.area.source, len([*Path("masks").iterdir()])) == ("edited", "model", 2)


def test_an_image_that_is_listed_twice_keeps_its_edit_under_both_names(run):
    shutil.copy("fatty.png", "again.png")
    rows = "fatty.png,A,1", "again.png,C,1"
    paint_all_dense(run(*rows, masks="masks").exams[1].images[0].mask)
    exams = run(*rows, masks="masks").exams
    assert (exams[1].area.source, [Path(exam.images[0].mask).exists() for exam in exams]) == ("edited", [True, True])


def test_a_mask_that_was_edited_under_its_name_of_release_0_2_is_used(run):
    for exam in run(masks="masks").exams:
        Path(exam.images[0].mask).rename(mask_path_by_file(Path("masks"), exam.images[0].path))
    paint_all_dense(mask_path_by_file(Path("masks"), "fatty.png"))
    assert [exam.area.source for exam in run(masks="masks").exams] == ["edited", "model"]
    assert sorted(path.name[0] for path in Path("masks").iterdir()) == ["A", "B"]


def test_renaming_a_segment_is_an_edit(run):
    first = run(masks="masks").exams[0]
    mask = Path(first.images[0].mask)
    names = mask.read_bytes().replace(b"Dense tissue", b"spare").replace(b"Non-dense breast", b"Dense tissue")
    mask.write_bytes(names.replace(b"spare", b"Non-dense breast"))
    assert run(masks="masks").exams[0].area.percent_dense == pytest.approx(100 - first.area.percent_dense, abs=0.01)


@pytest.mark.parametrize("kept", [0, 0.2, 0.9])
def test_a_mask_that_a_full_disk_cut_short_is_no_edit(run, kept):
    mask = Path(run(masks="masks").exams[0].images[0].mask)
    whole = mask.read_bytes()
    mask.write_bytes(whole[: int(kept * len(whole))])
    assert run(masks="masks").exams[0].area.source == "model"
    assert mask.read_bytes() == whole


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: labels, None),
        (lambda labels: np.minimum(labels, 1), None),
        (lambda labels: labels // 2, "like a mask of dense tissue"),
        (lambda labels: labels // 2 * 2, "like a mask of dense tissue"),
        (lambda labels: labels[:, ::-1], "seems to be mirrored"),
        (lambda labels: np.maximum(labels, 1), "outside the breast"),
    ],
)
def test_a_mask_that_is_not_of_this_breast_is_refused_by_name(analyzer, run, change, cause):
    image = run(masks="masks").exams[0].images[0]
    Image.fromarray(np.ascontiguousarray(change(read_mask(image.mask, image.shape)))).save("mask.png")
    result = analyzer.analyze([replace(ImageInfo("fatty.png"), tissue_mask="mask.png")])
    assert [cause in item.reason and "mask.png" in item.reason for item in result.skipped] == [True] * bool(cause)
