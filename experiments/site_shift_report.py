"""The tables and the plot of the experiment on adapting to a site."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from MammoDensityLib.reports.evaluation_style import GUIDE, line_style
from MammoDensityLib.storage.atomic import atomic_path

from .common import table
from .site_shift_trials import LEVEL, Trial

_FIGURES = {"kappa": "Linear kappa", "log_loss": "Log loss"}
_LOSS_SHOWN = 2.2  # Times the best mean: without a ridge, the loss at 50 images is far off any useful scale.


@dataclass(frozen=True)
class Setting:
    """``before`` holds the figures of the model without a profile."""

    title: str
    before: Mapping[str, float]
    trials: Sequence[Trial]

    @property
    def sizes(self) -> list[int]:
        return sorted({trial.images for trial in self.trials})

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(trial.method for trial in self.trials))

    def of(self, method: str, images: int) -> list[Trial]:
        return [trial for trial in self.trials if (trial.method, trial.images) == (method, images)]

    def values(self, method: str, figure: str) -> np.ndarray:
        """(sizes, draws)."""
        return np.array([[trial.figures[figure] for trial in self.of(method, images)] for images in self.sizes])


def markdown(birads: Sequence[Setting], vas: Setting) -> str:
    sections = [section for setting in birads for section in (f"### {setting.title}", _birads_table(setting))]
    vas_rows = [_auto_row(vas, "rmse", "RMSE", ".1f"), *_calibration_rows(vas, "Width", ".1f")]
    return "\n\n".join([*sections, f"### {vas.title}", table(_header(vas), vas_rows)]) + "\n"


def _birads_table(setting: Setting) -> str:
    rows = [_auto_row(setting, figure, name, ".3f") for figure, name in _FIGURES.items()]
    rows += _calibration_rows(setting, "Categories in a set", ".2f")
    for method in setting.methods[1:]:
        means = zip(*(setting.values(method, figure).mean(axis=1) for figure in _FIGURES), strict=True)
        rows.append([f"{method}: kappa, log loss", "", *(f"{kappa:.2f}, {loss:.2f}" for kappa, loss in means)])
    return table(_header(setting), rows)


def _header(setting: Setting) -> list[str]:
    patients = (np.mean([trial.patients for trial in setting.of("auto", images)]) for images in setting.sizes)
    sizes = (f"{images} ({count:.0f})" for images, count in zip(setting.sizes, patients, strict=True))
    return ["Images (patients)", "No profile", *sizes]


def _auto_row(setting: Setting, figure: str, name: str, spec: str) -> list[str]:
    cells = (f"{draws.mean():{spec}} ± {draws.std():{spec}}" for draws in setting.values("auto", figure))
    return [f"**auto**: {name}", f"{setting.before[figure]:{spec}}", *cells]


def _calibration_rows(setting: Setting, size_name: str, size_spec: str) -> Iterator[list[str]]:
    yield _auto_row(setting, "coverage", f"Coverage at {LEVEL}", ".3f")
    yield _auto_row(setting, "size", size_name, size_spec)
    yield _auto_row(setting, "uncalibrated", "Exams wholly unfamiliar", ".0%")
    choices = (Counter(trial.chosen for trial in setting.of("auto", images)) for images in setting.sizes)
    yield ["**auto**: Choices", "", *(", ".join(f"{k} {n}" for k, n in chosen.most_common()) for chosen in choices)]


def write_plot(birads: Sequence[Setting], vas: Setting, path: Path) -> None:
    figure = Figure(figsize=(12, 7.2), layout="constrained")
    rows = figure.subplots(len(birads), 3, squeeze=False)
    for setting, (kappa, loss, covered) in zip(birads, rows, strict=True):
        for axes, (key, name) in zip((kappa, loss), _FIGURES.items(), strict=True):
            for index, method in enumerate(setting.methods):
                _curve(axes, setting, method, key, method, index)
            axes.axhline(setting.before[key], label="no profile", **GUIDE | {"color": "black", "linewidth": 1})
            axes.set(title=setting.title, ylabel=name)
        best = setting.values("auto", "log_loss").mean(axis=1).min()
        loss.set_ylim(0.9 * best, max(_LOSS_SHOWN * best, 1.05 * setting.before["log_loss"]))
        covered.axhline(LEVEL, **GUIDE)
        _curve(covered, setting, "auto", "coverage", "BI-RADS sets", 0)
        covered.set(title=setting.title, ylabel=f"Coverage of auto at {LEVEL}", ylim=(0.75, 1))
    _curve(rows[0, 2], vas, "auto", "coverage", "VAS intervals (simulated readers)", 1)
    rows[0, 2].legend(frameon=False, loc="lower right")
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=8, frameon=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=100)


def _curve(axes: Axes, setting: Setting, method: str, figure: str, label: str, index: int) -> None:
    """The mean over the draws. Auto's band holds the middle 80% of them."""
    values, is_auto = setting.values(method, figure), method == "auto"
    style: dict[str, Any] = line_style(index)
    style |= {"linewidth": 2.5, "zorder": 3} if is_auto else {"linewidth": 1.2}
    axes.plot(setting.sizes, values.mean(axis=1), marker="osD^vPx"[index], markersize=5, label=label, **style)
    if is_auto:
        axes.fill_between(setting.sizes, *np.quantile(values, [0.1, 0.9], axis=1), color=style["color"], alpha=0.15)
    axes.set(xscale="log", xlabel="Labelled images")
    axes.set_xticks(setting.sizes, map(str, setting.sizes))
    axes.minorticks_off()
