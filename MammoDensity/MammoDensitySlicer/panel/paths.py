"""A path that can be typed or browsed for."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ..widgets import button, row


class PathField:
    """With a ``name_filter`` it is a file, and otherwise a folder."""

    def __init__(
        self, placeholder: str, name_filter: str | None = None, changed: Callable[[], object] = lambda: None
    ) -> None:
        self._name_filter, self._changed = name_filter, changed
        self.edit = qt.QLineEdit()
        self.edit.placeholderText = placeholder
        self.edit.connect("editingFinished()", lambda: changed())
        self.browse_button = button(_("Browse…"), self._browse)
        self.widget = row(self.edit, self.browse_button, stretch=0)

    @property
    def path(self) -> str:
        return self.edit.text.strip().strip('"')  # Explorer's "Copy as path" adds the quotes.

    def _browse(self) -> None:
        if self._name_filter:
            chosen = qt.QFileDialog.getOpenFileName(self.widget, _("Choose a file"), self.path, self._name_filter)
        else:
            chosen = qt.QFileDialog.getExistingDirectory(self.widget, _("Choose a folder"), self.path)
        if chosen:
            self.edit.text = chosen
            self._changed()
