"""The folder of a tissue model: an ordinary model folder, with no heads and an architecture of its own."""

from pathlib import Path

from ..models.bundle import read_bundle

ARCHITECTURE = "tissue-unet"
DEFAULT_TISSUE = Path(__file__).parents[1] / "pretrained" / "tissue-1"
GRAPH = Path(__file__).parents[1] / "models" / "graphs" / f"{ARCHITECTURE}.onnx"

MAPS = ("body", "muscle", "dense", "oblique")
"""The network's outputs. The body is the breast and its muscle; the mean of oblique over it tells MLO from CC."""


def is_tissue_model(folder: Path) -> bool:
    return read_bundle(folder).architecture == ARCHITECTURE
