"""The study's images, with their side and view, and whether each counts."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from ..scene.hierarchy import plain_name
from ..scene.images import Image
from ..scene.studies import Study, Survey, join
from ..widgets import SMALL, Holder, Widget, bullets, button, combo, label, set_tooltip, table
from ..wording import skip_line

_SIDES = {None: "?", "R": _("Right"), "L": _("Left")}
_VIEWS = (None, "CC", "MLO", "ML", "LM", "XCCL", "XCCM")
_JOIN_HINT = _("These volumes have no headers. Tick the other views of the same woman to analyse them as one exam.")


class ImageTable:
    """``changed`` hears of every edit, and ``show`` of the image that the user wants on screen."""

    def __init__(self, changed: Callable[[], None], show: Callable[[Image], None]) -> None:
        self._changed, self._show = changed, show
        self._holder = Holder()
        self._shown: object = None
        self.widget = self._holder.widget
        self.rows: dict[str, list[Widget]] = {}

    def update(self, study: Study | None, found: Survey) -> None:
        own = study.images if study else ()
        loose = [image for each in found.studies if each.loose for image in each.images]
        images = loose if study and study.loose else own
        state = [(image, image.node.GetName(), image in own) for image in images], found.others
        if state == self._shown:
            return
        self._shown = state
        self.rows = {image.node.GetID(): self._row(image, study) for image in images if study}
        parts = (
            [table((_("Use"), _("Volume"), _("Side"), _("View"), ""), list(self.rows.values()), stretch=1)]
            if images
            else []
        )
        notes = [f"{plain_name(image.node)} {reason}" for image in own if (reason := image.volume.info.exclusion)]
        notes += map(skip_line, found.others)
        if len(images) > len(own):
            parts.append(label(_JOIN_HINT, scale=SMALL))
        self._holder.show(*parts, *([label(bullets(notes), scale=SMALL)] if notes else []))

    def _row(self, image: Image, study: Study) -> list[Widget]:
        info, member = image.volume.info, image in study.images
        use = qt.QCheckBox()
        use.checked = member and image.volume.used
        use.connect("clicked(bool)", lambda ticked: self._use(image, study, ticked))
        name = label(plain_name(image.node))
        set_tooltip(name, info.path)
        sides, views = list(_SIDES), list(dict.fromkeys((*_VIEWS, info.view)))
        side = combo([*_SIDES.values()], sides.index(info.laterality), lambda i: self._edit(image, laterality=sides[i]))
        view = combo([v or "?" for v in views], views.index(info.view), lambda i: self._edit(image, view=views[i]))
        show = button(_("Show"), lambda: self._show(image), _("Hang this image, if another has its place"))
        show.enabled = member
        return [use, name, side, view, show]

    def _use(self, image: Image, study: Study, ticked: bool) -> None:
        if image not in study.images:
            join([*study.images, image])
        elif study.loose and len(study.images) > 1 and not ticked:
            join([image])
        else:
            image.edit(used=ticked)
        self._changed()

    def _edit(self, image: Image, **info: Any) -> None:
        image.edit(**info)
        self._changed()
