import numpy as np
import pytest

from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.labels import percent_dense_label
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.phantom import write_exam
from MammoDensityLib.phantom.cohort import write_cohort
from Testing.io.dicom_factory import stored, write_dicom


@pytest.fixture
def section(app, panel):
    section = panel.calibration
    app.open_tab("Site")
    yield section
    section.table.edit.text = section.sample.edit.text = section.mix.text = ""


def test_recorded_categories_become_a_profile_that_is_used_from_then_on(app, panel, logic, section, tmp_path):
    from MammoDensitySlicer.logic import MammoDensityLogic

    for seed, (dense, category) in enumerate([(5, "a"), (20, "b"), (45, "c"), (75, "d")]):
        app.scene.Clear()
        app.load(write_exam(tmp_path / str(seed), dense, seed=seed, rows=256)[0])
        app.open_tab("Site")
        app.click(section.categories[category])
    assert "Recorded exams: 4 (1 a, 1 b, 1 c, 1 d)" in app.text()
    assert "SYNTHETIC" not in logic.labels.table.read_text(encoding="utf-8-sig").replace(str(tmp_path), "")

    section.name.text = "Our <b>clinic</b>"
    app.click(section.fit_button)
    for expected in ("Before", "After", "Linear kappa", "4 patients"):
        assert expected in app.text(section.widget)
    assert logic.settings.profile is None
    app.click(section.use_button)
    assert MammoDensityLogic().settings.profile == panel.settings.profile.path != ""

    app.open_tab("Study")
    app.click(panel.analyze_button)
    assert "site profile Our <b>clinic</b>" in app.text(panel.details.widget)
    assert logic.result().exams[0].birads.calibrated_on is None, "four patients are too few for 90%"


def test_corrected_masks_are_labels_beside_the_categories(app, panel, logic, section, tmp_path):
    app.click(section.masks_button)
    assert "No mask is corrected yet" in section.activity.error.text
    studies = []
    for seed, dense in enumerate((20, 45, 70)):
        studies += logic.load(write_exam(tmp_path / str(seed), dense, seed=seed, rows=256)[0]).studies
        logic.analyze(studies[-1]).wait()
    masks = [logic.masks.set_threshold(study.images[0], 0.75) for study in studies]
    logic.record_category("b", studies[0])
    app.open_tab("Site")
    app.click(section.masks_button)
    assert "Percent dense: 3 patients are too few" in app.text(section.widget), section.activity.error.text
    recorded = [percent_dense_label(info) for info in read_manifest(logic.labels.table).images]
    assert sorted(recorded) == sorted(mask.area.percent_dense for mask in masks)

    assert logic.labels.category_of(studies[0]) == "b"
    logic.record_category(None, studies[0])
    assert (logic.labels.mask_count(), logic.labels.counts()) == (3, {})
    logic.masks.reset(studies[0].images[0])
    logic.record_masks()
    assert logic.labels.mask_count() == 2


def test_a_mix_calibrates_a_folder_with_no_labels(app, panel, logic, section, tmp_path):
    manifest = write_cohort(tmp_path / "cohort", 2)
    app.type(section.sample, manifest.parent)
    for mix, message in (("", "needs your percentages"), ("10/40/40", "10/40/40")):
        section.mix.text = mix
        app.click(section.fit_button)
        assert message in section.activity.error.text
    section.mix.text = "10/40/40/10"
    app.click(section.fit_button)
    assert "Your shares" in app.text(section.figures.widget), section.activity.error.text
    assert app.labels(section.figures.widget)[-1].font().bold(), "the verdict comes last"
    app.click(section.use_button)
    logic.load(next(manifest.parent.rglob("*.png")))
    app.open_tab("Study")
    app.click(panel.analyze_button)
    result = logic.result()
    assert (result.model.profile, result.exams[0].birads.calibrated_on) == (section.name.text, None)
    assert all(note in app.text() for note in result.model.notes)


def test_a_category_can_be_changed_and_withdrawn(app, panel, logic, section, phantom, other_phantom):
    def ticked():
        return [name for name, button in section.categories.items() if button.checked]

    app.load(phantom)
    app.open_tab("Site")
    first = panel.study
    for category in "bc":
        app.click(section.categories[category])
    assert (ticked(), logic.labels.counts()) == (["c"], {"c": 1})
    app.load(other_phantom)
    app.open_tab("Site")
    assert ticked() == []
    app.pick(panel.studies, first.title)
    assert ticked() == ["c"]
    app.click(section.categories["c"])
    assert (ticked(), logic.labels.counts()) == ([], {})
    assert all(path.exists() for path in phantom.iterdir())


def test_an_image_with_no_file_is_copied_beside_the_labels(app, logic):
    app.slicer.util.addVolumeFromArray(stored()[None])
    logic.record_category("b")
    [row] = read_manifest(logic.labels.table).images
    assert row.labels.density == 1
    np.testing.assert_allclose(read_mammogram(row.path).pixels, stored() / 4095, atol=0.003)
    logic.record_category(None)
    assert [path for path in logic.labels.table.parent.rglob("*") if path.is_file()] == []


def test_columns_that_the_user_added_to_the_labels_are_not_lost(app, panel, logic, section, phantom):
    logic.labels.table.parent.mkdir()
    logic.labels.table.write_text("path;density;vas\nimage.dcm;b;30\n")
    app.load(phantom)
    app.open_tab("Site")
    app.click(section.categories["a"])
    assert "would lose: vas" in section.activity.error.text
    assert logic.labels.table.read_text() == "path;density;vas\nimage.dcm;b;30\n"


def test_a_table_that_cannot_be_fitted_says_why(app, section, tmp_path):
    app.click(section.fit_button)
    assert "No category is recorded yet" in section.activity.error.text
    for patient in "AB":
        write_dicom(tmp_path / f"{patient}.dcm", PatientID=patient)
    (tmp_path / "labels.csv").write_text("Path;Density\nA.dcm;B\nB.dcm;B\n")
    app.qt.QFileDialog.answers.append(tmp_path / "labels.csv")
    app.click(section.table.browse_button)
    app.click(section.fit_button)
    assert "All 2 labelled exams have the category b (rows 2, 3)" in section.activity.error.text
    assert not section.use_button.visible
