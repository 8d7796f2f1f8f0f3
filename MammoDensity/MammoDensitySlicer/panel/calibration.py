"""Calibrate to my site: collect labels or choose a table, fit, compare before and after, and adopt the profile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import qt

from MammoDensityLib.categories import CATEGORIES, WORDING
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.results import Skipped

from ..logic import MammoDensityLogic
from ..scene.studies import Study
from ..wording import count, skip_lines
from .activity import Activity
from .paths import PathField
from .widgets import CAUTION, SMALL, Holder, Widget, bullets, button, label, row, rule, section, table

_INTRODUCTION = (
    "Readers and scanners differ. With your own labels, the categories follow your site and the sets keep their level "
    "there. Label exams as they come, not chosen ones, and before you look at the model's answer."
)


class CalibrationSection:
    """``adopt`` gets the path of the profile that the user accepts."""

    def __init__(self, logic: MammoDensityLogic, adopt: Callable[[str], None]) -> None:
        self._logic, self._adopt = logic, adopt
        self._study: Study | None = None
        self._profile = ""
        self.categories = {name: button(name, partial(self._record, name), WORDING[name]) for name in CATEGORIES}
        for each in self.categories.values():
            each.checkable = True
            each.setFixedWidth(3 * each.fontMetrics().height())
        self.collected = label(scale=SMALL)
        self.table = PathField("Empty: use the categories recorded above", "Tables (*.csv *.tsv *.txt *.xlsx)")
        self.name = qt.QLineEdit("My site")
        self.fit_button = button("Fit", self._fit)
        self.activity = Activity(logic.cancel, self.fit_button)
        self.figures = Holder()
        self.use_button = button("Use this profile from now on", self._use)
        self.use_button.hide()
        self.widget = section(
            "Calibrate to my site",
            label(_INTRODUCTION, scale=SMALL),
            row(label("My category for this exam"), *self.categories.values(), stretch=0),
            self.collected,
            row(label("Table", wrap=False), self.table.widget, stretch=1),
            row(label("Name", wrap=False), self.name, self.fit_button, stretch=1),
            self.activity.widget,
            self.figures.widget,
            self.use_button,
        )

    def update(self, study: Study | None) -> None:
        self._study = study
        labels, recorded = self._logic.labels, None
        try:
            counts = labels.counts()
            recorded = labels.category_of(study) if study else None
            shares = ", ".join(f"{counts[name]} {name}" for name in CATEGORIES)
            self.collected.text = f"Recorded: {count(counts.total(), 'exam')} ({shares}), in {labels.table}"
        except MammoDensityError as error:
            self.collected.text = str(error)
        for name, each in self.categories.items():
            each.enabled, each.checked = study is not None, name == recorded

    def _record(self, category: str) -> None:
        """A second click on a category withdraws it."""
        with self.activity.attempt():
            self._logic.record_category(category if self.categories[category].checked else None, self._study)
        self.update(self._study)

    def _fit(self) -> None:
        self.figures.show()
        self.use_button.hide()
        name = self.name.text.strip() or "My site"
        self.activity.start(lambda: self._logic.calibrate(self.table.path or None, name), self._show)

    def _show(self, fit: dict[str, Any]) -> str:
        self._profile = fit["profile"]
        self.figures.show(*_figures(fit))
        self.use_button.show()
        return f"Saved {self._profile}"

    def _use(self) -> None:
        self._adopt(self._profile)
        self.use_button.hide()
        self.activity.tell("The profile is in use, also in later sessions. To stop, clear it under Advanced.")


def _figures(fit: dict[str, Any]) -> Iterator[Widget]:
    for figures in fit["tables"]:
        yield rule()
        yield label(figures["title"], bold=True)
        # An interval goes under its figure, or four columns would not fit the panel.
        rows = [[name, *(cell.replace(" (", "\n(") for cell in cells)] for name, *cells in figures["rows"]]
        yield table(figures["header"], rows)
        yield label("\n".join(figures["notes"]), scale=SMALL)
    if fit["warnings"]:
        yield label(bullets(fit["warnings"]), style=CAUTION)
    if fit["skipped"]:
        yield label(skip_lines([Skipped(**item) for item in fit["skipped"]]), scale=SMALL)
