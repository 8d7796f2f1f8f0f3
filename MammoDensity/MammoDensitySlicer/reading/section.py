"""The panel's section for opening a reading list, and for working through it from the keyboard."""

import getpass
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import qt
from slicer.i18n import tr as _

from MammoDensityLib.categories import CATEGORIES, WORDING
from MammoDensityLib.cohort.decisions import Decision
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.reports.text_report import change_wording

from ..logic import MammoDensityLogic
from ..panel.activity import Activity
from ..panel.paths import PathField
from ..scene.studies import Study
from ..widgets import CAUTION, SMALL, Widget, button, column, label, row, say, set_tooltip, shortcut
from .session import Session

_SETTINGS = "MammoDensity/Reading/"
_INTRODUCTION = _(
    "Step through the exams of a cohort's results. Each decision is saved at once beside them, and the list opens "
    "where you left it. Decisions stand beside the model's values, and never replace them."
)
_KEYS = _(
    "Keys: N next, P previous, U next undecided, A to D your category, V your VAS, S show the answer, Y accept, "
    "R reject, Esc leave a field. Accepting and rejecting go on to the next exam."
)


class ReadingSection:
    """``hold`` shows an exam and its prior, or hides the answer, and ``release`` gives the panel back to the scene."""

    def __init__(
        self,
        logic: MammoDensityLogic,
        hold: Callable[[Study | None, Study | None, bool], None],
        release: Callable[[], None],
    ) -> None:
        self._logic, self._hold, self._release = logic, hold, release
        self.session: Session | None = None
        self._filled: object = None
        self.activity = Activity()
        self._opening, self._desk = self._make_opening(), self._make_desk()
        self._desk.hide()
        self._shortcuts = [shortcut(self._desk, key, action) for key, action in self._actions().items()]
        self.widget = column(self._opening, self._desk, self.activity.widget)

    def close(self) -> None:
        session, self.session = self.session, None
        if session:
            session.close()
            self._desk.hide()
            self._opening.show()
            self._release()

    def discard_typing(self) -> None:
        self._filled = None
        self._show()

    def _make_opening(self) -> Widget:
        self.results = PathField(_("The JSON of a cohort"), _("Results") + " (*.json)")
        self.images = PathField(_("Folder of the images, only if they have moved"))
        self.reader = qt.QLineEdit()
        self.flagged, self.borderline = qt.QCheckBox(_("Flagged exams")), qt.QCheckBox(_("Borderline exams"))
        self.blinded = qt.QCheckBox(_("Blinded"))
        self._fields = {"results": self.results.edit, "images": self.images.edit, "reader": self.reader}
        self._checks = {"flagged": self.flagged, "borderline": self.borderline, "blinded": self.blinded}
        with suppress(OSError, KeyError):  # An account without a name.
            self.reader.text = getpass.getuser()
        for name, field in self._fields.items():
            field.text = qt.QSettings().value(_SETTINGS + name) or field.text
        for name, check in self._checks.items():
            check.checked = qt.QSettings().value(_SETTINGS + name) == "yes"
        self.open_button = button(_("Open"), self._open)
        return column(
            label(_INTRODUCTION, scale=SMALL),
            self.results.widget,
            self.images.widget,
            row(label(_("Reader"), wrap=False), self.reader, stretch=1),
            row(label(_("Only"), wrap=False), self.flagged, self.borderline, stretch=2),
            row(self.blinded, self.open_button, stretch=0),
            label(_KEYS, scale=SMALL),
        )

    def _make_desk(self) -> Widget:
        self.title, self.change, self.status = label(bold=True), label(scale=SMALL), label(scale=SMALL)
        set_tooltip(self.title, _KEYS)
        self.notices = label(style=CAUTION)
        actions = self._actions()
        self.categories = {name: button(name, actions[name.upper()], WORDING[name]) for name in CATEGORIES}
        for each in self.categories.values():
            each.checkable = True
            each.setFixedWidth(2 * each.fontMetrics().height())
        self.vas, self.reason = qt.QLineEdit(), qt.QLineEdit()
        self.vas.placeholderText, self.reason.placeholderText = _("VAS, 0 to 100"), _("Reason for rejecting")
        self.vas.connect("editingFinished()", lambda: self._act(self._take_vas))
        self.vas.connect("returnPressed()", lambda: self.vas.clearFocus())
        self.reason.connect("returnPressed()", lambda: self._act(self._reject))
        self.previous, self.next = button(_("Previous"), actions["P"], "P"), button(_("Next"), actions["N"], "N")
        self.undecided = button(_("Next undecided"), actions["U"], "U")
        self.close_button = button(_("Close"), self.close)
        self.reveal, self.accept = button(_("Show answer"), actions["S"], "S"), button(_("Accept"), actions["Y"], "Y")
        self.reject = button(_("Reject"), lambda: self._act(self._reject), "R")
        self.undo = button(_("Undo"), lambda: self._act(lambda session: session.list.withdraw_verdict()))
        return column(
            self.title,
            row(self.previous, self.next, self.undecided, self.close_button),
            self.notices,
            row(label(_("Mine"), wrap=False), *self.categories.values(), self.vas, self.reveal, stretch=5),
            row(self.accept, self.reason, self.reject, stretch=1),
            row(self.status, self.undo, stretch=0),
            self.change,
        )

    def _actions(self) -> dict[str, Callable[[], None]]:
        on_session: dict[str, Callable[[Session], object]] = {
            "N": lambda session: session.step(1),
            "P": lambda session: session.step(-1),
            "U": self._next_undecided,
            "S": lambda session: session.reveal(),
            "Y": self._accept,
            "V": lambda session: _focus(self.vas),
            "R": lambda session: _focus(self.reason),
            **{name.upper(): partial(self._take_category, name) for name in CATEGORIES},
        }
        return {key: partial(self._act, action) for key, action in on_session.items()}

    def _open(self) -> None:
        with self.activity.attempt():
            if not self.results.path:
                raise MammoDensityError(_("Choose the JSON of a cohort, such as density.json from the Folder tab."))
            modes = {name: check.checked for name, check in self._checks.items()}
            self.session = self._logic.open_reading_list(
                self.results.path, self.reader.text, images=self.images.path or None, **modes
            )
            texts = {name: field.text for name, field in self._fields.items()}
            settings = qt.QSettings()
            for name, text in (texts | {name: "yes" * on for name, on in modes.items()}).items():
                settings.setValue(_SETTINGS + name, text)
            settings.sync()  # Now, since it is wanted most after a crash.
            self.session.watchers.append(self._show)
            self._filled = None
            self._opening.hide()
            self._desk.show()
            self._show()

    def _act(self, action: Callable[[Session], object]) -> None:
        if session := self.session:
            with self.activity.attempt():
                if action != self._take_vas:
                    self._take_vas(session)  # Not on every system does a button take the focus from the field.
                action(session)
            self._show()

    def _take_category(self, category: str, session: Session) -> None:
        """A second time withdraws it."""
        session.list.read(category=None if session.list.decision.category == category else category)

    def _take_vas(self, session: Session) -> None:
        text = self.vas.text.strip()
        if text != _vas_text(session.list.decision):
            self._filled = None  # What cannot be taken must not stay in the field as if it had been.
            try:
                vas = float(text.removesuffix("%").replace(",", ".")) if text else None
            except ValueError:
                vas = math.nan
            if vas is not None and not 0 <= vas <= 100:
                raise MammoDensityError(_("A VAS is a percentage from 0 to 100; found {text}.").format(text=text))
            session.list.read(vas=vas)

    def _accept(self, session: Session) -> None:
        if not (session.answered or session.list.hidden):
            raise MammoDensityError(_("The answer is not on screen, so it cannot be accepted."))
        session.list.accept()
        session.step(1)

    def _reject(self, session: Session) -> None:
        session.list.reject(self.reason.text)
        self.reason.clearFocus()
        session.step(1)

    def _next_undecided(self, session: Session) -> None:
        if (index := session.list.next_undecided()) is None:
            self.activity.tell(_("Every other exam has a decision of yours."))
        else:
            session.go_to(index)

    def _show(self) -> None:
        if not (session := self.session):
            return
        reading, decision, exam = session.list, session.list.decision, session.list.exam
        place = _("Exam {number:,} of {count:,}, {decided:,} decided")
        patient = exam.patient_id and _("Patient {id}").format(id=exam.patient_id)
        when = exam.study_date or ("" if re.fullmatch(r"[\d.]{20,}", exam.id) else exam.id)  # Never a UID.
        who = " · ".join(filter(None, (patient, when, _("loading…") * session.busy)))
        counts = {"number": reading.index + 1, "count": len(reading.entries), "decided": reading.decided}
        self.title.text = f"{place.format(**counts)}\n{who}"
        say(self.notices, "\n".join(filter(None, (*session.notices, reading.warning))))
        change = exam.change and session.answered and change_wording(exam.change, _("the prior exam"))
        say(self.change, _("Change: {how}").format(how=change) if change else "")
        self.status.text = _status(decision)
        for name, each in self.categories.items():
            each.checked = name == decision.category
        if self._filled != (reading.index, decision.vas, decision.reason):  # Or an image's arrival would undo typing.
            self._filled = reading.index, decision.vas, decision.reason
            self.vas.text, self.reason.text = _vas_text(decision), decision.reason or ""
        self.previous.enabled, self.next.enabled = reading.index > 0, reading.index < len(reading.entries) - 1
        self.reveal.visible, self.undo.visible = reading.hidden, decision.verdict is not None
        self._hold(session.current.study, session.prior.study if session.prior else None, reading.hidden)


def _focus(field: Widget) -> None:
    field.setFocus()
    field.selectAll()


def _vas_text(decision: Decision) -> str:
    return "" if decision.vas is None else f"{decision.vas:g}"


def _status(decision: Decision) -> str:
    verdicts = {"accepted": _("accepted"), "rejected": _("rejected")}
    own = ", ".join(filter(None, (decision.category, _vas_text(decision) and f"VAS {_vas_text(decision)}")))
    reading = (_("{own}, blinded") if decision.blinded else _("{own}, not blinded")).format(own=own)
    masks = sum(bool(image.mask) for image in decision.images)
    parts = (
        verdicts.get(decision.verdict or ""),
        decision.has_reading and reading,
        masks and _("corrected masks: {count}").format(count=masks),
    )
    saved = "; ".join(part for part in parts if isinstance(part, str))
    return _("Saved: {what}.").format(what=saved) if saved else _("No decision yet.")
