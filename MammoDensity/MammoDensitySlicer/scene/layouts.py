"""The module's layouts, four views or two exams side by side, and the user's own, which is only borrowed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

Place = tuple[str, int]
"""A side, and 0 for the upper row or 1 for the lower."""

FOUR_VIEWS, WITH_PRIOR = 6266, 6267
CURRENT = {(side, row): f"MammoDensity{side}{row}" for row in (0, 1) for side in "RL"}
PRIOR = {place: f"{name}Prior" for place, name in CURRENT.items()}
_LAYOUTS = slicer.vtkMRMLLayoutNode
_NOT_THE_USERS = (FOUR_VIEWS, WITH_PRIOR, _LAYOUTS.SlicerLayoutDicomBrowserView, _LAYOUTS.SlicerLayoutNone)
_AT_START = "MainWindow/layout"


@dataclass
class _Loan:
    users_layout: int = _LAYOUTS.SlicerLayoutFourUpView
    kept: bool = False


_loan = _Loan()


def register() -> None:
    """A saved scene holds a layout's number but not its description, so this is done at start-up."""
    node = _layout_node()
    if node and not node.IsLayoutDescription(FOUR_VIEWS):
        current, prior = _exam(CURRENT, "{side}", "#8C8C8C"), _exam(PRIOR, _("Prior {side}"), "#C9A227")
        node.AddLayoutDescription(FOUR_VIEWS, current)
        node.AddLayoutDescription(WITH_PRIOR, _box("horizontal", [prior, current]))
        node.AddObserver("ModifiedEvent", lambda caller, event: _note_users_layout())
        _note_users_layout()


def slice_widgets() -> list[Any]:
    """Those of the layout that is on screen."""
    manager = slicer.app.layoutManager()
    nodes = [node for node in manager.layoutLogic().GetViewNodes() if node.IsA("vtkMRMLSliceNode")]
    return [widget for node in nodes if (widget := manager.sliceWidget(node.GetLayoutName()))]


def is_ours() -> bool:
    return _arrangement() in (FOUR_VIEWS, WITH_PRIOR)


def has_prior() -> bool:
    return _arrangement() == WITH_PRIOR


def take(with_prior: bool) -> None:
    register()
    slicer.app.layoutManager().setLayout(WITH_PRIOR if with_prior else FOUR_VIEWS)


def give_back() -> bool:
    """Unless the user has chosen another layout since."""
    if due := is_ours() and not _loan.kept:
        slicer.app.layoutManager().setLayout(_loan.users_layout)
    return due


def start_next_time_with_the_users() -> None:
    """Slicer saves the layout in which it was closed, which is ours while the Segment Editor is in front."""
    if str(qt.QSettings().value(_AT_START)) in map(str, (FOUR_VIEWS, WITH_PRIOR)):
        qt.QSettings().setValue(_AT_START, _loan.users_layout)


@contextmanager
def kept() -> Iterator[None]:
    """For sending the user to a module that works on the hung views, such as the Segment Editor."""
    _loan.kept = True
    try:
        yield
    finally:
        _loan.kept = False


def _note_users_layout() -> None:
    if (arrangement := _arrangement()) is not None and arrangement not in _NOT_THE_USERS:
        _loan.users_layout = arrangement


def _arrangement() -> int | None:
    node = _layout_node()
    return node.GetViewArrangement() if node else None


def _layout_node() -> Any:
    manager = slicer.app.layoutManager()
    return manager.layoutLogic().GetLayoutNode() if manager else None


def _exam(names: Mapping[Place, str], label: str, colour: str) -> str:
    rows = [[_view(names[side, row], label.format(side=side), colour) for side in "RL"] for row in (0, 1)]
    return _box("vertical", [_box("horizontal", row) for row in rows])


def _view(name: str, label: str, colour: str) -> str:
    properties = {"orientation": "Axial", "viewlabel": label, "viewcolor": colour}
    inner = "".join(f'<property name="{key}" action="default">{value}</property>' for key, value in properties.items())
    return f'<view class="vtkMRMLSliceNode" singletontag="{name}">{inner}</view>'


def _box(direction: str, items: Sequence[str]) -> str:
    return f'<layout type="{direction}">{"".join(f"<item>{item}</item>" for item in items)}</layout>'
