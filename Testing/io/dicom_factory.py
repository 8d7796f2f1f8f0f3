"""Small DICOM mammograms, written as scanners and archives write them."""

import imagecodecs
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

TOP = 4095


def breast(rows=96, columns=80):
    """A smooth breast in 0..1 on black air, with its chest wall on the left and no symmetry."""
    y, x = np.meshgrid((np.arange(rows) + 0.5) / rows, (np.arange(columns) + 0.5) / columns, indexing="ij")
    thickness = np.clip(1 - (x / 0.7) ** 2 - ((y - 0.5) / 0.42) ** 2, 0, 1)
    gland = np.exp(-(((x - 0.25) / 0.15) ** 2) - ((y - 0.42) / 0.14) ** 2)
    return np.tanh(5 * thickness) * (0.4 + 0.45 * gland + 0.04 * np.sin(40 * x) * np.sin(31 * y))


def stored(rows=96, columns=80):
    return np.rint(breast(rows, columns) * TOP).astype(np.uint16)


def item(**attributes):
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def code(value, scheme="SCT", meaning="", **attributes):
    return item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning, **attributes)


def mammogram_dataset(pixels=None, syntax=uid.ExplicitVRLittleEndian, frame=None, **attributes):
    """A processed left CC. An attribute given as ``None`` is left out; ``frame`` is pixel data already encoded."""
    pixels = stored() if pixels is None else pixels
    defaults = {
        "SOPClassUID": uid.DigitalMammographyXRayImageStorageForPresentation,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": "1.2.3.4",
        "PatientID": "P1",
        "Modality": "MG",
        "ImageType": ["ORIGINAL", "PRIMARY"],
        "PresentationIntentType": "FOR PRESENTATION",
        "ImageLaterality": "L",
        "ViewPosition": "CC",
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "Rows": pixels.shape[0],
        "Columns": pixels.shape[1],
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": min(12, 8 * pixels.itemsize),
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "WindowCenter": 2048,
        "WindowWidth": 4096,
    }
    dataset = item(**{keyword: value for keyword, value in (defaults | attributes).items() if value is not None})
    if "BitsStored" in dataset:
        dataset.HighBit = dataset.BitsStored - 1
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.MediaStorageSOPClassUID = dataset.get("SOPClassUID", defaults["SOPClassUID"])
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.get("SOPInstanceUID", defaults["SOPInstanceUID"])
    dataset.file_meta.TransferSyntaxUID = syntax
    if syntax == uid.RLELossless:
        dataset.compress(syntax, pixels, encoding_plugin="pydicom", generate_instance_uid=False)
    elif syntax.is_compressed:
        dataset.add_new("PixelData", "OB", encapsulate([frame or encode(pixels, syntax, dataset.BitsStored)]))
    else:
        order = "<" if syntax.is_little_endian else ">"
        dataset.add_new("PixelData", "OW", pixels.astype(pixels.dtype.newbyteorder(order)).tobytes())
    return dataset


def encode(pixels, syntax, bits=12):
    pixels = np.ascontiguousarray(pixels)
    if syntax == uid.HTJ2KLossless:
        return imagecodecs.htj2k_encode(pixels, reversible=True)
    if syntax in uid.JPEG2000TransferSyntaxes:
        return imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", bitspersample=bits, reversible=True, resolutions=5)
    words = pixels.view(f"u{pixels.itemsize}")
    if syntax in uid.JPEGLSTransferSyntaxes:
        import jpeg_ls

        return bytes(jpeg_ls.encode_array(words))
    if syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1):
        return imagecodecs.jpeg8_encode(words, lossless=True, predictor=1, bitspersample=8 * pixels.itemsize)
    return imagecodecs.jpeg8_encode(words, level=100, bitspersample=bits)


def write_dicom(path, pixels=None, **attributes):
    path.parent.mkdir(parents=True, exist_ok=True)
    mammogram_dataset(pixels, **attributes).save_as(path, enforce_file_format=True)
    return path
