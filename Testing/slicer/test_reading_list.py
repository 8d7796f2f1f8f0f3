"""Working through a cohort's results, from the keyboard."""

import shutil
from contextlib import chdir
from dataclasses import astuple, replace

import numpy as np
import pytest
from PIL import Image

from MammoDensityLib import analyze, evaluate
from MammoDensityLib.cohort.decisions import Decisions
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.phantom import write_exam
from Testing.slicer.mask_fixtures import counted
from Testing.slicer.test_image_kinds import write_slices

VISITS = {("007", "2020-03-01"): 60, ("007", "2022-03-01"): 15, ("008", "2021-05-01"): 35}
VIEWS = {"R0": "R_CC.png", "L0": "L_CC.png", "R1": "R_MLO.png", "L1": "L_MLO.png"}


def run(**options):
    return analyze(manifest="images.csv", json="out/cohort.json", workers=0, **options)


@pytest.fixture(scope="module")
def analysed_cohort(tmp_path_factory):
    """Pictures that know nothing of themselves, under relative paths. Only the last exam is sure to be flagged."""
    folder, rows = (
        tmp_path_factory.mktemp("cohort"),
        ["path,patient_id,exam_id,study_date,laterality,view,spacing_mm,implant"],
    )
    for (patient, day), density in VISITS.items():
        (folder / "images" / patient / day).mkdir(parents=True)
        for file in write_exam(tmp_path_factory.mktemp("exam"), density, seed=int(patient), rows=400):
            side, view = file.stem.split("-")[1:]
            path = f"images/{patient}/{day}/{side}_{view}.png"
            Image.fromarray(np.rint(255 * read_mammogram(file).pixels).astype(np.uint8)).save(folder / path)
            rows.append(f"{path},{patient},{day},{day},{side},{view},0.6x0.5,{patient == '008'}")
    (folder / "images.csv").write_text("\n".join(rows))
    with chdir(folder):
        return folder, run()


@pytest.fixture
def cohort(analysed_cohort, tmp_path):
    return shutil.copytree(analysed_cohort[0], tmp_path / "study")


@pytest.fixture
def exams(analysed_cohort):
    return analysed_cohort[1].exams


def open_list(app, cohort, reader="AB", flagged=False, blinded=False, images=""):
    section = app.widget.panel.reading
    section.close()
    app.open_tab("Reading list")
    app.type(section.results, cohort / "out" / "cohort.json")
    app.type(section.images, images)
    section.reader.text, section.flagged.checked, section.blinded.checked = reader, flagged, blinded
    app.click(section.open_button)
    return press(app, "")


def press(app, keys):
    app.press(keys)
    session = app.widget.panel.reading.session
    if session:
        session.wait()
    app.settle()
    return session


def on_screen(app, suffix=""):
    """The last three parts of the path of the image in each place."""
    from MammoDensitySlicer.scene.images import read_record

    found = {}
    for place in VIEWS:
        view = app.layoutManager().sliceWidget(f"MammoDensity{place}{suffix}")
        if node_id := view and view.mrmlSliceCompositeNode().GetBackgroundVolumeID():
            found[place] = "/".join(read_record(app.scene.GetNodeByID(node_id)).info.path.split("/")[-3:])
    return found


def hanging_of(visit):
    return {place: f"{visit}/{name}" for place, name in VIEWS.items()}


def decisions(cohort):
    return {each.exam_id: each for each in Decisions(cohort / "out" / "cohort.decisions.jsonl")}


def count(app, kind):
    return app.scene.GetNumberOfNodesByClass(f"vtkMRML{kind}Node")


def test_each_exam_hangs_with_its_masks_its_prior_and_the_cohorts_own_numbers(app, panel, logic, cohort, exams):
    open_list(app, cohort)
    assert (on_screen(app), on_screen(app, "Prior")) == (hanging_of("007/2020-03-01"), {})
    press(app, "n")
    assert (on_screen(app), on_screen(app, "Prior")) == (hanging_of("007/2022-03-01"), hanging_of("007/2020-03-01"))
    [shown] = logic.result(panel.study).exams
    assert (shown.birads, shown.vas, shown.area) == (exams[1].birads, exams[1].vas, exams[1].area)
    assert f"Change: VAS {exams[1].change.vas:+.1f}" in app.text()
    assert "Exam 2 of 3, 0 decided\nPatient 007 · 2022-03-01" in app.text()
    for mask, image in zip(logic.masks.of(panel.study), exams[1].images, strict=True):
        assert mask.node.GetDisplayNode().GetVisibility2D()
        assert astuple(replace(image.area, source="edited")) == counted(mask.labels(), (0.6, 0.5))
    assert not panel.analyze_button.visible

    press(app, "npnnn")  # Faster than the images load, and past the end.
    assert (on_screen(app), on_screen(app, "Prior")) == (hanging_of("008/2021-05-01"), {})
    assert (count(app, "ScalarVolume"), count(app, "Segmentation"), count(app, "Table")) == (4, 4, 1)
    app.click(panel.reading.close_button)
    assert (count(app, "ScalarVolume"), count(app, "Segmentation"), count(app, "Table")) == (0, 0, 0)
    app.open_tab("Study")
    assert panel.analyze_button.visible


def test_decisions_are_saved_at_once_and_reach_the_table_and_evaluate(app, panel, cohort, exams):
    open_list(app, cohort)
    press(app, "dv72,5%\ny")
    first = decisions(cohort)["2020-03-01"]
    assert (first.reader, first.verdict, first.category, first.vas, first.blinded) == (
        "AB",
        "accepted",
        "d",
        72.5,
        False,
    )
    press(app, "v120\n")
    assert "from 0 to 100; found 120" in app.text()
    press(app, "r\n")
    assert "A rejection needs a reason" in app.text()
    press(app, "bad, and on a fold\n")  # Letters that are keys of the list.
    assert (decisions(cohort)["2022-03-01"].reason, decisions(cohort)["2022-03-01"].category) == (
        "bad, and on a fold",
        None,
    )
    press(app, "bba")
    assert "Exam 3 of 3, 3 decided" in app.text()

    with chdir(cohort):
        table = run().to_dataframe("patient")
    assert table["reader_category"].tolist() == ["d", "a"]
    assert table["category"].tolist() == [exams[0].birads.category, exams[2].birads.category]
    readings = cohort / "out" / "cohort.readings.csv"
    assert {(info.patient_id, info.labels.density) for info in read_manifest(readings).images} == {
        ("007", 3),
        ("008", 0),
    }
    assert evaluate(readings, workers=0).birads.exams == 2


def test_blinded_mode_has_no_answer_in_the_scene_until_the_reader_has_given_hers(app, panel, cohort):
    open_list(app, cohort, blinded=True)
    for key, message in (("s", "Give your own category or VAS first"), ("y", "no answer to accept"), ("c", "blinded")):
        press(app, key)
        assert message in app.text()
        assert "BI-RADS" not in app.text()
        assert (count(app, "Segmentation"), count(app, "Table")) == (0, 0)
    press(app, "v55\ns")
    assert "BI-RADS" in app.text()
    assert (decisions(cohort)["2020-03-01"].blinded, count(app, "Segmentation")) == (True, 4)
    press(app, "n")
    assert "BI-RADS" not in app.text()
    assert "Change" not in app.text()
    press(app, "p")
    assert "BI-RADS" in app.text()
    press(app, "d")
    assert not decisions(cohort)["2020-03-01"].blinded


def test_a_corrected_mask_and_the_place_survive_a_crash(app, panel, logic, cohort, exams):
    session = open_list(app, cohort, flagged=True)
    assert [entry.id for entry in session.list.entries] == [exam.id for exam in exams[::-1] if exam.review]
    app.pick(panel.masks.images, "L CC")
    for value in (60, 80):
        panel.masks.slider.value = value
        app.settle()
    [edited] = [mask for mask in logic.masks.of(panel.study) if mask.edited]
    labels, after_crash = edited.labels(), shutil.copytree(cohort, cohort.with_name("moved"))
    [saved] = [image for image in decisions(cohort)["2021-05-01"].images if image.mask]
    assert (saved.path, saved.area) == ("images/008/2021-05-01/L_CC.png", edited.area)
    assert len([*cohort.rglob("*.seg.nrrd")]) == 1
    again = analyze(manifest=cohort / "out" / "cohort.readings.csv", workers=0).exams[0]
    assert [image.area for image in again.images if image.area.source == "edited"] == [edited.area]

    open_list(app, after_crash, reader=" ab")
    assert "Exam 3 of 3, 1 decided" in app.text()
    [restored] = [mask for mask in logic.masks.of(panel.study) if mask.edited]
    np.testing.assert_array_equal(restored.labels(), labels)
    logic.masks.reset(restored.image)
    press(app, "p")
    assert decisions(after_crash) == {}


def test_images_that_are_gone_or_others_are_named_and_cannot_be_judged(app, cohort):
    moved = (cohort / "images").rename(cohort.with_name("elsewhere"))
    open_list(app, cohort)
    press(app, "cy")
    assert "Cannot find images/007/2020-03-01/" in app.text()
    assert (on_screen(app), decisions(cohort)) == ({}, {})
    open_list(app, cohort, images=moved)
    assert on_screen(app) == hanging_of("007/2020-03-01")
    picture = moved / "007" / "2022-03-01" / "L_CC.png"
    Image.open(picture).resize((200, 300)).save(picture)
    press(app, "n")
    press(app, "c")
    assert "L_CC.png is not the image that was analysed" in app.text()
    assert ("BI-RADS" not in app.text(), decisions(cohort)) == (True, {})


def test_the_list_leaves_the_users_own_copy_of_an_exam_alone(app, logic, analysed, phantom, tmp_path):
    before = logic.result()
    analyze(phantom, json=tmp_path / "one.json", masks=tmp_path / "masks", workers=0)
    session = logic.open_reading_list(tmp_path / "one.json", "AB").wait()
    assert (session.answered, session.notices, len(logic.studies())) == (True, [], 2)
    session.close()
    assert logic.result() == before


def test_a_reading_of_tomosynthesis_names_every_slice(app, logic, tmp_path):
    files = write_slices(tmp_path / "exam")
    analyze(tmp_path / "exam", json=tmp_path / "one.json", workers=0)
    session = logic.open_reading_list(tmp_path / "one.json", "AB").wait()
    session.list.read(category="b")
    assert [image.volume.info.kind for image in session.current.images.values()] == ["projection"]
    session.close()
    assert sorted(info.path for info in read_manifest(tmp_path / "one.readings.csv").images) == [*map(str, files)]
