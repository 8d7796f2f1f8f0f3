"""The script that anyone would write: pydicom, ``apply_voi_lut``, resize, and one float32 forward pass an image."""

from collections import Counter
from contextlib import contextmanager

import numpy as np
import pydicom
import SimpleITK as sitk
import torch
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from MammoDensityLib import ImageInfo, Mammogram
from MammoDensityLib.models.bundle import read_bundle
from MammoDensityLib.models.folders import model_folders
from MammoDensityLib.monai import DensityNetwork
from MammoDensityLib.preprocessing import prepare


class Stopwatch(Counter):
    """Seconds by stage."""

    def __init__(self, clock):
        super().__init__()
        self._clock = clock

    @contextmanager
    def stage(self, name):
        started = self._clock()
        yield
        self[name] += self._clock() - started


class Baseline:
    """The network and the crop of default-1, so that the two sides' probabilities can be compared."""

    def __init__(self):
        self.network = DensityNetwork("default-1")
        self.spec = read_bundle(model_folders("default-1")["birads"]).preprocessing

    def probabilities(self, path, watch):
        inputs = self.inputs(path, watch)
        with watch.stage("network"), torch.no_grad():
            return self.network(inputs)[0, :4].softmax(0).numpy()

    def inputs(self, path, watch):
        with watch.stage("decode"):
            dataset = pydicom.dcmread(path)
            stored = _pixels(dataset, path)
        with watch.stage("window"):
            shown = apply_voi_lut(apply_modality_lut(stored, dataset), dataset).astype(np.float32)
            shown = (shown - shown.min()) / np.ptp(shown)
            if dataset.PhotometricInterpretation == "MONOCHROME1":
                shown = 1 - shown
        with watch.stage("resize"):
            return torch.from_numpy(prepare(Mammogram(shown, ImageInfo(str(path))), self.spec).array)[None]


def _pixels(dataset, path):
    """pydicom needs a plugin for JPEG Lossless. The faster of its two is GDCM, which SimpleITK carries."""
    if dataset.file_meta.TransferSyntaxUID == pydicom.uid.JPEGLosslessSV1:
        return sitk.GetArrayFromImage(sitk.ReadImage(path))[0]
    return dataset.pixel_array
