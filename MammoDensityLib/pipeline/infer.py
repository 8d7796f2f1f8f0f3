"""The second half of the pipeline, from the networks' inputs to their outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..io.images.polarity import IN_DOUBT
from ..models.outputs import ImageOutputs
from ..results import Skipped
from .decode import Decoded
from .model_cache import Models

if TYPE_CHECKING:
    from ..models.model import Prediction

GPU_BATCH = 8


def on_gpu(models: Models) -> bool:
    return any(model.device.type != "cpu" for model in models.values())


def infer(models: Models, batch: Sequence[Decoded | Skipped]) -> list[ImageOutputs | Skipped]:
    """Run each model once, however many heads it serves. What was skipped keeps its place."""
    images = [item for item in batch if isinstance(item, Decoded)]
    evidence = any(image.picture is not None for image in images)
    runs = {
        model: model.run([image.input_for(model.bundle) for image in images], evidence=evidence)
        for model in dict.fromkeys(models.values())
        if images
    }
    outputs = (
        _outputs(image, models, {head: runs[model][index] for head, model in models.items()})
        for index, image in enumerate(images)
    )
    return [item if isinstance(item, Skipped) else next(outputs) for item in batch]


def _outputs(image: Decoded, models: Models, predictions: Mapping[str, "Prediction"]) -> ImageOutputs:
    inputs = {head: image.input_for(model.bundle) for head, model in models.items()}
    ood_reasons = [text for head in models for text in (*inputs[head].ood_reasons, *predictions[head].ood_reasons)]
    ood_reasons += [IN_DOUBT.text] * (IN_DOUBT in image.warnings)
    tissue = image.tissue and image.tissue[0].load().measure(image.tissue[1], image.tissue[0].scale.share)
    preview = None
    if image.picture is not None:
        from ..preprocessing.preview import make_preview

        shown = min(models, key=lambda head: predictions[head].evidence is None)
        upright = make_preview(image.picture, inputs[shown], predictions[shown].evidence)
        stored = {name: image.turn.undo(array) for name, array in vars(upright).items() if array is not None}
        stored |= {"tissue": tissue.labels, "denseness": tissue.denseness} if tissue else {}
        preview = replace(upright, **stored)
    return ImageOutputs(
        info=image.info,
        pixel_hash=image.pixel_hash,
        features={head: prediction.features for head, prediction in predictions.items()},
        logits={head: prediction.logits[head] for head, prediction in predictions.items()},
        ood_reasons=tuple(dict.fromkeys(ood_reasons)),
        warnings=(
            *image.warnings,
            *{each: None for seen in inputs.values() for each in seen.warnings},
            *(tissue.reasons if tissue else ()),
        ),
        notes=tuple(dict.fromkeys(note for head in models for note in inputs[head].notes)),
        window=image.window,
        preview=preview,
        area=tissue.area if tissue else None,
        shown_view=tissue.view if tissue else None,
        distance_percentile=next(iter(predictions.values())).distance_percentile,
        model_percent_dense=tissue.model_percent if tissue else None,
    )
