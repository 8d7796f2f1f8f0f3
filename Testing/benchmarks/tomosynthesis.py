"""Peak memory and CPU time of the command on a volume of 80 slices of 2457 x 1996, in each form that archives hold.

python -m Testing.benchmarks.tomosynthesis
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.encaps import encapsulate

from MammoDensityLib.phantom.anatomy import Build
from MammoDensityLib.phantom.render import render
from MammoDensityLib.preprocessing.resize import resize
from Testing.io.dicom_factory import encode, mammogram_dataset, write_dicom

SLICES, SHAPE = 80, (2457, 1996)
FORMS = {
    "One file, uncompressed": uid.ExplicitVRLittleEndian,
    "One file, JPEG 2000": uid.JPEG2000Lossless,
    "One file, JPEG Lossless": uid.JPEGLosslessSV1,
    "A file for each slice": None,
}


def write(folder, syntax):
    random = np.random.default_rng(0)
    picture = np.clip(resize(render(Build(), "L", "CC", 40, 600, random).pixels, SHAPE), 0, 1)
    values = np.uint16(picture * random.uniform(3900, 4095, SHAPE))
    if syntax is None:
        for number in range(SLICES):
            write_dicom(folder / f"{number}.dcm", values, InstanceNumber=number, VolumetricProperties="VOLUME")
        return
    dataset = mammogram_dataset(values, syntax, NumberOfFrames=SLICES)
    compressed = syntax.is_compressed
    dataset.PixelData = encapsulate([encode(values, syntax)] * SLICES) if compressed else values.tobytes() * SLICES
    dataset.save_as(folder / "volume.dcm", enforce_file_format=True)


def measure(syntax):
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "in")).mkdir()
        with ProcessPoolExecutor(1) as writer:  # a child inherits its parent's peak
            writer.submit(write, folder, syntax).result()
        script = "import sys; from MammoDensityLib.cli import main; sys.exit(main())"
        arguments = ["analyze", folder, "--workers", "0", "--json", result := Path(scratch, "result.json")]
        process = subprocess.Popen([sys.executable, "-c", script, *arguments], stdout=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        assert [image["kind"] for image in json.loads(result.read_text())["exams"][0]["images"]] == ["projection"]
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    print("| | Peak memory, MB | CPU seconds |\n| --- | --- | --- |")
    for name, syntax in FORMS.items():
        print("| {} | {:.0f} | {:.1f} |".format(name, *measure(syntax)), flush=True)
