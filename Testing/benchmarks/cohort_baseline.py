"""The script that anyone would write: pydicom, ``apply_voi_lut``, resize, and one float32 forward pass an image."""

import time
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pydicom
import SimpleITK as sitk
import torch
from pydicom.pixels import apply_modality_lut, apply_voi_lut
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from MammoDensityLib import ImageInfo, Mammogram
from MammoDensityLib.models.folders import model_folders
from MammoDensityLib.models.model import Model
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
    """The default model's network and its crop and resize, so that the two sides' probabilities can be compared."""

    def __init__(self):
        model = Model(model_folders(None)["birads"], "cpu")
        self.network, self.spec = model.network, model.bundle.preprocessing

    def probabilities(self, path, watch):
        inputs = self.inputs(path, watch)
        with watch.stage("network"), torch.no_grad():
            return self.network(inputs)["birads"].softmax(1)[0].numpy()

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

    def operations(self, inputs):
        """Floating-point operations in one pass. The counter sees attention only when it is spelled out."""
        with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH), torch.no_grad():
            self.network(inputs)
        return counter.get_total_flops()


def matmul_rate():
    """The best float32 operations a second of torch's threads, on a large square product."""
    matrix, best = torch.rand(1536, 1536), np.inf
    for _ in range(10):
        started = time.perf_counter()
        matrix @ matrix
        best = min(best, time.perf_counter() - started)
    return 2 * len(matrix) ** 3 / best


def _pixels(dataset, path):
    """pydicom needs a plugin for JPEG Lossless. The faster of its two is GDCM, which SimpleITK carries."""
    if dataset.file_meta.TransferSyntaxUID == pydicom.uid.JPEGLosslessSV1:
        return sitk.GetArrayFromImage(sitk.ReadImage(path))[0]
    return dataset.pixel_array
