"""The manual, from loading a study to a reopened scene."""

import json

import numpy as np
import pydicom
import slicer

from MammoDensityLib.cohort.decisions import Decisions
from Testing.desktop import steps

# What Slicer says whenever it reads them: their encoding is not quite standard, and they have no name.
OF_THESE_FILES = "^[WE]: Dcm|missing values for PatientsName"

ROUNDING = 0.01  # Slicer has another ONNX Runtime, and in 8 bits a token on the edge rounds either way.


def numbers(exam):
    vas, area = exam["vas"], exam["area"]
    return [
        *exam["birads"]["probabilities"].values(),
        vas["mean"] / 100,
        *np.divide(vas["interval"], 100),
        area["percent_dense"] / 100,
    ]


async def test_a_real_study_from_the_dicom_module_to_a_reopened_scene(user):
    folder = steps.DATA / "dicom" / "rsna-10008"
    [expected] = steps.command_line(user, folder)["exams"]
    await steps.load_through_dicom_module(user, folder)
    await user.open_module()
    steps.assert_breasts_are_whole(user)
    exam = await steps.analyze(user)
    user.photograph("real")
    steps.assert_essentials_show(user)
    [found] = user.logic.result().to_dict()["exams"]
    np.testing.assert_allclose(numbers(found), numbers(expected), atol=ROUNDING)
    assert found["birads"]["prediction_set"] == expected["birads"]["prediction_set"]

    await steps.paint(user, ("R", 0))
    user.photograph("editor")
    await steps.go_back(user)
    steps.assert_breasts_are_whole(user)
    [edited] = user.logic.result().exams
    assert edited.area.percent_dense > exam.area.percent_dense
    assert (edited.area.source, edited.birads, edited.vas) == ("edited", exam.birads, exam.vas)

    database = slicer.dicomDatabase
    before = set(database.allFiles())
    await user.click(user.panel.export.database_button)
    await user.finish()
    [report] = set(database.allFiles()) - before
    assert "MASK_EDITED" in str(pydicom.dcmread(report))

    await steps.save_and_reopen(user)
    user.photograph("reopened")
    assert user.logic.result().exams == (edited,)
    steps.assert_breasts_are_whole(user)
    steps.assert_essentials_show(user, "(edited)")
    user.check_log(OF_THESE_FILES)


async def test_the_synthetic_exam_from_sample_data_to_each_export(user):
    await user.open_module("SampleData")
    await user.click(user.button("Synthetic mammogram"))
    await user.finish()
    assert slicer.util.selectedModule() == "MammoDensity"
    exam = await steps.analyze(user)
    user.photograph("panel")
    files = ("Whole result", "a.json"), ("Table", "a.csv"), ("Report", "a.html")
    for item, name in (*files, ("DICOM structured", ""), ("DICOM page", ""), ("DICOM segm", "")):
        await user.choose_in_menu(user.panel.export.button, item)
        await user.choose_path(user.home / name)
        await user.finish()
        assert "Exported to" in user.text()
    assert json.loads((user.home / "a.json").read_text())["exams"][0]["vas"]["mean"] == exam.vas.mean
    assert all("SYNTHETIC-0" in (user.home / name).read_text(encoding="utf-8") for name in ("a.csv", "a.html"))
    assert sorted(pydicom.dcmread(file).Modality for file in user.home.glob("*.dcm")) == ["OT", *["SEG"] * 4, "SR"]
    user.photograph("exported")


async def test_tomosynthesis_from_the_dicom_module(user):
    folder, source = user.home / "slices", pydicom.dcmread(steps.phantom(user) / "phantom-L-CC.dcm")
    folder.mkdir()
    source.ImageType, pixels = ["DERIVED", "PRIMARY", "TOMOSYNTHESIS", "NONE"], source.pixel_array
    for number, gain in enumerate((0.8, 1, 0.9, 0.9), 1):
        source.set_pixel_data((gain * pixels).astype(np.uint16), "MONOCHROME2", 12)
        source.InstanceNumber, source.ImageOrientationPatient = number, [1, 0, 0, 0, 1, 0]
        source.ImagePositionPatient = [0, 0, number]
        source.save_as(folder / f"{number}.dcm")
    [expected] = steps.command_line(user, folder)["exams"]
    await steps.load_through_dicom_module(user, folder)
    await user.open_module()
    exam = await steps.analyze(user)
    user.photograph("tomosynthesis")
    assert ([image.kind for image in exam.images], exam.review_codes) == (["projection"], (*expected["review_codes"],))
    np.testing.assert_allclose(numbers(user.logic.result().to_dict()["exams"][0]), numbers(expected), atol=ROUNDING)
    assert steps.is_whole(steps.slice_widget(("L", 0)))
    steps.assert_essentials_show(user, "Review this exam")
    volumes = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    assert sorted(volume.GetImageData().GetDimensions()[2] for volume in volumes) == [1, 4]


async def test_calibration_by_percentages(user):
    for seed, density in enumerate((5, 15, 25, 35, 50, 70)):
        steps.phantom(user, f"sample/{seed}", density, seed)
    await steps.load(user, user.home / "sample" / "2")
    before, site = await steps.analyze(user), user.panel.calibration
    await user.pick_tab("Site")
    await user.click(site.categories["b"])
    await user.click(site.fit_button)
    await user.finish()
    assert "percentages" in site.activity.error.text
    assert "--" not in user.text()
    await user.fill(site.mix, "50/30/15/5")
    await user.fill(site.sample.edit, user.home / "sample")
    await user.click(site.fit_button)
    await user.finish()
    await user.click(site.use_button)
    user.photograph("site")
    assert "--" not in user.text()
    await user.pick_tab("Study")
    assert user.sees(user.panel.result.outdated)
    after = await steps.analyze(user)
    assert after.birads.probability_dense < before.birads.probability_dense
    assert user.logic.result().model.profile == "My site"


async def test_corrected_masks_become_a_scale_in_one_click(user):
    for seed in range(10):
        steps.phantom(user, f"women/{seed}", 15 + 6 * seed, seed)
    await steps.load(user, user.home / "women" / "0")
    site, before = user.panel.calibration, await steps.analyze(user)
    await user.pick_tab("Site")
    await user.click(site.masks_button)
    assert "No mask is corrected yet" in site.activity.error.text
    for seed in range(10):
        [study] = user.logic.load(next((user.home / "women" / str(seed)).glob("*.dcm"))).studies
        user.logic.analyze(study).wait()
        user.logic.masks.set_threshold(study.images[-1], 0.75)
    await user.rest()
    await user.click(site.masks_button)
    await user.finish()
    assert "Percent dense: the profile is better than none" in user.text(), site.activity.error.text
    await user.rest()
    assert user.sees(site.use_button)
    user.photograph("own-scale")
    await user.click(site.use_button)
    slicer.mrmlScene.Clear()
    await steps.load(user, user.home / "women" / "0")
    await user.pick_tab("Study")
    after = await steps.analyze(user)
    assert abs(after.area.percent_dense / before.area.percent_dense - 0.5) < 0.1
    assert after.area.interval
    user.photograph("own-scale-result")


async def test_a_folder_is_run_and_then_read_from_the_keyboard(user):
    for seed, density in enumerate((10, 30, 60)):
        steps.phantom(user, f"cohort/{seed}", density, seed)
    await user.open_module()
    await user.pick_tab("Folder")
    await user.fill(user.panel.folder.images.edit, user.home / "cohort")
    await user.fill(user.panel.folder.out.edit, user.home / "out")
    await user.click(user.panel.folder.run_button)
    await user.finish()
    user.photograph("folder")
    assert "Finished" in user.text()
    assert "--" not in user.text()
    await steps.open_reading_list(user, user.home / "out" / "density.json")
    for keys in ("bv25\ny", "rtyped in error\x1bcn", "rblurred\n", "p", "p", "n"):
        await user.press(keys)
        await user.finish()
    user.photograph("reading")
    decisions = [
        (each.verdict, each.category, each.vas, each.reason)
        for each in Decisions(user.home / "out" / "density.decisions.jsonl")
    ]
    assert decisions == [("accepted", "b", 25, None), (None, "c", None, None), ("rejected", None, None, "blurred")]
    steps.assert_essentials_show(user)
    steps.assert_breasts_are_whole(user)
