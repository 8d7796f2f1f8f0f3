"""The encoders that a model folder can name, and what is known of each without torch."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import MammoDensityError
from .published import DINOV2_SMALL, Published


@dataclass(frozen=True)
class Architecture:
    """``module`` and ``encoder`` name its torch class. ``published`` is the backbone that its folders leave out."""

    name: str
    module: str
    encoder: str
    channels: int = 1
    published: Published | None = None

    @property
    def graph(self) -> Path:
        return Path(__file__).parent / "graphs" / f"{self.name}.onnx"


_BACKBONE = DINOV2_SMALL

ARCHITECTURES = (
    Architecture("dinov2-int8", "tuned_int8", "Int8Dinov2", channels=2, published=_BACKBONE),
    Architecture("dinov2-pooled", "pooled", "PooledDinov2", channels=2, published=_BACKBONE),
    Architecture("dinov2-tuned", "tuned", "TunedDinov2", channels=2, published=_BACKBONE),
    Architecture("preact-resnet34-gn", "preact_resnet", "PreActResNet34"),
    Architecture("resnet18", "resnet", "ResNet18"),
)


def architecture_named(name: str) -> Architecture:
    known = {architecture.name: architecture for architecture in ARCHITECTURES}
    if name not in known:
        raise MammoDensityError(f"Unknown architecture {name!r}; this release has {', '.join(known)}.")
    return known[name]
