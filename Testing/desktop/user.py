"""What a user does to the desktop Slicer, and sees in it. Each click and key is an event."""

import os
import re
import time
import types

import qt
import slicer

LAPTOP, DESKTOP = (1366, 768), (1920, 1080)
_TITLE_AND_TASK_BARS = 64
_LEVEL = 2  # A column of Slicer's log.


@types.coroutine
def _next_tick():
    yield


def _xy(point):
    return point.x(), point.y()


class User:
    def __init__(self, home):
        self.home, self.main = home, slicer.util.mainWindow()
        self._unhandled = 0

    @property
    def panel(self):
        return slicer.util.getModuleWidget("MammoDensity").panel

    @property
    def logic(self):
        return self.panel.logic

    async def sit_down(self):
        qt.QCoreApplication.setAttribute(qt.Qt.AA_DontUseNativeDialogs)
        await self.resize(LAPTOP)
        self.main.activateWindow()

    async def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "the application never got there"
            await _next_tick()
        return value

    async def rest(self, seconds=0.4):
        """Long enough for the module's timers, and for Qt to lay the window out."""
        for _ in range(round(seconds / 0.02)):
            await _next_tick()

    async def finish(self):
        """Wait for the module's jobs, and agree to install what they need."""
        from MammoDensitySlicer.scene.loading import decoder

        await self.rest(0.1)
        if (dialog := qt.QApplication.activeModalWidget()) and "Download and install" in self.text(dialog):
            await self.click(self.button("OK", dialog))

        def idle():
            dialog = qt.QApplication.activeModalWidget()
            assert not (dialog and dialog.inherits("QMessageBox")), self.text(dialog)
            module = getattr(slicer.modules, "MammoDensityWidget", None)  # Without making it.
            return not (self._unhandled or decoder().job or (module and module.logic.worker.job))

        while not idle():
            await self.until(idle, 400)
            await self.rest(0.2)
        await self.rest()

    async def resize(self, screen):
        self.main.showNormal()
        self.main.setGeometry(0, _TITLE_AND_TASK_BARS // 2, screen[0], screen[1] - _TITLE_AND_TASK_BARS)
        await self.rest()

    async def open_module(self, name="MammoDensity"):
        qt.QTimer.singleShot(0, lambda: slicer.util.selectModule(name))
        await self.until(lambda: slicer.util.selectedModule() == name)
        await self.rest()

    async def click(self, widget, at=None):
        """It scrolls to the widget, which must then be enabled and under nothing else."""
        if isinstance(widget, qt.QCheckBox) and at is None:
            at = qt.QPoint(8, widget.height // 2)
        await self.drag(widget, [at or widget.rect.center()])

    async def drag(self, widget, points, button=qt.Qt.LeftButton):
        for area in self.main.findChildren(qt.QScrollArea):
            if area.isAncestorOf(widget) and not self.sees(widget):
                area.ensureVisible(*_xy(widget.mapTo(area.widget(), points[0])))
                await self.rest(0.1)
        window = widget.window()
        target = window.childAt(widget.mapTo(window, points[0])) or window
        assert widget.enabled and (target is widget or widget.isAncestorOf(target)), f"{widget} cannot be clicked"
        if target.focusPolicy & qt.Qt.ClickFocus:
            target.setFocus(qt.Qt.MouseFocusReason)
        kinds, none = qt.QEvent, qt.Qt.NoButton
        events = [(kinds.MouseMove, points[0], none, none), (kinds.MouseButtonPress, points[0], button, button)]
        events += [(kinds.MouseMove, point, none, button) for point in points[1:]]
        events += [(kinds.MouseButtonRelease, points[-1], button, none)]
        for kind, point, changed, held in events:
            on_screen = widget.mapToGlobal(point)
            local = qt.QPointF(target.mapFromGlobal(on_screen))
            self._send(target, qt.QMouseEvent(kind, local, qt.QPointF(on_screen), changed, held, qt.Qt.NoModifier))
            await _next_tick()
        await self.rest(0.1)

    async def turn_wheel(self, widget, notches):
        at, turn = widget.rect.center(), qt.QPoint(0, 120 * notches)
        places = qt.QPointF(at), qt.QPointF(widget.mapToGlobal(at))
        event = qt.QWheelEvent(*places, qt.QPoint(), turn, qt.Qt.NoButton, qt.Qt.NoModifier, qt.Qt.NoScrollPhase, False)
        self._send(widget.childAt(at) or widget, event)
        await self.rest(0.1)

    async def press(self, keys):
        """To whatever has the focus. A line break is Enter, and \\x1b is Escape."""
        self.main.activateWindow()  # Which nothing does after a dialog, where there is no window manager.
        await self.rest(0.1)
        for letter in keys:
            key = {"\n": qt.Qt.Key_Return, "\x1b": qt.Qt.Key_Escape}.get(letter, ord(letter.upper()))
            target = qt.QApplication.focusWidget() or self.main
            for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
                self._send(target, qt.QKeyEvent(kind, key, qt.Qt.NoModifier, letter))
            await _next_tick()
        await self.rest(0.1)

    async def fill(self, field, text):
        await self.click(field)
        field.selectAll()
        field.insert(str(text))

    async def pick_tab(self, title):
        tabs = self.panel.tabs
        [index] = [index for index in range(tabs.count) if tabs.tabText(index) == title]
        await self.click(tabs, tabs.tabRect(index).center())

    async def dialog(self, name="QDialog"):
        def found():
            dialog = qt.QApplication.activeModalWidget()
            return dialog if dialog and dialog.inherits(name) else None

        dialog = await self.until(found, 20)
        await self.rest()
        return dialog

    async def choose_path(self, *paths):
        """In the file dialog that is about to open."""
        dialog = await self.dialog("QFileDialog")
        field = dialog.findChild(qt.QLineEdit, "fileNameEdit")
        if len(paths) > 1:
            dialog.setDirectory(str(paths[0].parent))
        field.text = " ".join(f'"{path.name}"' for path in paths) if len(paths) > 1 else str(paths[0])
        box = dialog.findChild(qt.QDialogButtonBox)
        await self.click(next(each for each in box.buttons() if box.buttonRole(each) == box.AcceptRole))
        await self.rest()

    async def choose_in_menu(self, button, text):
        await self.click(button)
        menu = await self.until(qt.QApplication.activePopupWidget, 10)
        [action] = [action for action in menu.actions() if action.text.startswith(text)]
        await self.click(menu, menu.actionGeometry(action).center())

    def button(self, text, within=None):
        buttons = (within or self.main).findChildren(qt.QAbstractButton)
        [found] = [each for each in buttons if each.visible and each.text.replace("&", "").strip() == text]
        return found

    def labels(self, within=None):
        """The visible ones, from the top down."""
        found = [label for label in (within or self.main).findChildren(qt.QLabel) if label.visible and label.text]
        return sorted(found, key=lambda label: label.mapToGlobal(qt.QPoint()).y())

    def text(self, within=None):
        return "\n".join(label.text for label in self.labels(within))

    def sees(self, widget):
        """All of it, without scrolling."""
        around = widget
        while not around.isWindow():
            around = around.parentWidget()
            if not around.rect.contains(qt.QRect(widget.mapTo(around, qt.QPoint()), widget.size)):
                return False
        return widget.visible

    def check_log(self, allowed="vtkmSlice"):
        """No critical line since the last check. A VTK that was built without Viskores prints the default."""
        log = slicer.app.errorLogModel()
        rows = (row for row in range(log.logEntryCount()) if log.index(row, _LEVEL).data() in ("Error", "Critical"))
        lines = {line for row in rows for line in log.logEntryDescription(row).splitlines() if line.strip()}
        assert not (left := [line for line in lines if not re.search(allowed, line)]), "\n".join(left)
        log.clear()

    def photograph(self, name):
        """Into the folder DESKTOP_PICTURES, if that is set."""
        if folder := os.environ.get("DESKTOP_PICTURES"):
            os.makedirs(folder, exist_ok=True)  # noqa: PTH103
            slicer.util.forceRenderAllViews()
            (qt.QApplication.activeModalWidget() or self.main).grab().save(f"{folder}/{name}.png")

    def _send(self, target, event):
        """From the event loop, so that the test goes on while a dialog that the event opens is waiting."""

        def send():
            try:
                qt.QCoreApplication.sendEvent(target, event)
            finally:
                self._unhandled -= 1

        self._unhandled += 1
        qt.QTimer.singleShot(0, send)
