"""What is drawn over the images: the masks' outlines or fills, and the model's evidence, with a legend."""

import qt
from slicer.i18n import tr as _

from MammoDensityLib.tissue.label_image import DENSE, MUSCLE, NON_DENSE, SEGMENTS

from ..masks.mask_nodes import mask_nodes
from ..scene.hanging import shown_ids
from ..scene.layers import set_opacity, show_evidence
from ..widgets import SMALL, Widget, column, label, row, set_tooltip, shortcut
from .shown import Shown

_LEGEND = {NON_DENSE: _("Breast"), DENSE: _("Dense tissue"), MUSCLE: _("Muscle")}
_EVIDENCE_HELP = _("Orange shows where the model sees dense tissue. It explains the category; it measures nothing.")


class Overlays:
    def __init__(self) -> None:
        self._shown = Shown()
        self._drawn: object = None
        self._styled: object = None
        self.outlines, self.fills = qt.QCheckBox(_("Outlines (O)")), qt.QCheckBox(_("Fills (F)"))
        self.evidence = qt.QCheckBox(_("Evidence (E)"))
        self.outlines.checked = True
        set_tooltip(self.evidence, _EVIDENCE_HELP)
        self.slider = qt.QSlider(qt.Qt.Horizontal)
        self.slider.setRange(0, 100)
        self.slider.value = 30
        self._opacity = row(label(_("Opacity of the evidence"), wrap=False, scale=SMALL), self.slider, stretch=1)
        self.legend = row(*(_swatch(name, SEGMENTS[tissue].colour) for tissue, name in _LEGEND.items()))
        self.legend.layout().setSpacing(0)
        self.widget = column(row(self.outlines, self.fills, self.evidence), self.legend, self._opacity)
        checks = {"O": self.outlines, "F": self.fills, "E": self.evidence}
        self._shortcuts = [shortcut(check, key, check.toggle) for key, check in checks.items()]
        for check in (self.outlines, self.fills):
            check.connect("toggled(bool)", lambda on: self._style_masks())
        self.evidence.connect("toggled(bool)", lambda on: self._draw_evidence())
        self.slider.connect("valueChanged(int)", lambda value: set_opacity(value / 100))

    def update(self, shown: Shown) -> None:
        """After the masks' section, which makes the masks."""
        self._shown, self.widget.visible = shown, shown.answer is not None
        self._style_masks()
        state = shown.answer and shown.answer.table, shown_ids()
        if shown.rehung or state != self._drawn:
            self._drawn = state
            self._draw_evidence()

    def show_masks(self) -> None:
        """For whoever is about to correct one."""
        self.outlines.checked = self.outlines.checked or not self.fills.checked

    def _style_masks(self) -> None:
        """Only after a change, so that the eyes in the Data module have a say too."""
        outlines, fills = (check.checked and not self._shown.blinded for check in (self.outlines, self.fills))
        nodes = mask_nodes()
        self.legend.visible = bool(nodes) and (outlines or fills)
        if self._shown.blinded or self._styled != (outlines, fills, nodes):
            self._styled = outlines, fills, nodes
            for display in filter(None, (node.GetDisplayNode() for node in nodes)):
                display.SetVisibility(outlines or fills)
                display.SetVisibility2DOutline(outlines)
                display.SetVisibility2DFill(fills)

    def _draw_evidence(self) -> None:
        study, answer = self._shown.study, self._shown.answer
        previews = answer.previews(study) if study and answer else {}
        self.evidence.visible = any(preview.evidence is not None for _image, preview in previews.values())
        self._opacity.visible = self.evidence.checked and not self.evidence.isHidden()
        show_evidence(previews if self.evidence.checked else {})
        if previews:
            set_opacity(self.slider.value / 100)


def _swatch(name: str, colour: tuple[int, int, int]) -> Widget:
    """On black, as in the views: yellow would not show on the light theme."""
    made = label(f"━ {name}", scale=SMALL, wrap=False, style=f"background: black; color: rgb{colour}; padding: 2px;")
    made.alignment = qt.Qt.AlignCenter
    return made
