"""Small builders. Text reaches the screen only through these, so that nothing in a header or a table is markup."""

import html
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ctk
import qt

Widget = Any

# A banner sets both of its colours, so it reads the same in the light and the dark theme.
ALARM = "background: #a4161a; color: white; padding: 4px; border-radius: 4px;"
CAUTION = "background: #ffe08a; color: #261c00; padding: 4px; border-radius: 4px;"
SMALL = 0.9


def label(text: str = "", *, bold: bool = False, scale: float = 1, wrap: bool = True, style: str = "") -> Widget:
    made = qt.QLabel()
    made.textFormat = qt.Qt.PlainText
    made.textInteractionFlags = qt.Qt.TextSelectableByMouse
    made.wordWrap = wrap
    if wrap:
        made.minimumWidth = 1  # Or one long identifier would widen the whole panel.
    font = qt.QFont(made.font)
    font.setBold(bold)
    font.setPointSizeF(qt.QFontInfo(font).pointSizeF() * scale)
    made.font = font
    made.styleSheet = style
    made.text = text
    return made


def say(target: Widget, text: str) -> None:
    """Fill a label that takes no room while it has nothing to say."""
    target.text = text
    target.visible = bool(text)


def set_tooltip(widget: Widget, text: str) -> None:
    """A tooltip has no plain mode: Qt guesses. So make it markup for certain, and escape."""
    widget.toolTip = f"<p>{html.escape(text)}</p>" if text else ""


def button(text: str, action: Callable[[], object], tooltip: str = "") -> Widget:
    made = qt.QPushButton(text)
    set_tooltip(made, tooltip)
    made.connect("clicked()", lambda: action())
    return made


def menu_button(text: str, actions: Mapping[str, Callable[[], object]]) -> Widget:
    made = qt.QPushButton(text)
    menu = qt.QMenu(made)
    for name, action in actions.items():
        _on_trigger(menu.addAction(name), action)
    made.setMenu(menu)
    return made


def _on_trigger(item: Any, action: Callable[[], object]) -> None:
    item.connect("triggered()", lambda: action())


def shortcut(parent: Widget, key: str, action: Callable[[], object]) -> Any:
    """It works while its parent is visible, so never in another module, and a field that has the focus wins."""
    made = qt.QShortcut(parent)
    made.key, made.autoRepeat = qt.QKeySequence(key), False
    made.connect("activated()", lambda: action())
    return made


def combo(items: Sequence[str], current: int, chosen: Callable[[int], object]) -> Widget:
    """``chosen`` hears the user only, never a change that the panel makes."""
    made = qt.QComboBox()
    made.addItems(list(items))
    made.currentIndex = current
    made.connect("activated(int)", lambda index: chosen(index))
    return made


def row(*widgets: Widget, stretch: int | None = None) -> Widget:
    return _box(qt.QHBoxLayout, widgets, stretch)


def column(*widgets: Widget) -> Widget:
    return _box(qt.QVBoxLayout, widgets, None)


def _box(kind: Any, widgets: Sequence[Widget], stretch: int | None) -> Widget:
    made = qt.QWidget()
    layout = kind(made)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, int(index == stretch))
    return made


def scrolling(*widgets: Widget) -> Widget:
    """Slicer's own scroll area stops following the height of wrapped text once a module has been left."""
    made, content = qt.QScrollArea(), column(*widgets)
    content.layout().addStretch(1)
    made.widgetResizable, made.frameShape = True, qt.QFrame.NoFrame
    made.setWidget(content)
    return made


def table(header: Sequence[str], rows: Sequence[Sequence[Widget | str]], stretch: int | None = None) -> Widget:
    """A grid as tall as its rows: a table view would scroll inside the panel, which scrolls itself.

    The column ``stretch`` takes the spare width, or else all share it.
    """
    made = qt.QWidget()
    grid = qt.QGridLayout(made)
    grid.setContentsMargins(0, 4, 0, 0)
    grid.setHorizontalSpacing(10)
    grid.setVerticalSpacing(2)
    for across, title in enumerate(header):
        grid.setColumnStretch(across, int(across == stretch) if stretch is not None else 1 + (across == 0))
        grid.addWidget(label(title, scale=SMALL, wrap=False), 0, across)
    grid.addWidget(rule(), 1, 0, 1, len(header))
    for down, cells in enumerate(rows, 2):
        for across, cell in enumerate(cells):
            grid.addWidget(label(cell, wrap=across == 0) if isinstance(cell, str) else cell, down, across)
    return made


def rule() -> Widget:
    made = qt.QWidget()
    made.setFixedHeight(1)
    made.styleSheet = "background: rgba(128, 128, 128, 110);"
    return made


def section(title: str, *widgets: Widget, collapsed: bool = True) -> Widget:
    made = ctk.ctkCollapsibleButton()
    made.text = title
    layout = qt.QVBoxLayout(made)
    layout.setContentsMargins(4, 4, 4, 4)
    layout.addWidget(column(*widgets))
    made.collapsed = collapsed
    return made


def bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"• {line}" for line in lines)


class Holder:
    """A place in a layout whose content is built anew each time, so that nothing old can stay in it."""

    def __init__(self) -> None:
        self.widget = column()
        self.widget.hide()
        self._content: Widget | None = None

    def show(self, *widgets: Widget) -> None:
        if self._content is not None:
            self._content.hide()
            self._content.deleteLater()  # One of its own signals may be on the stack.
        self._content = column(*widgets)
        self.widget.layout().addWidget(self._content)
        self.widget.visible = bool(widgets)
