"""Room for the images and the result. What is changed in Slicer's window is put back when the module is left."""

from typing import Any

import qt
import slicer

_WIDEST_SHARE = 0.33
_WIDTH_IN_LINES = 28


class Window:
    def __init__(self) -> None:
        self._users: tuple[int, bool, bool] | None = None
        self._width = 0

    def borrow(self) -> None:
        """A narrow panel, without the logo above it, and with the Data Probe folded."""
        if self._users is None and (main := slicer.util.mainWindow()):
            dock, logo, probe = _parts(main)
            self._users = dock.width, logo.isHidden(), probe.collapsed
            logo.hide()
            probe.collapsed = True
            self._set_width(round(min(_WIDEST_SHARE * main.width, _WIDTH_IN_LINES * main.fontMetrics().height())))

    def give_back(self) -> None:
        if self._users and (main := slicer.util.mainWindow()):
            (width, hidden, collapsed), self._users = self._users, None
            _dock, logo, probe = _parts(main)
            logo.setHidden(hidden)
            probe.collapsed = collapsed
            self._set_width(width)

    def _set_width(self, width: int) -> None:
        """Twice: the module that was in front keeps the dock wide until the event loop has laid the window out."""
        self._width = width
        self._resize()
        qt.QTimer.singleShot(50, self._resize)

    def _resize(self) -> None:
        if main := slicer.util.mainWindow():
            main.resizeDocks([_parts(main)[0]], [self._width], qt.Qt.Horizontal)


def scroll_to_top() -> None:
    """Slicer's modules share one scroll area, which keeps its place from one to the next."""
    if main := slicer.util.mainWindow():
        panel = slicer.util.findChild(main, "ModulePanel")
        slicer.util.findChild(panel, "ScrollArea").verticalScrollBar().value = 0


def _parts(main: Any) -> list[Any]:
    return [
        slicer.util.findChild(main, name) for name in ("PanelDockWidget", "LogoLabel", "DataProbeCollapsibleWidget")
    ]
