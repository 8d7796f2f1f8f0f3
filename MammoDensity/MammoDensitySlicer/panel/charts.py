"""The two painted charts. They take text colours from the theme, and mark by shape and words as well as colour."""

from typing import Any

import qt
from slicer.i18n import tr as _

from MammoDensityLib.categories import CATEGORIES, FIRST_DENSE
from MammoDensityLib.results import BiradsResult, VasResult

from ..wording import percent, share

_NAMES = {"a": _("fatty"), "b": _("scattered"), "c": _("heterogeneous"), "d": _("extreme")}
_LEFT = qt.Qt.AlignLeft | qt.Qt.AlignVCenter
_RIGHT = qt.Qt.AlignRight | qt.Qt.AlignVCenter


class _Chart(qt.QWidget):
    """As tall as a number of lines of text, so that it follows the application's font size."""

    def __init__(self) -> None:
        qt.QWidget.__init__(self)
        self.line = self.fontMetrics().height()
        self.muted = False

    def paintEvent(self, event: Any) -> None:
        painter = qt.QPainter()
        painter.begin(self)
        try:
            painter.setRenderHint(qt.QPainter.Antialiasing)
            painter.setPen(qt.QPen(self.ink()))
            self.draw(painter)
        finally:
            painter.end()

    def draw(self, painter: Any) -> None:
        raise NotImplementedError

    def ink(self, alpha: int = 255) -> Any:
        colour = qt.QColor(self.palette.color(qt.QPalette.WindowText))
        colour.setAlpha(alpha)
        return colour

    def accent(self) -> Any:
        if self.muted:
            return self.ink(130)
        dark_theme = self.ink().lightness() > 127
        return qt.QColor(110, 180, 255) if dark_theme else qt.QColor(25, 100, 185)

    def write(self, painter: Any, text: str, box: tuple[float, ...], alignment: int, bold: bool = False) -> None:
        font = qt.QFont(self.font)
        font.setBold(bold)
        painter.setFont(font)
        painter.drawText(qt.QRect(*map(round, box)), alignment, text)


class ProbabilityBars(_Chart):
    """A bar for each category. Those of the prediction set are solid and bracketed; the others are hollow."""

    def __init__(self) -> None:
        _Chart.__init__(self)
        self.birads: BiradsResult | None = None
        self.pitch = round(1.35 * self.line)
        self.setFixedHeight(len(CATEGORIES) * self.pitch + 2)

    def set_result(self, birads: BiradsResult | None) -> None:
        self.birads = birads
        self.visible = birads is not None
        self.update()

    def bar_start(self) -> float:
        """After the longest name and share in bold, in whatever font and language."""
        font = qt.QFont(self.font)
        font.setBold(True)
        metrics = qt.QFontMetrics(font)
        return 1.4 * self.line + max(metrics.horizontalAdvance(f"{name}  >99%") for name in _NAMES.values())

    def draw(self, painter: Any) -> None:
        if self.birads is None:
            return
        line, pitch = self.line, self.pitch
        start, bracket = self.bar_start(), self.width - 4.6 * line
        length = max(bracket - start - 0.6 * line, line)
        for index, category in enumerate(CATEGORIES):
            top, probability = index * pitch, self.birads.probabilities[category]
            chosen = category == self.birads.category
            self.write(painter, category, (0, top, line, pitch), _LEFT, True)
            self.write(painter, _NAMES[category], (line, top, start, pitch), _LEFT, chosen)
            self.write(painter, share(probability), (0, top, start - 0.4 * line, pitch), _RIGHT, chosen)
            painter.fillRect(qt.QRectF(start, top + 4, length, pitch - 8), self.ink(22))
            bar = qt.QRectF(start, top + 4, length * probability, pitch - 8)
            if category in self.birads.prediction_set:
                painter.fillRect(bar, self.accent())
            else:
                painter.drawRect(bar)
        painter.fillRect(qt.QRectF(0, FIRST_DENSE * pitch, start + length, 1), self.ink(70))
        self._bracket(painter, self.birads, bracket)

    def _bracket(self, painter: Any, birads: BiradsResult, left: float) -> None:
        members = [CATEGORIES.index(category) for category in birads.prediction_set]
        top, bottom = min(members) * self.pitch + 3, (max(members) + 1) * self.pitch - 3
        path = qt.QPainterPath(qt.QPointF(left, top))
        for x, y in ((left + 6, top), (left + 6, bottom), (left, bottom)):
            path.lineTo(qt.QPointF(x, y))
        painter.strokePath(path, qt.QPen(qt.QBrush(self.ink()), 1.5))
        self.write(
            painter,
            _("{level} set").format(level=percent(birads.level)),
            (left + 11, top, self.width, bottom - top),
            _LEFT,
        )


class VasCurve(_Chart):
    """The distribution over 0 to 100%: solid inside the interval, with a whisker and the mean below it."""

    def __init__(self) -> None:
        _Chart.__init__(self)
        self.vas: VasResult | None = None
        self.setFixedHeight(round(4.8 * self.line))

    def set_result(self, vas: VasResult | None) -> None:
        self.vas = vas
        self.visible = vas is not None
        self.update()

    def draw(self, painter: Any) -> None:
        if self.vas is None:
            return
        margin, floor = 1.3 * self.line, self.height - 1.9 * self.line
        step = (self.width - 2 * margin) / 100
        low, high = (margin + step * limit for limit in self.vas.interval)
        if self.vas.distribution:
            curve = _curve(self.vas.distribution, margin, step, floor)
            painter.fillPath(curve, qt.QBrush(self.ink(60)))
            painter.setClipRect(qt.QRectF(low, 0, high - low, floor))
            painter.fillPath(curve, qt.QBrush(self.accent()))
            painter.setClipping(False)
        painter.fillRect(qt.QRectF(margin, floor, 100 * step, 1), self.ink(130))
        middle = floor + 0.5 * self.line
        painter.fillRect(qt.QRectF(low, middle - 1, high - low, 2), self.ink())
        for limit in (low, high):
            painter.fillRect(qt.QRectF(limit - 1, middle - 4, 2, 8), self.ink())
        painter.setBrush(qt.QBrush(self.ink()))
        painter.drawEllipse(qt.QRectF(margin + step * self.vas.mean - 4, middle - 4, 8, 8))
        for tick in range(0, 101, 25):
            x = margin + step * tick
            painter.fillRect(qt.QRectF(x - 0.5, floor, 1, 3), self.ink(130))
            self.write(painter, f"{tick}%", (x - 50, self.height - self.line, 100, self.line), qt.Qt.AlignCenter)


def _curve(distribution: tuple[float, ...], left: float, step: float, floor: float) -> Any:
    scale = (floor - 2) / max(distribution)
    path = qt.QPainterPath(qt.QPointF(left, floor))
    for value, mass in enumerate(distribution, 1):
        path.lineTo(qt.QPointF(left + step * value, floor - scale * mass))
    path.lineTo(qt.QPointF(left + step * len(distribution), floor))
    return path
