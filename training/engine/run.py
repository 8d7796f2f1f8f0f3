"""Where a run reads and writes. Nothing here changes the weights; all that does is in the recipe."""

from dataclasses import dataclass, field
from pathlib import Path

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.tables.manifest import Manifest
from MammoDensityLib.models.bundle import BUNDLE_FILE, WEIGHTS_FILE
from MammoDensityLib.storage.writable import probe_folder

from .process_group import ProcessGroup

CHECKPOINT_FILE = "checkpoint.safetensors"
METRICS_FILE = "metrics.csv"
CURVES_FILE = "curves.png"


@dataclass(frozen=True)
class Run:
    """``workers`` counts the processes that decode images on one machine."""

    tables: tuple[Path | Manifest, ...]
    out: Path
    cache: Path
    group: ProcessGroup = field(default_factory=ProcessGroup)
    workers: int = 0
    resume: bool = False
    skip_unusable: bool = False


def claim_folders(run: Run) -> None:
    """Before any long work: the folders can be written, and nothing in them will be lost."""
    out = run.out
    if (out / CHECKPOINT_FILE).exists():
        if not run.resume:
            raise MammoDensityError(
                f"{out} already holds a run. Add --resume to go on with it, or choose another --out."
            )
    elif held := [name for name in (BUNDLE_FILE, WEIGHTS_FILE, METRICS_FILE, CURVES_FILE) if (out / name).exists()]:
        raise MammoDensityError(
            f"{out} already holds {held[0]}, and no checkpoint to resume. Choose another --out, or delete it."
        )
    if run.cache.resolve().is_relative_to(out.resolve()):
        raise MammoDensityError(
            f"The cache holds patients' images, so it may not lie in the model folder {out}. Choose another --cache."
        )
    for option, folder in (("--out", out), ("--cache", run.cache)):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            probe_folder(folder)
        except OSError as error:
            raise MammoDensityError(f"Cannot write in {folder}: {error.strerror}. Choose another {option}.") from error
    for leftover in out.glob(".*.partial.safetensors"):  # Of a write that a kill cut short.
        leftover.unlink()
