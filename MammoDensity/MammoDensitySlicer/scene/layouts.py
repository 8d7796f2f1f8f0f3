"""The module's layouts, four views or two exams side by side, and the user's own, which is only borrowed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import slicer
from slicer.i18n import tr as _

Place = tuple[str, int]
"""A side, and 0 for the upper row or 1 for the lower."""

FOUR_VIEWS, WITH_PRIOR = 6266, 6267
CURRENT = {(side, row): f"MammoDensity{side}{row}" for row in (0, 1) for side in "RL"}
PRIOR = {place: f"{name}Prior" for place, name in CURRENT.items()}


@dataclass
class _Loan:
    users_layout: int = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
    kept: bool = False


_loan = _Loan()


def register() -> None:
    """A saved scene holds a layout's number but not its description, so this is done at start-up."""
    node = _layout_node()
    if node and not node.IsLayoutDescription(FOUR_VIEWS):
        current, prior = _exam(CURRENT, "{side}", "#8C8C8C"), _exam(PRIOR, _("Prior {side}"), "#C9A227")
        node.AddLayoutDescription(FOUR_VIEWS, current)
        node.AddLayoutDescription(WITH_PRIOR, _box("horizontal", [prior, current]))


def views(names: Mapping[Place, str] = CURRENT) -> list[Any]:
    """The slice widgets of an exam, once they have been shown."""
    manager = slicer.app.layoutManager()
    return [widget for name in names.values() if manager and (widget := manager.sliceWidget(name))]


def is_ours() -> bool:
    node = _layout_node()
    return node is not None and node.GetViewArrangement() in (FOUR_VIEWS, WITH_PRIOR)


def take(with_prior: bool) -> None:
    register()
    if not is_ours():
        _loan.users_layout = _layout_node().GetViewArrangement()
    slicer.app.layoutManager().setLayout(WITH_PRIOR if with_prior else FOUR_VIEWS)


def give_back() -> None:
    """Unless the user has chosen another layout since."""
    if is_ours() and not _loan.kept:
        slicer.app.layoutManager().setLayout(_loan.users_layout)


@contextmanager
def kept() -> Iterator[None]:
    """For sending the user to a module that works on the hung views, such as the Segment Editor."""
    _loan.kept = True
    try:
        yield
    finally:
        _loan.kept = False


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
