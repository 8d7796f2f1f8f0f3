"""Pictures that are not mammograms, as 8-bit grey without headers, from the samples of installed packages."""

from collections.abc import Iterator
from importlib.resources import files

import numpy as np
import SimpleITK
from matplotlib import cbook
from PIL import Image, ImageDraw
from scipy import ndimage
from sklearn.datasets import load_sample_images

_DICOM = {  # In the package pydicom-data.
    "chest radiograph": "RG1_UNCR",
    "leg radiograph": "RG3_UNCR",
    "head CT": "693_UNCR",
    "body CT": "explicit_VR-UN",
    "shoulder MRI": "MR2_UNCR",
    "body MRI": "MR-SIEMENS-DICOM-WithOverlays",
    "bone scan": "JPEG-LL",
    "ultrasound": "US1_UNCR",
    "second ultrasound": "OBXXXX1A",
    "echocardiogram": "JPGLosslessP14SV1_1s_1f_8b",
    "face": "OT-PAL-8-face",
}


def other_pictures() -> Iterator[tuple[str, np.ndarray]]:
    """Each one whole and inverted, and its left half against an edge of a black frame, where a breast would be."""
    for name, values in _pictures():
        grey = values.mean(axis=2) if values.ndim == 3 else values.astype(float)
        low, high = np.quantile(grey, [0.005, 0.995])
        picture = np.round(255 * np.clip((grey - low) / (high - low), 0, 1)).astype(np.uint8)
        half = picture.shape[1] // 2
        yield name, picture
        yield f"{name}, inverted", 255 - picture
        yield f"{name}, half", np.pad(picture[:, :half], ((0, 0), (half, 0)))


def _pictures() -> Iterator[tuple[str, np.ndarray]]:
    for name, file in _DICOM.items():
        yield name, SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(str(files("data_store") / f"data/{file}.dcm")))[0]
    yield from zip(("temple", "flower"), load_sample_images().images, strict=True)
    yield "portrait", np.asarray(Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    noise = np.random.default_rng(0).normal(size=(640, 512))
    yield "noise", noise
    yield "clouds", ndimage.gaussian_filter(noise, 12)
    yield "ramp", np.add.outer(np.arange(640), np.arange(512))
    disc = np.hypot(*np.ogrid[-320:320, -256:256]) < 240
    yield "disc", disc
    yield "disc of noise", disc * (4 + noise)
    page = Image.new("L", (512, 640))
    ImageDraw.Draw(page).multiline_text((20, 20), "Referral for screening, both sides.\n" * 20, 255, font_size=26)
    yield "text", np.asarray(page)
