"""Dictionary transforms for both ends of ``DensityNetwork``. They run the command line's own steps."""

import json
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection
from monai.data import MetaTensor
from monai.transforms import MapTransform

from ..errors import MammoDensityError, UnusableImageError
from ..io.mammogram import ImageInfo
from ..models.outputs import ExamOutputs, ImageOutputs
from ..pipeline.pipeline import PathLike, Pipeline
from ..results import Skipped
from ..storage.documents import to_plain
from .density_network import output_parts

_SCORES = ("unfamiliar", "notes", "birads", "vas")


class LoadMammogramd(MapTransform):
    """Reads each key's mammogram, and prepares it as ``model`` needs it: a MetaTensor, (channels, rows, columns).

    A value is a path, a pydicom Dataset, or an array or tensor of (rows, columns). One that ``mammodensity analyze``
    would skip raises :class:`MammoDensityError` with the reason, unless ``force`` overrides the rule.

    >>> LoadMammogramd("image", model="default-1")({"image": "LCC.dcm"})["image"].shape
    torch.Size([2, 231, 161])
    """

    def __init__(
        self,
        keys: KeysCollection,
        model: PathLike | None = None,
        *,
        force: bool = False,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self._pipeline = Pipeline(model, device="cpu", force=force, workers=0)

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self._load(data[key]) for key in self.key_iterator(data)}}

    def _load(self, given: object) -> MetaTensor:
        inventory = self._pipeline.scan([given])
        sources = [source for exam in inventory.exams for source in exam.images]
        if len(sources) > 1:
            raise MammoDensityError(f"Expected one mammogram; {given} holds {len(sources)}.")
        decoded = self._pipeline.decoder(previews=False).decode(sources[0]) if sources else inventory.skipped[0]
        if isinstance(decoded, Skipped):
            raise UnusableImageError(f"{decoded.path}: {decoded.reason}")
        prepared, info = decoded.input_for(next(iter(self._pipeline.scorer.bundles.values()))), decoded.info
        meta = {  # All are texts, so that any images collate.
            "filename_or_obj": info.path,
            "laterality": info.laterality or "",
            "view": info.view or "",
            "ood_reasons": json.dumps(prepared.ood_reasons),
            "warnings": json.dumps([reason.text for reason in decoded.warnings]),
        }
        return MetaTensor(np.ascontiguousarray(prepared.array), meta=meta)


class ScoreMammogramd(MapTransform):
    """Turns each key's row from ``DensityNetwork`` into the scores of an image in ``mammodensity analyze --json``.

    ``image_key`` names the row's input, whose metadata says whether it looked like a mammogram.
    """

    def __init__(
        self,
        keys: KeysCollection,
        model: PathLike | None = None,
        profile: PathLike | None = None,
        *,
        level: float = 0.9,
        image_key: str = "image",
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self._pipeline, self._image_key = Pipeline(model, profile, "cpu", level=level, workers=0), image_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        meta = getattr(data.get(self._image_key), "meta", {})
        if "ood_reasons" not in meta:
            raise MammoDensityError(f"Expected the image from LoadMammogramd under the key {self._image_key!r}.")
        return {**data, **{key: self._score(data[key], meta) for key in self.key_iterator(data)}}

    def _score(self, output: torch.Tensor, meta: Mapping[str, str]) -> dict[str, Any]:
        [model] = set(self._pipeline.models.values())
        row, parts = torch.as_tensor(output).detach().float().cpu().numpy(), output_parts(model)
        if row.shape != (parts["features"].stop,) or not np.isfinite(row).all():
            raise MammoDensityError(
                f"Expected one image's output from this model's DensityNetwork, {parts['features'].stop} finite "
                f"numbers; found the shape {row.shape}. Take a batch apart with decollate_batch."
            )
        features = row[parts.pop("features")]
        [prediction] = model.predict(features[None])
        image = ImageOutputs(
            ImageInfo(meta["filename_or_obj"]),
            pixel_hash="",
            features=dict.fromkeys(parts, features),
            logits=model.for_difficulty({head: row[part] for head, part in parts.items()}, features),
            ood_reasons=(*json.loads(meta["ood_reasons"]), *prediction.ood_reasons),
            notes=tuple(json.loads(meta["warnings"])),
        )
        [result] = self._pipeline.scorer.score(ExamOutputs("", None, (image,))).images
        return {name: to_plain(getattr(result, name)) for name in _SCORES}
