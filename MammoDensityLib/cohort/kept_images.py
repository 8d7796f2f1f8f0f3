"""What a store keeps of an image once its pixels have gone: enough to score it again, and to calibrate on it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np

from ..io.mammogram import ImageInfo
from ..models.outputs import ImageOutputs
from ..reasons import Reason
from ..results import Area, ModelSummary, Preview
from ..storage.documents import from_plain, to_plain
from ..tissue.label_image import breast_of

_BY_HEAD = ("features", "logits")


@dataclass(frozen=True)
class _Said:
    pixel_hash: str
    ood_reasons: tuple[str, ...]
    warnings: tuple[Reason, ...]
    notes: tuple[str, ...]
    window: str
    area: Area | None
    shown_view: str | None
    model_percent_dense: float | None
    distance_percentile: float | None


@dataclass(frozen=True, eq=False)
class KeptImage:
    """``header`` is what our DICOM objects repeat of it. ``models`` are the hashes of those that gave ``outputs``."""

    outputs: ImageOutputs
    header: Mapping[str, str]
    models: Mapping[str, str | None]

    def under(self, model: ModelSummary) -> ImageOutputs | None:
        """As much of the outputs as this model would give too."""
        if any(self.models.get(head) != own for head, own in model.hashes.items()):
            return None
        if self.models.get("tissue") == model.tissue_hash:
            return self.outputs
        return replace(self.outputs, area=None, model_percent_dense=None)


def hashes_of(model: ModelSummary) -> dict[str, str | None]:
    return {**model.hashes, "tissue": model.tissue_hash}


def info_text(info: ImageInfo) -> str:
    """A volume's projection is one image from now on: no slice that comes late can be added to it."""
    whole = replace(info, raw_twin=None, slices=(), slice_number=None, series_uid=None)
    return json.dumps(to_plain(whole) | {"birth_date": info.birth_date})


def info_from_text(text: str) -> ImageInfo:
    return from_plain(ImageInfo, json.loads(text))


def pack(image: KeptImage) -> bytes:
    """With the mask, and without the picture."""
    outputs = image.outputs
    said = _Said(*(getattr(outputs, name) for name in _Said.__dataclass_fields__))
    text = json.dumps({"said": to_plain(said), "header": image.header, "models": image.models})
    arrays: dict[str, Any] = {"text": np.frombuffer(text.encode(), np.uint8)}
    arrays |= {f"{name} {head}": array for name in _BY_HEAD for head, array in getattr(outputs, name).items()}
    if outputs.preview and outputs.preview.tissue is not None:
        arrays["tissue"] = outputs.preview.tissue
    np.savez_compressed(packed := BytesIO(), **arrays)
    return packed.getvalue()


def unpack(info: str, packed: bytes, *, mask: bool) -> KeptImage:
    """With ``mask``, the preview is the mask on a black picture."""
    with np.load(BytesIO(packed)) as arrays:
        text, preview = json.loads(arrays["text"].tobytes()), None
        features, logits = (
            {key.split()[1]: arrays[key] for key in arrays if key.startswith(name)} for name in _BY_HEAD
        )
        if mask and "tissue" in arrays:
            labels = arrays["tissue"]
            preview = Preview(np.zeros_like(labels), breast_of(labels), tissue=labels)
    said = vars(from_plain(_Said, text["said"]))
    outputs = ImageOutputs(info_from_text(info), features=features, logits=logits, preview=preview, **said)
    return KeptImage(outputs, text["header"], text["models"])
