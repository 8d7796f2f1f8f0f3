import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom import uid

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.exams.scan import scan
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.io.read import read_info
from MammoDensityLib.reports.masks import is_as_written, write_mask
from MammoDensityLib.tissue.areas import area_of
from MammoDensityLib.tissue.mask_reading import read_mask
from Testing.io.dicom_factory import stored, write_dicom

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


def corners(image):
    """In the plane of the image."""
    return [
        image.TransformContinuousIndexToPhysicalPoint((x, y, 0)[: image.GetDimension()])[:2]
        for x, y in ((0, 0), (29, 39))
    ]


def test_a_mask_lies_where_itk_puts_its_source_whatever_the_size_at_the_breast(tmp_path):
    marks = {"ImagerPixelSpacing": [0.2, 0.2], "EstimatedRadiographicMagnificationFactor": 1.2}
    Image.fromarray(LABELS).save(tmp_path / "a.jpg", dpi=(96, 96))
    for source in write_dicom(tmp_path / "a.dcm", stored(40, 30), **marks), tmp_path / "a.jpg":
        write_mask(tmp_path / "a.seg.nrrd", LABELS, read_info(source))
        np.testing.assert_allclose(corners(sitk.ReadImage(tmp_path / "a.seg.nrrd")), corners(sitk.ReadImage(source)))
        assert is_as_written(tmp_path / "a.seg.nrrd")


@pytest.mark.parametrize("shape", [(1, 40, 30), (40, 1, 30), (40, 30, 1)])
def test_a_mask_has_the_grid_of_a_volume_whichever_axis_is_flat(tmp_path, shape):
    source = sitk.GetImageFromArray(LABELS.reshape(shape))
    source.SetSpacing((0.2, 0.3, 0.4))
    sitk.WriteImage(source, tmp_path / "a.nrrd")
    write_mask(tmp_path / "a.seg.nrrd", LABELS, read_info(tmp_path / "a.nrrd"))
    assert sitk.ReadImage(tmp_path / "a.seg.nrrd").IsSameImageGeometryAs(source)
    assert np.array_equal(read_mask(str(tmp_path / "a.seg.nrrd"), LABELS.shape), LABELS)
    assert is_as_written(tmp_path / "a.seg.nrrd")


def test_the_mask_of_tomosynthesis_goes_through_every_slice_and_may_be_named_in_any_row(tmp_path):
    marks = {
        "SOPClassUID": uid.CTImageStorage,
        "PixelSpacing": [0.2, 0.2],
        "ImageOrientationPatient": [0, 1, 0, 0, 0, -1],
    }
    for number in range(1, 6):
        position = {"InstanceNumber": number, "ImagePositionPatient": [2 * number, 7, 9]}
        write_dicom(tmp_path / f"{number}.dcm", stored(40, 30), **marks | position)
    rows = [ImageInfo(str(tmp_path / f"{n}.dcm"), tissue_mask="mask" if n == 1 else None) for n in range(1, 6)]
    [info] = scan(rows).exams[0].images
    assert info.tissue_mask == "mask"
    write_mask(tmp_path / "a.seg.nrrd", LABELS, info)
    mask = sitk.ReadImage(tmp_path / "a.seg.nrrd")
    for row in rows:
        corner = sitk.ReadImage(row.path).TransformIndexToPhysicalPoint((29, 39, 0))
        assert mask.TransformPhysicalPointToIndex(corner) == (29, 39, 0)
