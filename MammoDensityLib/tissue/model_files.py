"""The folder of a tissue model: an ordinary model folder, with no heads and an architecture of its own."""

from pathlib import Path

from ..models.bundle import read_bundle

ARCHITECTURE = "tissue-unet"
RELEASED_TISSUE = tuple(Path(__file__).parents[1] / "pretrained" / name for name in ("tissue-2", "tissue-1"))
"""Newest first. None is ever removed, so that a new one strands no profile and no cohort's results."""
DEFAULT_TISSUE = RELEASED_TISSUE[0]
GRAPH = Path(__file__).parents[1] / "models" / "graphs" / f"{ARCHITECTURE}.onnx"

MAPS = ("body", "muscle", "dense", "oblique")
"""The network's outputs. The body is the breast and its muscle; the mean of oblique over it tells MLO from CC."""


def is_tissue_model(folder: Path) -> bool:
    return read_bundle(folder).architecture == ARCHITECTURE
