"""The Site tab: give labels or a mix of categories, fit, compare before and after, and adopt the profile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from MammoDensityLib.categories import CATEGORIES, WORDING
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.results import Skipped

from ..job import Job
from ..logic import MammoDensityLogic
from ..reading.session import Session
from ..scene.studies import Study
from ..widgets import CAUTION, SMALL, Holder, Widget, bullets, button, column, label, row, rule, table
from ..wording import for_the_panel, skip_lines
from .activity import Activity
from .paths import PathField
from .shown import Shown

_INTRODUCTION = _(
    "Readers and scanners differ. With your own labels, the categories follow your site and the sets keep their level "
    "there. Label exams as they come, not chosen ones, and before you look at the model's answer."
)
_MIX = _(
    "No labels? Give your unit's percentages of a, b, c and d, and a folder or table of 100 or more exams as they "
    "come. The categories then follow your site, but the sets carry no guarantee."
)
_MASKS = _(
    "Records the percent dense of every mask that you have corrected, in the scene and in the open reading list, and "
    "moves the dense threshold to yours. About thirty images are enough."
)


class CalibrationSection:
    def __init__(
        self, logic: MammoDensityLogic, reading: Callable[[], Session | None], on_fitted: Callable[[], None]
    ) -> None:
        self._logic, self._reading, self._on_fitted = logic, reading, on_fitted
        self._study: Study | None = None
        self._profile = ""
        self.categories = {name: button(name, partial(self._record, name), WORDING[name]) for name in CATEGORIES}
        for each in self.categories.values():
            each.checkable = True
            each.setFixedWidth(3 * each.fontMetrics().height())
        self.collected = label(scale=SMALL)
        self.table = PathField(
            _("Empty: use the categories recorded above"), _("Tables") + " (*.csv *.tsv *.txt *.xlsx)"
        )
        self.mix = qt.QLineEdit()
        self.mix.placeholderText = "10/40/40/10"
        self.sample = PathField(_("Folder of exams; empty: use the table"))
        self.name = qt.QLineEdit(_("My site"))
        self.fit_button = button(_("Fit"), self._fit)
        self.masks_button = button(_("Fit to my corrected masks"), self._fit_masks, _MASKS)
        self.activity = Activity(self.fit_button, self.masks_button)
        self.figures = Holder()
        self.use_button = button(_("Use this profile from now on"), self._use)
        self.use_button.hide()
        self.widget = column(
            label(_("Calibrate to my site"), bold=True),
            label(_INTRODUCTION, scale=SMALL),
            row(label(_("My category for this exam")), *self.categories.values(), stretch=0),
            self.collected,
            row(label(_("Table"), wrap=False), self.table.widget, stretch=1),
            label(_MIX, scale=SMALL),
            row(label(_("Percentages"), wrap=False), self.mix, stretch=1),
            self.sample.widget,
            rule(),
            row(label(_("Name"), wrap=False), self.name, self.fit_button, stretch=1),
            self.masks_button,
            self.activity.widget,
            self.figures.widget,
            self.use_button,
        )

    def update(self, shown: Shown) -> None:
        self._study = shown.study
        self._show_labels()

    def _show_labels(self) -> None:
        study = self._study
        labels, recorded = self._logic.labels, None
        try:
            counts = labels.counts()
            recorded = labels.category_of(study) if study else None
            shares = ", ".join(f"{counts[name]} {name}" for name in CATEGORIES)
            if masks := labels.mask_count():
                shares += _("; corrected masks: {count:,}").format(count=masks)
            summary = _("Recorded exams: {count:,} ({shares}), in {table}")
            self.collected.text = summary.format(count=counts.total(), shares=shares, table=labels.table)
        except MammoDensityError as error:
            self.collected.text = str(error)
        for name, each in self.categories.items():
            each.enabled, each.checked = study is not None, name == recorded

    def _record(self, category: str) -> None:
        """A second click on a category withdraws it."""
        with self.activity.attempt():
            self._logic.record_category(category if self.categories[category].checked else None, self._study)
        self._show_labels()

    def _fit(self) -> None:
        self._start(self._submit)

    def _fit_masks(self) -> None:
        def submit() -> Job:
            self._logic.record_masks(self._reading())
            self._show_labels()
            return self._logic.calibrate(None, self._name)

        self._start(submit)

    def _start(self, submit: Callable[[], Job]) -> None:
        self.figures.show()
        self.use_button.hide()
        self.activity.start(submit, self._show)

    @property
    def _name(self) -> str:
        return str(self.name.text).strip() or _("My site")

    def _submit(self) -> Job:
        mix = self.mix.text.strip() or None
        if self.sample.path and not mix:
            raise MammoDensityError(_("A folder has no labels, so it needs your percentages of a, b, c and d."))
        return self._logic.calibrate(self.sample.path or self.table.path or None, self._name, mix)

    def _show(self, fit: dict[str, Any]) -> str:
        self._profile = fit["profile"]
        self.figures.show(*_figures(fit))
        self.use_button.show()
        self._on_fitted()
        return _("Saved {path}").format(path=self._profile)

    def _use(self) -> None:
        self._logic.configure(remember=True, profile=self._profile)
        self.use_button.hide()
        self.activity.tell(_("The profile is in use, also in later sessions. To stop, clear it under Settings."))


def _figures(fit: dict[str, Any]) -> Iterator[Widget]:
    for figures in fit["tables"]:
        yield rule()
        yield label(figures["title"], bold=True)
        # An interval goes under its figure, or four columns would not fit the panel.
        rows = [[name, *(cell.replace(" (", "\n(") for cell in cells)] for name, *cells in figures["rows"]]
        yield table(figures["header"], rows)
        yield label("\n".join(figures["notes"]), scale=SMALL)
    if fit["warnings"]:
        yield label(bullets([*map(for_the_panel, fit["warnings"])]), style=CAUTION)
    if fit["skipped"]:
        yield label(skip_lines([Skipped(**item) for item in fit["skipped"]]), scale=SMALL)
    yield from (label(paragraph, bold=True) for paragraph in fit["verdict"])
