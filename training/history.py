"""The record of the epochs: which one is selected, the metrics log, and the plot of the curves."""

import csv
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from MammoDensityLib.storage.atomic import atomic_path

from .run import CURVES_FILE, METRICS_FILE


@dataclass(frozen=True)
class Epoch:
    """A BI-RADS head has an accuracy, and a VAS head the RMSE of its final prediction. Both are by image."""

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


def selected_epoch(history: Sequence[Epoch]) -> Epoch:
    """Both papers save the weights whenever the validation loss is the lowest so far.

    Matthews et al. keep the last of those, and Squires et al. the one whose final prediction has the lowest error.
    """
    saved = [history[0]]
    for epoch in history[1:]:
        if epoch.validation_loss < saved[-1].validation_loss:
            saved.append(epoch)
    return min(reversed(saved), key=lambda epoch: epoch.validation_rmse or 0.0)


def epoch_line(history: Sequence[Epoch], epochs: int) -> str:
    last = history[-1]
    name, value = last.figure
    return (
        f"Epoch {last.epoch}/{epochs}: training loss {last.training_loss:.4g}, "
        f"validation loss {last.validation_loss:.4g}, {name} {value:.3g}, {last.images_per_second:.1f} images/s"
        + (" (best so far)" if selected_epoch(history) is last else "")
    )


def write_history(folder: Path, history: Sequence[Epoch]) -> None:
    """Written whole each time, so that a resumed run repeats no row."""
    with atomic_path(folder / METRICS_FILE) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[field.name for field in fields(Epoch)], *map(astuple, history)])
    _plot(folder / CURVES_FILE, history)


def _plot(path: Path, history: Sequence[Epoch]) -> None:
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
        axes.axvline(selected_epoch(history).epoch, color="grey", linestyle=":", label="Selected")
        axes.set(xlabel="Epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    left.legend()
    with atomic_path(path) as scratch:
        figure.savefig(scratch)
