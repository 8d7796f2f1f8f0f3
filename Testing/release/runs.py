"""The commands whose outputs are pinned. The release ran them to write the fixtures, and the tests run them again.

python -m Testing.release.runs OUT [OPTION...]      in a copy of the fixtures; the options choose the first default
"""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

FIXTURES = Path(__file__).with_name("fixtures")
RESNETS = ("matthews", "squires-regression", "squires-classification", "squires-ordinal")
COHORT = "--manifest cohort/manifest.csv"

# A profile chooses the default that it was fitted to, so those runs name no model.
ANALYSES = {
    "default": "exam DEFAULT --csv OUT/exams.csv --csv-images OUT/images.csv",
    "two-exams": "--manifest cohort/two-exams.csv DEFAULT --level 0.8",
    "profile": "exam --profile profiles/default.json",
    "finetuned-profile": "exam/phantom-L-CC.dcm --profile profiles/finetune.json",
    "frozen": "exam --model models/frozen",
    "matthews": "exam --model models/matthews",
    "squires-regression": "exam --model models/squires-regression",
    "squires-classification": "exam --model models/squires-classification",
    "gamma": "exam --model models/squires-classification --readout gamma",
    "squires-ordinal": "exam --model models/squires-ordinal",
    "logistic": "exam --model models/squires-ordinal --readout logistic",
    "ordinal-profile": "exam --model models/squires-ordinal --profile profiles/ordinal.json",
    "two-models": "exam --model models/matthews --model models/squires-ordinal",
}
COMMANDS = [
    *(f"analyze {arguments} --json OUT/{name}.json" for name, arguments in ANALYSES.items()),
    f"evaluate {COHORT} DEFAULT --by view --out OUT/evaluation",
    f"adapt {COHORT} --model models/squires-ordinal --out OUT/ordinal.json",
]


def run(command, out="", default=""):
    from MammoDensityLib.cli import main

    arguments = command.replace("DEFAULT", default).replace("OUT", out).split()
    assert main([*arguments, "--workers", "0", "--device", "cpu"]) == 0, command


def seed_weights(folder):
    """A ResNet's weights are too large to commit. These come from PCG64's raw bits, which no NumPy version changes."""
    bits, tensors = np.random.PCG64(0), {}
    for name, shape in json.loads((folder / "shapes.json").read_bytes()).items():
        count = int(np.prod(shape))
        noise = bits.random_raw(count // 4 + 1).view(np.int16)[:count].reshape(shape) / np.float32(2**15)
        tensors[name] = _tensor(name, noise)
    if folder.name.startswith("squires"):
        weight, bias = _vas_head(folder.name, tensors["heads.vas.weight"][:1])
        tensors |= {"heads.vas.weight": weight.astype(np.float32), "heads.vas.bias": bias.astype(np.float32)}
    save_file(tensors, folder / "weights.safetensors")


def _tensor(name, noise):
    """Scaled so that the outputs neither fade nor saturate, and so depend on the image and on every layer."""
    if name.endswith("num_batches_tracked"):
        return np.array(1, dtype=np.int64)
    if noise.ndim > 1:
        return noise * np.float32(2 / np.sqrt(noise[0].size))
    return noise / 10 + np.float32(name.endswith(("weight", "running_var")))


def _vas_head(recipe, row):
    """Each head puts the VAS near 30 + 6 row.features."""
    bins = np.arange(1, 101) - 30
    return {
        "squires-regression": (6 * row, np.array([30])),
        "squires-classification": (6 * row * bins[:, None] / 64, -(bins**2) / 128),
        "squires-ordinal": (row.repeat(100, axis=0), -bins / 6),
    }[recipe]


if __name__ == "__main__":
    for command in COMMANDS:
        run(command, sys.argv[1], " ".join(sys.argv[2:]))
