"""The record of the epochs: which one is selected, the metrics log, and the plot of the curves."""

import csv
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from MammoDensityLib.storage.atomic import atomic_path

from .run import CURVES_FILE, METRICS_FILE


@dataclass(frozen=True)
class Epoch:
    """A fit reports either an accuracy or an RMSE. Both are by image, and not by exam."""

    epoch: int
    training_loss: float
    validation_loss: float
    validation_accuracy: float | None
    validation_rmse: float | None
    images_per_second: float

    @property
    def figure(self) -> tuple[str, float | None]:
        if self.validation_rmse is None:
            return "accuracy", self.validation_accuracy
        return "RMSE", self.validation_rmse

    def __str__(self) -> str:
        name, value = self.figure
        losses = f"training loss {self.training_loss:.4g}, validation loss {self.validation_loss:.4g}"
        return f"{losses}, {name} {value:.3g}, {self.images_per_second:.1f} images/s"


def best_epoch(history: Sequence[Epoch]) -> Epoch:
    """Of the epochs whose validation loss was the lowest so far, the one with the lowest RMSE, as in Squires et al.

    Without an RMSE it is the last of them, as in Matthews et al.
    """
    saved = [history[0]]
    for epoch in history[1:]:
        if epoch.validation_loss < saved[-1].validation_loss:
            saved.append(epoch)
    return min(reversed(saved), key=lambda epoch: epoch.validation_rmse or 0.0)


def write_history(folder: Path, history: Sequence[Epoch], selected: Epoch) -> None:
    """Written whole each time, so that a resumed run repeats no row."""
    with atomic_path(folder / METRICS_FILE) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[field.name for field in fields(Epoch)], *map(astuple, history)])
    _plot(folder / CURVES_FILE, history, selected)


def _plot(path: Path, history: Sequence[Epoch], selected: Epoch) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(9, 3.5))
    figure.subplots_adjust(left=0.08, right=0.98, bottom=0.15, top=0.95, wspace=0.25)
    left, right = figure.subplots(1, 2)
    numbers = [epoch.epoch for epoch in history]
    left.plot(numbers, [epoch.training_loss for epoch in history], ".--", color="C1", label="Training")
    left.plot(numbers, [epoch.validation_loss for epoch in history], ".-", color="C0", label="Validation")
    right.plot(numbers, [epoch.figure[1] for epoch in history], ".-", color="C0")
    for axes, label in ((left, "Loss"), (right, f"Validation {history[0].figure[0]}, by image")):
        axes.axvline(selected.epoch, color="grey", linestyle=":", label="Selected")
        axes.set(xlabel="Epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    left.legend()
    with atomic_path(path) as scratch:
        figure.savefig(scratch)
