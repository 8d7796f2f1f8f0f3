"""The module's own slice views. A caption takes the place of each one's slice bar and corner text."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError

from ..widgets import label
from . import layouts
from .adoption import adopt
from .framing import FramedView, Hung
from .images import ROLE
from .layouts import Place

_CURRENT_STYLE = "background: #1c1c1c; color: #f0f0f0; padding: 1px;"
_PRIOR_STYLE = "background: #ffe08a; color: #261c00; padding: 1px;"


class View(FramedView):
    """The caption is above the image, so it covers no tissue at any zoom. It names whatever the view holds."""

    def __init__(self, widget: Any, prior: bool) -> None:
        super().__init__(widget)
        self._prior = prior
        self.inferred_views: Mapping[str, str] = {}
        self.caption = label(bold=True, wrap=False, style=_PRIOR_STYLE if prior else _CURRENT_STYLE)
        self.caption.alignment = qt.Qt.AlignCenter
        self.caption.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        widget.layout().insertWidget(0, self.caption)
        widget.sliceController().hide()  # A 2D image has one slice, and four bars abreast are wider than a screen.
        widget.sliceView().cornerAnnotation().VisibilityOff()
        self.on_other_volume()

    def show(self, hung: Hung | None) -> None:
        super().show(hung)
        self.write_caption()

    def on_other_volume(self) -> None:
        self.hung = None
        volume = slicer.mrmlScene.GetNodeByID(self.composite.GetBackgroundVolumeID() or "")
        if volume and volume.GetImageData() and not slicer.mrmlScene.IsBatchProcessing():
            with suppress(MammoDensityError):
                self.hung = Hung.of(adopt(volume))
        self.frame()
        self.write_caption()

    def write_caption(self) -> None:
        when = _("PRIOR") if self._prior else _("Current") if layouts.has_prior() else None
        self.caption.text = " · ".join(filter(None, (when, self._subject())))

    def _subject(self) -> str:
        if self.hung is None:
            return _("Not a mammogram") if self.composite.GetBackgroundVolumeID() else _("No image")
        node, info = self.hung.image.node, self.hung.image.volume.info
        if node.GetAttribute(ROLE):
            return _("Loading…")
        inferred = self.inferred_views.get(node.GetID())
        view = info.view or (_("{view} (inferred)").format(view=inferred) if inferred else _("(view unknown)"))
        return f"{info.laterality or _('(side unknown)')} {view} · {info.study_date or _('no date')}"


_views: dict[str, View] = {}


def views(names: Mapping[Place, str] = layouts.CURRENT) -> dict[Place, View]:
    """Those of an exam's views that the layout has made so far."""
    manager, found = slicer.app.layoutManager(), {}
    for place, name in names.items():
        if widget := manager and manager.sliceWidget(name):
            if name not in _views or _views[name].node is not widget.mrmlSliceNode():
                _views[name] = View(widget, prior=names is layouts.PRIOR)
            found[place] = _views[name]
    return found


def catch_up() -> None:
    """With a scene that brought our layout, or filled the views while it was being read."""
    for names in (layouts.CURRENT, layouts.PRIOR):
        for view in views(names).values():
            if view.hung is None:
                view.on_other_volume()


def show_inferred_views(by_node: Mapping[str, str]) -> None:
    for view in views().values():
        view.inferred_views = by_node
        view.write_caption()
