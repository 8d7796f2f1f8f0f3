"""Fine-tuning a member of the ensemble for each fold of patients."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from copy import deepcopy

import numpy as np
import torch

from MammoDensityLib.models.tuned import TunedDinov2

from ...engine.learner import Learner, Step, Tensors, choose_precision
from ...engine.loop import Validation, run_epochs
from ...engine.run import Run
from .augment import augmented
from .encode import encode
from .member import Member
from .recipes import FinetuneRecipe
from .ridge import Features, fit_start
from .start import Start
from .tuning_set import TuningSet
from .twins import make_twins

_HEAD_RATE = 1e-5  # Each step moves all of the head's weights at once.
_WARM_UP = 20  # Steps.
_MAX_GRADIENT_NORM = 1.0
_RECENCY = 3  # A step counts in the average by its number to this power.
_WATCHED = 48  # Held-out images of each fold, whose error is printed after each epoch. Nothing is selected on it.


def tuning_precision(name: str, device: torch.device) -> str:
    """Here ``auto`` also takes bf16 on a CPU that has instructions for it."""
    native = device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return choose_precision("bf16" if name == "auto" and native else name, device)


def tune_members(
    recipe: FinetuneRecipe,
    data: TuningSet,
    encoder: TunedDinov2,
    frozen: Features,
    run: Run,
    start: Start | None = None,
) -> list[Member]:
    """Member n has not seen fold n. ``frozen`` are the features of ``encoder``, which a ``start`` has given."""
    if recipe.twins:
        make_twins([*data.images], recipe.spec, run.workers)
    tuners = []
    for fold in np.unique(data.fold).tolist():
        rows = data.fold != fold
        head = start.score_layer(data, frozen.original, rows) if start else fit_start(data, frozen, rows)
        targets = data.targets[rows]
        if start:
            share = recipe.brake / (recipe.brake + len({*data.patient[rows & data.labelled]}))
            targets = targets + share * (head(frozen.original[rows]) - targets)
        tuners.append(Tuner(Member(recipe, encoder, frozen, head).to(run.group.device), data[rows], targets, fold))
    members = [tuner.average for tuner in tuners]
    watched = data[np.flatnonzero(data.labelled)[: _WATCHED * len(members)]]

    def validate() -> Validation:
        squared = float(np.nanmean((held_out_scores(members, watched, run) - watched.targets) ** 2))
        return Validation(squared, rmse=squared**0.5)

    content = repr([image.pixel_hash for image in data.images]).encode() + data.targets.tobytes() + data.fold.tobytes()
    run_epochs(tuners, validate, recipe, run, hashlib.sha256(content).hexdigest(), select_best=False)
    return members


def held_out_scores(members: Sequence[Member], data: TuningSet, run: Run) -> np.ndarray:
    """Each image's scores, (N, 2), from the member that has not seen its patient."""
    scores = np.zeros((len(data), 2))
    for fold in np.unique(data.fold):
        member, held = members[fold], data.fold == fold
        scores[held] = member.score_layer()(encode(member.encoder, data[held], run.cache)["features"])
    return scores


class Tuner(Learner):
    """``average`` is a running average of the weights under training, which stands in for a falling learning rate.

    Nothing depends on the number of epochs to come, so a run that is resumed, or made longer, gives the same weights.
    """

    def __init__(self, member: Member, data: TuningSet, targets: np.ndarray, fold: int) -> None:
        self.targets = targets
        self.member, self.average = member, deepcopy(member)
        self.recipe, self.data, self.fold = member.recipe, data, fold
        adapters = [tensor for tensor in member.encoder.parameters() if tensor.requires_grad]
        optimiser = torch.optim.Adam([{"params": adapters}, {"params": [*member.head.parameters()]}], fused=True)
        super().__init__(member, optimiser, tuning_precision(self.recipe.precision, member.scale.device))
        self.selected = self.average.learnt()

    def weights(self) -> Tensors:
        return self.member.learnt()

    def steps(self, epoch: int) -> Iterator[Step]:
        recipe = self.recipe
        draws = np.random.default_rng([recipe.seed, self.fold, epoch])
        random = torch.Generator().manual_seed(int(draws.integers(2**62)))
        pairs = self.data.draw_pairs(draws)
        batches = np.array_split(pairs, math.ceil(len(pairs) / (recipe.batch_size // 2)))
        for count, batch in enumerate(batches, (epoch - 1) * len(batches) + 1):
            for group, rate in zip(self.optimiser.param_groups, (recipe.learning_rate, _HEAD_RATE), strict=True):
                group["lr"] = rate * min(count / _WARM_UP, 1)
            loss = self._accumulate(batch, draws.random(len(batch)) < recipe.twins, random)
            self.update(_MAX_GRADIENT_NORM)
            for name, tensor in self.weights().items():
                self.selected[name].lerp_(tensor, (_RECENCY + 1) / (_RECENCY + count))
            yield Step(loss, len(batch), batch.size, pairs.size)

    def _accumulate(self, batch: np.ndarray, twinned: np.ndarray, random: torch.Generator) -> float:
        total, at_once = 0.0, (self.recipe.micro_batch or batch.size) // 2
        for part in (slice(first, first + at_once) for first in range(0, len(batch), at_once)):
            pairs = batch[part]
            inputs = self.data.pair_inputs(pairs, twinned[part] & (pairs[:, 0] == pairs[:, 1]))
            inputs = augmented(inputs.to(self.device), random)
            with self.autocast():
                tokens = self.member.some_tokens(inputs, random)
            targets = inputs.new_tensor(self.targets[pairs.ravel()])
            two_views = torch.tensor(pairs[:, 0] != pairs[:, 1], device=self.device)
            loss = self.member.loss(inputs, tokens, targets, two_views)
            self.backward(loss / len(batch))
            total += loss.item()
        return total
