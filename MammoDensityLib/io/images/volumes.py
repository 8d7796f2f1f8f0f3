"""NRRD, NIfTI and MetaImage files that hold one slice, through SimpleITK."""

import gzip

import numpy as np
import SimpleITK as sitk

from ...errors import UnusableImageError
from ..mammogram import ImageInfo
from .arrays import check_plane
from .itk_paths import ascii_path
from .sizes import known_spacing

_READERS = {"nrrd": "NrrdImageIO", "nifti": "NiftiImageIO", "meta": "MetaImageIO"}


def read_volume_info(path: str, file_format: str) -> ImageInfo:
    with ascii_path(path) as name:
        reader = _reader(name, file_format)
    exclusion = None
    if reader.HasMetaDataKey("Segment0_ID") or path.lower().endswith((".seg.nrrd", ".seg.nhdr")):
        exclusion = "is a segmentation, not a mammogram"
    size = reader.GetSize()[::-1]
    shape = check_plane(size, forced=True)
    try:
        check_plane(size, forced=False)
    except UnusableImageError as error:
        exclusion = exclusion or str(error)
    rows_mm, columns_mm = [mm for side, mm in zip(size, reader.GetSpacing()[::-1], strict=True) if side > 1][-2:]
    return ImageInfo(path, shape=shape, spacing_mm=known_spacing(rows_mm, columns_mm), exclusion=exclusion)


def read_volume(path: str, file_format: str) -> np.ndarray:
    with ascii_path(path) as name:
        reader = _reader(name, file_format)
        check_plane(reader.GetSize()[::-1], forced=True)
        if file_format == "nifti":
            _check_complete(path, reader)
        image = reader.Execute()
    x_runs, y_runs = np.reshape(image.GetDirection(), (image.GetDimension(), -1)).diagonal()[:2]
    if x_runs > 0 > y_runs:  # dcm2niix stores the rows from the bottom up
        image = image[:, ::-1, ...]
    return sitk.GetArrayFromImage(image)


def read_with_itk(path: str, reader: str) -> np.ndarray:
    with ascii_path(path) as name:
        return sitk.GetArrayFromImage(sitk.ReadImage(name, imageIO=reader))


def _check_complete(path: str, reader: sitk.ImageFileReader) -> None:
    """ITK leaves the missing part of a NIfTI file black, and reports nothing."""
    name = path.lower()
    if not name.endswith((".nii", ".nii.gz")):
        return
    bits = int(np.prod(reader.GetSize())) * int(reader.GetMetaData("bitpix"))
    with (gzip.open if name.endswith(".gz") else open)(path, "rb") as stream:
        stream.seek(int(float(reader.GetMetaData("vox_offset"))) + bits // 8 - 1)
        if not stream.read(1):
            raise UnusableImageError("is truncated: it ends before its last pixel")


def _reader(path: str, file_format: str) -> sitk.ImageFileReader:
    if file_format == "nifti" and not path.lower().endswith((".nii", ".nii.gz", ".hdr")):
        raise UnusableImageError("is a NIfTI file, whose name must end in .nii")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_READERS[file_format])
    reader.SetFileName(path)
    reader.ReadImageInformation()
    if reader.GetNumberOfComponents() > 4:
        raise UnusableImageError(f"has {reader.GetNumberOfComponents()} values in each pixel; a mammogram has one")
    return reader
