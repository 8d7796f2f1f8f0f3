"""Have release 0.2.0, commit d9e65a7, write a checkpoint of each kind. No later version may rewrite them.

    git worktree add RELEASE d9e65a7
    cd EMPTY_FOLDER && PYTHONPATH=RELEASE python CHECKOUT/Testing/release/write_checkpoints.py RELEASE

Each checkpoint is that of the first epoch. Beside it are the losses that the release reached when it resumed.
"""

import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

import MammoDensityLib
from MammoDensityLib.tissue import unet
from Testing.training.support import use_small_networks, write_rows
from training.train import main as train

CHECKPOINTS = Path(__file__).with_name("checkpoints-0.2.0")
_COHORT = Path(__file__).with_name("fixtures") / "cohort"
_RUNS = {
    "gradient": ("squires-ordinal", "split.csv", "size = [32, 32]\nlearning_rate = 0.01"),
    "finetune": (
        "default",
        "split.csv",
        'size = [42, 42]\nmembers = 2\ntuned_blocks = 1\nrank = 1\nlearning_rate = 0.02\nprecision = "fp32"',
    ),
    "tissue": ("tissue", "two-exams.csv", "size = [64, 64]\nlearning_rate = 0.03"),
}


def use_tiny_networks(patch):
    """The checkpoints of the real ResNets and of the real U-Net are too large to commit."""
    use_small_networks(patch)
    real = unet.UNet
    patch.setattr(unet, "UNet", lambda **named: real(**named | {"channels": (4, 4), "strides": (2,)}))


def run(kind, out, epochs):
    """Start or resume the run of that kind in ``out``. Returns the exit status."""
    base, table, keys = _RUNS[kind]
    recipe = out.with_suffix(".toml")
    recipe.write_text(f'base = "{base}"\n{keys}\n')
    given = ["--recipe", recipe, "--manifest", _COHORT / table, "--out", out, "--epochs", epochs, "--resume"]
    return train([str(argument) for argument in (*given, "--workers", 0, "--device", "cpu")])


def main(release):
    if Path(MammoDensityLib.__file__).parents[1] != release or any(Path().iterdir()):
        sys.exit(__doc__)
    from training.checkpoint import read_checkpoint

    with pytest.MonkeyPatch.context() as patch:
        use_tiny_networks(patch)
        for kind in _RUNS:
            out, stored = Path(kind), CHECKPOINTS / kind
            stored.mkdir(parents=True)
            assert run(kind, out, 1) == 0
            shutil.copy(out / "checkpoint.safetensors", stored)
            assert run(kind, out, 3) == 0
            write_rows(stored / "resumed.csv", [*map(asdict, read_checkpoint(out).progress.history)])


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
