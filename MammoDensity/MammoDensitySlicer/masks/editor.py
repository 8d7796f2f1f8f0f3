"""Slicer's Segment Editor on one mask, with the areas above it, since the panel is out of sight meanwhile."""

from functools import cache
from typing import Any

import slicer
from slicer.i18n import tr as _

from MammoDensityLib.results import Area
from MammoDensityLib.tissue.label_image import DENSE

from ..panel.window import scroll_to_top
from ..scene import hanging, layouts
from ..scene.results import find_result
from ..scene.studies import Study, study_now, survey
from ..scene.views import views
from ..timing import settling_timer
from ..widgets import CAUTION, SMALL, button, column, label, row, say
from .mask_nodes import keep_to_own_views, volume_of
from .segments import segment_of
from .tissue_mask import Mask
from .tracker import tracker

_MODULE = "SegmentEditor"


def open_editor(mask: Mask) -> None:
    if not layouts.is_ours() or mask.image.node.GetID() not in hanging.shown_ids():
        hanging.hang(study_now(Study((mask.image,))).images, mask.image)
    keep_to_own_views()  # The editor puts its source volume into every view that shows its segmentation.
    mask.node.SetDisplayVisibility(True)
    module = slicer.util.getModuleWidget(_MODULE)
    module.selectParameterNode()  # Closing a scene takes it away, and without it the editor ignores the next calls.
    module.editor.setSegmentationNode(mask.node)  # Before it is entered, when it would choose one by itself.
    module.editor.setSourceVolumeNode(mask.image.node)
    with layouts.kept():
        slicer.util.selectModule(_MODULE)
    if dense := segment_of(mask.node, DENSE):
        module.editor.setCurrentSegmentID(dense)
    _banner(module).follow(module.editor.mrmlSegmentEditorNode())
    for view in views().values():  # The editor has fitted them in its own way.
        view.frame()
    scroll_to_top()


def area_line(name: str, area: Area | None) -> str:
    if area is None:
        return _("{name}: no breast").format(name=name)
    line = _("{name}: {percent:.1f}% dense").format(name=name, percent=area.percent_dense)
    if area.breast_cm2 is not None:
        line += ", " + _("{dense:.1f} of {breast:.1f} cm²").format(dense=area.dense_cm2, breast=area.breast_cm2)
    return line + (" " + _("(edited)") if area.source == "edited" else "")


class _Banner:
    """Shows only while the editor holds a tissue mask, and so never during other work."""

    def __init__(self) -> None:
        self._settings: Any = None
        self._observers = slicer.util.VTKObservationMixin()
        self._soon = settling_timer(self._show)
        self.image, self.means = label(bold=True), label()
        self.remarks = label(style=CAUTION)
        self.back = button(_("Back to MammoDensity"), _go_back)
        limits = label(
            _("Edits change the areas only, not BI-RADS or the VAS. There is nothing to apply."), scale=SMALL
        )
        self.widget = column(self.image, row(self.means, self.back, stretch=0), limits, self.remarks)
        tracker().watchers.append(lambda mask: self._show())

    def follow(self, settings: Any) -> None:
        """``settings`` is the editor's parameter node."""
        self._settings = settings
        self._observers.removeObservers()
        self._observers.addObserver(settings, "ModifiedEvent", self._on_change)
        self._show()

    def _on_change(self, caller: Any, event: str) -> None:
        self._soon.start()

    def _show(self) -> None:
        node = self._settings.GetSegmentationNode()
        volume = node and volume_of(node)
        study = survey().study_of([volume.GetID()]) if volume else None
        mask = (
            next((mask for mask in tracker().sync(study, create=False) if mask.node is node), None) if study else None
        )
        self.widget.visible = mask is not None
        if study and mask and (stored := find_result(study)):
            [exam], side = stored.result.exams, mask.image.volume.info.laterality
            means = [area_line(_("Breast"), breast.area) for breast in exam.breasts if breast.laterality == side]
            self.image.text = area_line(mask.name, mask.area)
            self.means.text = "\n".join([*means, area_line(_("Exam"), exam.area)])
            say(self.remarks, "\n".join(mask.remarks))


@cache
def _banner(module: Any) -> _Banner:
    banner = _Banner()
    module.layout.insertWidget(0, banner.widget)
    return banner


def _go_back() -> None:
    slicer.util.selectModule("MammoDensity")
