import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.tissue.mask_reading import read_mask
from Testing.io.dicom_factory import write_dicom

LABELS = np.random.default_rng(0).integers(4, size=(40, 30), dtype=np.uint8)


def saved(path, values):
    if path.suffix == ".dcm":
        write_dicom(path, values)
    elif path.suffix in (".png", ".tif", ".bmp"):
        Image.fromarray(values).save(path)
    else:
        sitk.WriteImage(sitk.GetImageFromArray(values), path)
    return str(path)


def segmentation(path, layers, segments):
    """As Slicer saves one: the layers are the components of a volume with one slice."""
    image = sitk.GetImageFromArray(np.stack(layers, axis=-1)[None].astype(np.uint8), isVector=True)
    for number, (name, layer, value) in enumerate(segments):
        for key, text in {"ID": number, "Name": name, "Layer": layer, "LabelValue": value}.items():
            image.SetMetaData(f"Segment{number}_{key}", str(text))
    sitk.WriteImage(image, path)
    return str(path)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.png", LABELS),
        ("a.png", LABELS.astype(np.uint16)),
        ("a.png", np.dstack([LABELS] * 3)),
        ("a.bmp", LABELS),
        ("a.tif", LABELS.astype(np.float32)),
        ("a.nii.gz", LABELS[None].astype(float)),
        ("a.mha", LABELS.astype(np.int16)),
        ("a.nrrd", LABELS),
        ("a.dcm", LABELS.astype(np.uint16)),
    ],
)
def test_every_format_gives_the_same_labels(tmp_path, name, values):
    found = read_mask(saved(tmp_path / name, values), LABELS.shape)
    assert found.dtype == np.uint8
    assert np.array_equal(found, LABELS)


def test_a_palette_only_colours_the_labels(tmp_path):
    image = Image.fromarray(LABELS)
    image.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    image.save(tmp_path / "a.png")
    assert np.array_equal(read_mask(str(tmp_path / "a.png"), LABELS.shape), LABELS)


def test_slicers_segments_go_by_their_names_whatever_their_values_and_layers(tmp_path):
    layers = [np.choose(LABELS, [0, 5, 5, 1]), LABELS == 2]
    segments = [("Pectoral muscle", 0, 1), ("Non-dense breast", 0, 5), ("dense tissue", 1, 1)]
    assert np.array_equal(read_mask(segmentation(tmp_path / "a.seg.nrrd", layers, segments), LABELS.shape), LABELS)


def test_segments_of_other_names_go_by_their_values_unless_that_is_ambiguous(tmp_path):
    own = [("Fett", 0, 1), ("Drüse", 0, 2), ("Muskel", 0, 3)]
    assert np.array_equal(read_mask(segmentation(tmp_path / "a.seg.nrrd", [LABELS], own), LABELS.shape), LABELS)
    mixed = [("Non-dense breast", 0, 1), ("Dense tissue", 0, 2), ("Lesion", 0, 3)]
    with pytest.raises(UnusableImageError, match="has a segment called 'Lesion'"):
        read_mask(segmentation(tmp_path / "b.seg.nrrd", [LABELS], mixed), LABELS.shape)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("a.png", LABELS[:20], "has 20 x 30 pixels, and the image has 40 x 30"),
        ("a.nrrd", LABELS.T, "seem to be swapped"),
        ("a.nrrd", np.stack([LABELS] * 5), "volume of 5 x 40 x 30|has 5 x 40 x 30"),
        ("a.png", LABELS * 64, r"has other labels \(64, 128, 192\); expected 0 outside"),
        ("a.png", LABELS + np.uint16(256), r"has other labels \(256, "),
        ("a.tif", np.where(LABELS == 3, np.nan, LABELS / 2).astype(np.float32), r"has other labels \(0.5, nan\)"),
        ("a.png", np.dstack([LABELS, LABELS, LABELS * 0]), "is in colour"),
        ("a.png", LABELS * 0, "marks no breast"),
    ],
)
def test_a_mask_that_does_not_fit_is_refused_by_name(tmp_path, name, values, message):
    with pytest.raises(UnusableImageError, match=f"its tissue mask .*{name} .*({message})"):
        read_mask(saved(tmp_path / name, values), LABELS.shape)


def test_a_missing_or_damaged_mask_is_refused_by_name(tmp_path):
    path = tmp_path / "a.png"
    with pytest.raises(UnusableImageError, match=r"a\.png does not exist"):
        read_mask(str(path), LABELS.shape)
    saved(path, LABELS)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(UnusableImageError, match=r"a\.png is damaged"):
        read_mask(str(path), LABELS.shape)
