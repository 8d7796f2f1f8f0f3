import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.special import expit, logit

from MammoDensityLib import adapt, analyze
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.phantom.cohort import write_cohort
from MammoDensityLib.profile.corrections import DenseScale, dense_intervals
from MammoDensityLib.profile.site_profile import read_profile
from Testing.adaptation.simulated import changed, fitted, site
from Testing.training.support import read_rows, write_rows

READERS = {
    "half": lambda percent: 0.5 * percent,
    "more": lambda percent: np.minimum(1.4 * percent, 100),
    "curve": lambda percent: 100 * expit(1 + 0.7 * logit(percent / 100)),
}


def measured(patients, reader, seed=0, noise=3):
    """The reader measures one view of each woman."""
    random, exams = np.random.default_rng(seed), []
    for exam in site(patients, seed):
        percent = random.uniform(3, 70)
        figure = np.clip(reader(percent) + noise * random.normal(), 0, 100)
        first, second = changed(exam, model_percent_dense=percent).images
        first = replace(first, info=replace(first.info, columns={"Percent Dense": f"{figure:.2f}"}))
        exams.append(replace(exam, images=(first, replace(second, model_percent_dense=99))))
    return exams


def test_the_scale_is_a_factor_times_a_line_in_logits():
    percents = np.array([0, 5, 50, 90, 100.0])
    assert DenseScale().percents(percents) == pytest.approx(percents)
    assert DenseScale(factor=1.5).percents(percents) == pytest.approx([0, 7.5, 75, 100, 100])
    assert DenseScale(1, -0.4, 1.3).percents(percents) == pytest.approx(100 * expit(-0.4 + 1.3 * logit(percents / 100)))


@pytest.mark.parametrize("reader", READERS)
def test_thirty_images_find_a_readers_scale(reader):
    exams = [changed(exam, density=None) for exam in measured(30, READERS[reader])]
    fit, percents = fitted(exams), np.array([10, 30, 60.0])
    assert fit.profile.birads is None
    assert fit.profile.area.scale.percents(percents) == pytest.approx(READERS[reader](percents), abs=3), "her noise"
    assert fit.verdicts["area"].better


def test_a_reader_who_agrees_changes_no_mask_and_other_labels_are_fitted_too():
    fit = fitted(measured(30, float, noise=0.01))
    assert fit.profile.area.scale.percents(np.array([10, 60])) == pytest.approx([10, 60], abs=0.05)
    assert list(fit.verdicts) == ["birads", "area"]


def test_intervals_cover_new_women():
    covered = []
    for seed in range(12):
        area = fitted([changed(exam, density=None) for exam in measured(19, READERS["half"], seed)]).profile.area
        random = np.random.default_rng(100 + seed)
        percents = random.uniform(3, 70, 400)
        low, high = dense_intervals(area.scale.percents(percents), area.calibration.threshold(0.9)).T
        theirs = np.clip(0.5 * percents + 3 * random.normal(size=400), 0, 100)
        covered.append(np.mean((low <= theirs) & (theirs <= high)))
    assert 0.86 < np.mean(covered) < 0.96


@pytest.fixture(scope="module")
def women(tmp_path_factory):
    """One image of each of ten women, with the model's percent dense and mask."""
    folder = tmp_path_factory.mktemp("women")
    rows = read_rows(write_cohort(folder, 10, rows=200))[::4]
    rows = [{"path": str(folder / row["path"]), "patient_id": row["patient_id"]} for row in rows]
    exams = analyze(manifest=write_rows(folder / "plain.csv", rows), masks=folder / "masks", workers=0).exams
    images = {exam.images[0].path: exam.images[0] for exam in exams}
    return rows, [images[row["path"]] for row in rows]


def test_figures_move_the_masks_and_the_areas_together_and_give_an_interval(women, tmp_path):
    rows, images = women
    rows = [row | {"percent_dense": 0.6 * each.area.percent_dense} for row, each in zip(rows, images, strict=True)]
    profile = tmp_path / "site.json"
    assert adapt(write_rows(tmp_path / "labels.csv", rows), profile, workers=0).better
    files = {"masks": tmp_path / "masks", "html": tmp_path / "r.html", "json": tmp_path / "r.json"}
    result = analyze(rows[0]["path"], profile=profile, **files)
    [exam], [labels] = result.exams, sitk.GetArrayFromImage(sitk.ReadImage(result.exams[0].images[0].mask))
    assert exam.area.percent_dense == pytest.approx(rows[0]["percent_dense"], abs=0.5)
    assert 100 * (labels == 2).sum() / np.isin(labels, (1, 2)).sum() == pytest.approx(exam.area.percent_dense, abs=0.01)
    assert (exam.birads, exam.vas) == (lambda plain: (plain.birads, plain.vas))(analyze(rows[0]["path"]).exams[0])
    assert exam.area.interval[0] < exam.area.percent_dense < exam.area.interval[1]
    assert (exam.area.calibrated_on, exam.images[0].area.interval) == ("10 patients of site", None)
    assert result.to_dataframe()["percent_dense_high"][0] == exam.area.interval[1]
    assert "interval were calibrated on 10 patients of site" in files["html"].read_text(encoding="utf-8")
    assert analyze(rows[0]["path"], profile=profile, level=0.99).exams[0].area.interval is None

    document = json.loads(profile.read_text())
    document["area"]["model_hash"] = "0" * 64
    profile.write_text(json.dumps(document))
    with pytest.raises(MammoDensityError, match="needs the tissue model 000000000000"):
        analyze(rows[0]["path"], profile=profile)


def test_corrected_masks_are_labels(women, tmp_path):
    rows = []
    for number, (row, image) in enumerate(zip(*women, strict=True)):
        labels = sitk.GetArrayFromImage(sitk.ReadImage(image.mask))[0]
        labels.flat[np.flatnonzero(labels == 2)[::2]] = 1
        sitk.WriteImage(sitk.GetImageFromArray(labels), tmp_path / f"{number}.png")
        rows.append(row | {"tissue_mask": f"{number}.png"})
    assert adapt(write_rows(tmp_path / "masks.csv", rows), tmp_path / "site.json", workers=0).better
    assert read_profile(tmp_path / "site.json").area.scale.share(0.4) == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(("cells", "message"), [(["dense"], "percent_dense is 'dense'"), ([0.1, 0.2, 0.4], "fraction")])
def test_figures_that_are_no_percentages_are_refused(women, tmp_path, cells, message):
    rows = [row | {"percent_dense": cell} for row, cell in zip(women[0], cells, strict=False)]
    with pytest.raises(MammoDensityError, match=message):
        adapt(write_rows(tmp_path / "labels.csv", rows), tmp_path / "site.json", workers=0)
