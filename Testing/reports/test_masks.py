import numpy as np
import pytest
import SimpleITK as sitk

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.io.read import read_info
from MammoDensityLib.reports.masks import is_as_written, write_mask
from MammoDensityLib.tissue.areas import area_of
from MammoDensityLib.tissue.mask_reading import read_mask

LABELS = np.random.default_rng(0).integers(4, size=(40, 30), dtype=np.uint8)
INFO = ImageInfo("in memory", shape=(333, 251), spacing_mm=(0.7, 0.9))


def test_a_written_mask_has_the_sources_grid_named_segments_and_the_same_areas(tmp_path):
    path = tmp_path / "new" / "ä.seg.nrrd"
    write_mask(path, LABELS, INFO)
    image = sitk.ReadImage(path)
    assert image.GetSize() == (251, 333, 1)
    assert image.GetSpacing() == pytest.approx((0.9, 0.7, 1))
    segments = {image.GetMetaData(f"Segment{n}_LabelValue"): image.GetMetaData(f"Segment{n}_Name") for n in range(3)}
    assert segments == {"1": "Non-dense breast", "2": "Dense tissue", "3": "Pectoral muscle"}
    assert area_of(read_mask(str(path), INFO.shape), INFO.spacing_mm) == area_of(LABELS, INFO.spacing_mm, INFO.shape)


@pytest.mark.parametrize("direction", [(1, 0, 0, 1), (1, 0, 0, -1), (-1, 0, 0, -1)])
def test_the_mask_of_a_volume_file_lies_on_its_voxels(tmp_path, direction):
    source, file, path = sitk.GetImageFromArray(LABELS), tmp_path / "a.nii.gz", tmp_path / "a.seg.nrrd"
    source.SetOrigin((5, -7))
    source.SetDirection(direction)
    sitk.WriteImage(source, file)
    as_read = read_mask(str(file), LABELS.shape)
    write_mask(path, as_read, read_info(file))
    written = sitk.ReadImage(path)[:, :, 0]
    assert (written.GetOrigin(), written.GetDirection()) == (source.GetOrigin(), direction)
    assert np.array_equal(sitk.GetArrayFromImage(written), LABELS)
    assert np.array_equal(read_mask(str(path), LABELS.shape), as_read)
    assert is_as_written(path)


def test_an_edited_foreign_or_missing_file_is_not_as_written(tmp_path):
    path = tmp_path / "a.seg.nrrd"
    assert not is_as_written(path)
    write_mask(path, LABELS, INFO)
    assert is_as_written(path)
    image = sitk.ReadImage(path)
    image[0, 0, 0] = 3 - image[0, 0, 0]
    sitk.WriteImage(image, path)
    assert not is_as_written(path)
    path.write_text("notes")
    assert not is_as_written(path)


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(MammoDensityError, match=r"Cannot write .*a\.seg\.nrrd"):
        write_mask(tmp_path / "file" / "a.seg.nrrd", LABELS, INFO)
