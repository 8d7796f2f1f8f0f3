"""The panel's section for seeing and correcting the tissue masks."""

from collections.abc import Callable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError

from ..panel.activity import Activity
from ..panel.shown import Shown
from ..scene.hanging import hang, shown_ids
from ..widgets import CAUTION, SMALL, button, column, combo, label, row, say, section, set_tooltip
from .corrections import Corrections
from .editor import area_line
from .mask_nodes import node_of
from .tissue_mask import Mask

_STEPS = 100
_CHANGES = _(
    "An edit changes the areas and percent dense of its image, its breast and the exam, and is marked in every export. "
    "It does not change BI-RADS, the VAS, their uncertainty or the reasons for review. Analyze keeps your edits."
)
_SLIDER_HELP = _("Moves the line between dense and non-dense tissue in this image. What you have painted stays.")
_NO_MASKS = _("This result has no tissue masks or areas. Click Analyze to measure them.")
_WAITING = _("Edited masks that are kept for the next analysis: {count}.")


class MasksSection:
    def __init__(self, corrections: Corrections, show_masks: Callable[[], None]) -> None:
        self._corrections, self._show_masks, self._folder = corrections, show_masks, Path.home()
        self._shown = Shown()
        self._masks: list[Mask] = []
        self.images = combo([], -1, lambda index: self._choose())
        self.images.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
        self.edit_button = button(_("Edit…"), self._edit, _("Open this mask in the Segment Editor"))
        self.reset_button = button(_("Reset"), self._reset, _("Bring back the model's mask of this image"))
        self.slider = qt.QSlider(qt.Qt.Horizontal)
        self.slider.setRange(0, _STEPS)
        self.slider.pageStep = 5
        set_tooltip(self.slider, _SLIDER_HELP)
        self.area, self.remarks, self.notice = label(), label(style=CAUTION), label()
        hint = _("Write the edited masks as .seg.nrrd, with a table that brings them back")
        self.export_button = button(_("Export masks…"), self._export, hint)
        self.activity = Activity()
        self._controls = column(
            row(self.images, self.edit_button, self.reset_button, stretch=0),
            row(label(_("Less dense"), wrap=False), self.slider, label(_("More dense"), wrap=False), stretch=1),
            row(self.area, self.export_button, stretch=0),
            self.remarks,
            label(_CHANGES, scale=SMALL),
        )
        self.widget = section(_("Correct a mask"), self.notice, self._controls, self.activity.widget, collapsed=False)
        self.widget.hide()
        self.slider.connect("valueChanged(int)", self._slide)
        self.close = corrections.watch(lambda mask: self._on_edit(mask))

    def update(self, shown: Shown) -> None:
        if shown.study != self._shown.study:
            self.activity.forget()
        self._shown, chosen = shown, self._mask
        try:
            masks = self._corrections.of(shown.study) if shown.study else []
            images = shown.study.images if shown.study else ()
            waiting = sum(node_of(image) is not None for image in images) - len(masks)
            lacking = shown.stored and not (masks or shown.held)
            notice = _WAITING.format(count=waiting) if waiting else _NO_MASKS if lacking else ""
        except MammoDensityError as error:
            masks, notice = [], str(error) if shown.stored else ""  # The panel tells of a result that is damaged.
        masks.sort(key=lambda mask: (mask.image.volume.info.laterality != "R", mask.name))
        self._list(masks, chosen)
        say(self.notice, notice)
        self._controls.visible = bool(masks)
        self.widget.visible = bool(masks or notice) and not shown.blinded

    @property
    def _mask(self) -> Mask | None:
        return self._masks[self.images.currentIndex] if self._masks else None

    def _list(self, masks: list[Mask], chosen: Mask | None) -> None:
        if masks != self._masks:
            self._masks = masks
            self.images.clear()
            self.images.addItems([mask.name + (" " + _("(edited)") if mask.edited else "") for mask in masks])
            volumes = [mask.image.node for mask in masks]
            self.images.currentIndex = (
                volumes.index(chosen.image.node) if chosen and chosen.image.node in volumes else 0
            )
        self._show_mask()

    def _show_mask(self) -> None:
        if mask := self._mask:
            self.area.text = area_line(mask.name, mask.area)
            say(self.remarks, "\n".join(mask.remarks))
            self.slider.enabled = mask.preview.denseness is not None
            blocked = self.slider.blockSignals(True)
            self.slider.value = round(_STEPS * (1 - mask.threshold))
            self.slider.blockSignals(blocked)
            self.export_button.enabled = any(each.edited for each in self._masks)

    def _on_edit(self, edited: Mask) -> None:
        self._list([edited if mask.node is edited.node else mask for mask in self._masks], self._mask)

    def _choose(self) -> None:
        self._show_mask()
        mask, study, prior = self._mask, self._shown.study, self._shown.prior
        if mask and study and mask.image.node.GetID() not in shown_ids():
            hang(study.images, mask.image, prior.images if prior else ())

    def _slide(self, value: int) -> None:
        if mask := self._mask:
            self._show_masks()
            with self.activity.attempt():
                self._on_edit(self._corrections.set_threshold(mask.image, (_STEPS - value) / _STEPS))
            self._choose()

    def _edit(self) -> None:
        if mask := self._mask:
            self._show_masks()
            self._choose()
            with self.activity.attempt():
                self._corrections.open_editor(mask.image)

    def _reset(self) -> None:
        question = _("Discard your edits of this image's mask, and bring back the model's?")
        if (mask := self._mask) and (not mask.edited or slicer.util.confirmOkCancelDisplay(question)):
            with self.activity.attempt():
                self._on_edit(self._corrections.reset(mask.image))

    def _export(self) -> None:
        study = self._shown.study
        if chosen := qt.QFileDialog.getExistingDirectory(self.widget, _("Folder for the masks"), str(self._folder)):
            self._folder = Path(chosen)
            with self.activity.attempt():
                table = self._corrections.export(chosen, study)
                self.activity.tell(_("Exported. The table {path} brings the masks back.").format(path=table))
