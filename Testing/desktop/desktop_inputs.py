"""Slicer's own ways in and out: Add Data, and the DICOM database."""

import numpy as np
import slicer
from PIL import Image

from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.tissue.mask_reading import read_mask
from Testing.desktop import steps


def numbered_jpegs(user):
    files = [user.home / "1.jpg", user.home / "2.jpg"]
    for file, source in zip(files, sorted(steps.phantom(user).iterdir()), strict=False):
        Image.fromarray(np.rint(255 * read_mammogram(source).pixels).astype(np.uint8)).save(file, dpi=(72, 72))
    return files


async def test_add_data_loads_dicom_mammograms_as_it_proposes(user):
    assert await steps.add_data(user, *sorted(steps.phantom(user).iterdir())) == "Mammogram"
    await user.open_module()
    assert len((await steps.analyze(user)).images) == 4
    steps.assert_breasts_are_whole(user)


async def test_a_numbered_jpeg_comes_alone_and_its_dpi_give_no_area(user):
    await user.open_module()
    assert await steps.add_data(user, numbered_jpegs(user)[0]) == "Mammogram"
    exam = await steps.analyze(user)
    assert (len(user.logic.studies()), len(exam.images), exam.area.breast_cm2) == (1, 1, None)


async def test_jpegs_that_slicer_stacked_are_taken_apart(user):
    await steps.add_data(user, numbered_jpegs(user)[0], description="Volume")
    user.check_log("There is more than one file")  # Slicer tries each of its readers in turn.
    await user.open_module()
    await user.finish()
    assert [len(study.images) for study in user.logic.studies()] == [1, 1]
    assert (await steps.analyze(user)).area.breast_cm2 is None


async def test_the_dpi_of_a_volume_give_no_area_but_a_spacing_that_the_user_sets_does(user):
    first, second = numbered_jpegs(user)
    second.unlink()
    await steps.add_data(user, first, description="Volume")
    await user.open_module()
    await steps.save_and_reopen(user)
    [image] = user.panel.study.images
    assert image.node.GetSpacing()[0] != 1
    assert (await steps.analyze(user)).area.breast_cm2 is None
    image.node.SetSpacing(0.4, 0.4, 1)
    await user.rest()
    assert 100 < (await steps.analyze(user)).area.breast_cm2 < 300


async def test_to_database_says_how_to_get_one_and_never_freezes(user):
    await steps.load(user, steps.phantom(user))
    await steps.analyze(user)
    export = user.panel.export
    await user.click(export.database_button)
    assert "Create new database" in export.activity.error.text
    await steps.open_dicom_module(user)
    await user.open_module()
    for count in range(1, 8):
        user.logic.masks.set_threshold(user.panel.study.images[0], 0.5 + count / 20)
        await user.click(export.database_button)
        await user.finish()
        assert len(slicer.dicomDatabase.allFiles()) == count
    await user.click(export.database_button)
    await user.finish()
    assert export.activity.status.text == "The database already has this report."


async def test_a_written_mask_lies_on_its_source_in_plain_slicer(user):
    [dicom, *_] = sorted(steps.phantom(user, EstimatedRadiographicMagnificationFactor=1.073).iterdir())
    result = steps.command_line(user, dicom, numbered_jpegs(user)[0], "--masks", user.home / "masks")
    for image in (exam["images"][0] for exam in result["exams"]):
        volume = slicer.util.loadVolume(image["path"], {"singleFile": True})
        labels = slicer.util.arrayFromSegmentBinaryLabelmap(
            slicer.util.loadSegmentation(image["mask"]), "Segment_2", volume
        )
        np.testing.assert_array_equal(labels[0], read_mask(image["mask"], image["shape"]) == 2)
