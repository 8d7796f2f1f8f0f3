"""Real mammograms through the real command."""

import json
import subprocess
import sys

import numpy as np
import pydicom
import pytest

from MammoDensityLib import analyze
from MammoDensityLib.categories import RESEARCH_ONLY, VAS_SOURCE_WORDING
from MammoDensityLib.io.read import read_mammogram, read_stored
from MammoDensityLib.models.model import load_models
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.preprocessing import prepare
from MammoDensityLib.uncertainty.site_spread import widened
from Testing.pipeline.support import COMMAND


@pytest.fixture(scope="module")
def command(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("all")
    run = subprocess.run(
        [COMMAND, "analyze", data / "dicom", "--json", "result.json"], cwd=folder, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout, json.loads((folder / "result.json").read_bytes())


@pytest.fixture(scope="module")
def document(command):
    return command[1]


def exam_with(document, name):
    [exam] = [exam for exam in document["exams"] if any(name in image["path"] for image in exam["images"])]
    return exam


def views(exam):
    return sorted((image["laterality"], image["view"]) for image in exam["images"])


def expected_category(exam):
    return np.dot([exam["birads"]["probabilities"][category] for category in "abcd"], range(4))


def test_every_file_is_accounted_for_once_and_none_is_unfamiliar(document, data):
    images = [image for exam in document["exams"] for image in exam["images"]]
    paths = [item["path"] for item in (*images, *document["skipped"])]
    assert sorted(paths) == sorted(str(path) for path in (data / "dicom").rglob("*") if path.is_file())
    assert len(document["exams"]) == 5
    assert not any(image["unfamiliar"] for image in images)


def test_stripped_views_are_one_exam_that_is_not_fatty(document):
    exam = exam_with(document, "rsna-10008")
    assert views(exam) == [("L", None), ("L", None), ("R", None), ("R", None)]
    assert "a" not in exam["birads"]["prediction_set"]


def test_four_views_do_not_halve_the_uncertainty(document):
    exam = exam_with(document, "rsna-10008")
    assert exam["vas"]["sd"] >= min(image["vas"]["sd"] for image in exam["images"])


def test_the_large_monochrome1_image_is_one_right_breast_bright_on_black(document, data):
    assert [side for side, _ in views(exam_with(document, "rsna-10006"))] == ["R"]
    pipeline = Pipeline()
    [preview] = pipeline.previews_of(pipeline.scan([data / "dicom" / "rsna-10006"]).exams[0]).values()
    assert np.median(preview.picture[~preview.breast]) < 5 < 40 < np.median(preview.picture[preview.breast])
    assert not preview.breast[:, : preview.breast.shape[1] * 3 // 4].any()  # The bright line is no part of it.


def test_the_ge_files_are_two_exams_and_the_xccl_is_denser_and_flagged(document):
    cc, xccl = exam_with(document, "ge-lcc"), exam_with(document, "ge-rxccl")
    assert (views(cc), views(xccl)) == ([("L", "CC")], [("R", "XCCL")])
    assert expected_category(xccl) > expected_category(cc)
    assert xccl["vas"]["mean"] > cc["vas"]["mean"]
    assert [any("not a standard view" in reason for reason in exam["review"]) for exam in (cc, xccl)] == [False, True]


def test_the_film_is_one_left_mlo(document):
    assert views(exam_with(document, "film-wg04")) == [("L", "MLO")]


def test_the_scout_is_skipped_as_a_biopsy_image(document):
    [skipped] = document["skipped"]
    assert skipped["path"].endswith("hologic-stereo-scout.dcm")
    assert "biopsy" in skipped["reason"]


def test_the_json_follows_the_contract(document):
    assert document["format_version"] == 1
    assert document["model"]["name"] and document["model"]["version"] and document["model"]["profile"] is None
    for exam in document["exams"]:
        assert all(isinstance(text, str) for text in (exam["id"], exam["patient_id"], *exam["review"]))
        assert exam["birads"]["calibrated_on"]
        for part in (exam, *exam["images"]):
            birads, vas = part["birads"], part["vas"]
            assert list(birads["probabilities"]) == list("abcd")
            assert sum(birads["probabilities"].values()) == pytest.approx(1, abs=1e-6)
            assert birads["category"] == max("abcd", key=birads["probabilities"].get)
            assert birads["category"] in "".join(birads["prediction_set"]) in "abcd"
            assert 0 <= vas["interval"][0] < vas["mean"] < vas["interval"][1] <= 100 and vas["sd"] > 0
            assert (birads["level"], vas["level"], vas["calibrated_on"], vas["source"]) == (
                0.9,
                0.9,
                None,
                "categories",
            )


def test_the_terminal_says_what_the_numbers_rest_on(command):
    text, document = command
    assert document["exams"][0]["birads"]["calibrated_on"] in text
    assert VAS_SOURCE_WORDING["categories"] in text
    assert text.rstrip().endswith(RESEARCH_ONLY)


def test_an_unguarded_script_gets_the_commands_numbers_and_imports_only_what_it_uses(document, data, tmp_path):
    (tmp_path / "script.py").write_text(
        "import json, sys\n"
        "from MammoDensityLib import analyze\n"
        "open('started', 'x')\n"
        "print(json.dumps([analyze(sys.argv[1]).to_dict(), list(sys.modules)]))\n"
    )
    output = subprocess.check_output([sys.executable, "script.py", data / "dicom" / "rsna-10008"], cwd=tmp_path)
    result, modules = json.loads(output)
    assert result["exams"] == [exam_with(document, "rsna-10008")]
    unused = {"distributed", "highdicom", "jinja2", "matplotlib", "openpyxl", "pandas", "SimpleITK", "sklearn"}
    assert not {*modules} & {*unused, "scipy.optimize", "scipy.stats", "sympy", "torch._dynamo"}


def as_monochrome1(dataset, stored, top):
    dataset.PhotometricInterpretation, dataset.PresentationLUTShape = "MONOCHROME1", "INVERSE"
    dataset.WindowCenter = top + 1 - dataset.WindowCenter
    return top - stored


def mirrored(dataset, stored, top):
    return stored[:, ::-1]


def rescaled(dataset, stored, top):
    dataset.WindowCenter, dataset.WindowWidth = 3 * dataset.WindowCenter + 100, 3 * dataset.WindowWidth
    dataset.BitsStored = 16
    return 3 * stored + 100


@pytest.mark.parametrize("name", ["rsna-10008/68070693.dcm", "ge-lcc.dcm"])
def test_the_same_picture_stored_in_another_way_gives_the_same_probabilities(data, tmp_path, name):
    source = data / "dicom" / name
    stored, paths = read_stored(source).astype(np.uint16), []
    for number, change in enumerate([lambda _, values, top: values, as_monochrome1, mirrored, rescaled]):
        dataset = pydicom.dcmread(source)
        for keyword in ("VOILUTSequence", "PixelPaddingValue", "PixelPaddingRangeLimit"):
            dataset.pop(keyword, None)
        dataset.WindowCenter, dataset.WindowWidth = (
            np.ravel(dataset[k].value)[0] for k in ("WindowCenter", "WindowWidth")
        )
        values = change(dataset, stored, 2**dataset.BitsStored - 1)
        del dataset.PixelData
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
        dataset.set_pixel_data(values, dataset.PhotometricInterpretation, dataset.BitsStored)
        paths.append(tmp_path / f"{number}.dcm")
        dataset.save_as(paths[-1])
    found = np.array([[*analyze(path).exams[0].birads.probabilities.values()] for path in (*paths, source)])
    assert abs(found[:-1] - found[0]).max() <= 0.02
    assert abs(found[:-1] - found[-1]).max() <= 0.02


def test_reduced_decoding_of_a_small_breast_moves_no_probability(document, data):
    model = load_models(None, "cpu")["birads"]
    whole = read_mammogram(next((data / "dicom" / "rsna-10006").iterdir()))
    [prediction] = model.run([prepare(whole, model.bundle.preprocessing)])
    [odds] = np.exp(widened(prediction.logits["birads"][None], model.bundle.heads["birads"]))
    found = exam_with(document, "rsna-10006")["birads"]["probabilities"]
    assert [*found.values()] == pytest.approx(odds / odds.sum(), abs=0.05)
