"""What a bundle runs. MONAI's own evaluators need Ignite, and stop at the first file that is no mammogram."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from monai.data import Dataset
from monai.inferers import Inferer

from ..errors import MammoDensityError, UnusableImageError
from ..storage.documents import write_json


@dataclass(frozen=True)
class DensityEvaluator:
    """Scores the ``image`` of each item, and writes the scores to ``output`` as JSON, with what was skipped."""

    dataset: Dataset
    network: torch.nn.Module
    inferer: Inferer
    postprocessing: Callable[[dict[str, Any]], dict[str, Any]]
    device: torch.device
    output: str

    @torch.inference_mode()
    def run(self) -> dict[str, Any]:
        images, skipped = [], []
        for index, given in enumerate(self.dataset.data):
            try:
                item = self.dataset[index]
            except RuntimeError as error:
                skipped.append({"path": str(given["image"]), "reason": str(_unusable_image(error))})
                continue
            [row] = self.inferer(item["image"][None].to(self.device), self.network)
            images.append({"path": str(given["image"]), **self.postprocessing(item | {"pred": row})["pred"]})
        if not images:
            cause = skipped[0]["reason"] if skipped else "there are no files; give their folder as --dataset_dir"
            raise MammoDensityError(f"No mammogram was analysed: {cause}.")
        document = {"format_version": 1, "images": images, "skipped": skipped}
        write_json(self.output, document)
        return document


def _unusable_image(error: RuntimeError) -> UnusableImageError:
    """MONAI wraps a transform's error, once for each level of composition. Any other failure ends the run."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, UnusableImageError):
        cause = cause.__cause__
    if not isinstance(cause, UnusableImageError):
        raise error
    return cause
