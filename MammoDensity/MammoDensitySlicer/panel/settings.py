"""The model, the site profile, the level, the read-out and the device. They are in the scene, and remembered."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MammoDensityLib.models.published import DINOV2_SMALL

from ..dependencies import download_wording, has_backbone
from ..logic import MammoDensityLogic
from ..widgets import CAUTION, SMALL, button, column, combo, label, row, rule, say, set_tooltip
from .activity import Activity
from .paths import PathField
from .shown import Shown

_READOUTS = {
    None: _("The model's default"),
    "distribution-free": _("Distribution-free"),
    "gamma": _("Gamma"),
    "logistic": _("Logistic"),
}
_DEVICES = {"auto": _("GPU if there is one"), "cpu": _("CPU")}
_GPU_HELP = _(
    "The CPU gives the same numbers, in seconds. For an NVIDIA GPU, which pays in large folders, install the PyTorch "
    "extension in the Extensions Manager, and then PyTorch with CUDA in its PyTorch Utils module (about 3 GB)."
)
_DOWNLOAD_HELP = _(
    "A proxy or a firewall may block Slicer and not your browser. Get the default model's backbone there, or on "
    "another computer, and choose the file here. It is checked, and kept for later sessions."
)


class SettingsSection:
    def __init__(self, logic: MammoDensityLogic, changed: Callable[[], None]) -> None:
        self._logic, self._changed = logic, changed
        self.model = PathField(_("The default model"), changed=self._store)
        self.second_model = PathField(_("Only to combine a BI-RADS and a VAS model"), changed=self._store)
        self.profile = PathField(_("None"), _("Site profiles") + " (*.json)", self._store)
        self.level = qt.QDoubleSpinBox()
        self.level.setRange(50, 99.9)
        self.level.decimals, self.level.suffix, self.level.keyboardTracking = 1, "%", False
        set_tooltip(self.level, _("How often the set and the interval should hold the readers' answer"))
        self.readout = combo([*_READOUTS.values()], 0, lambda index: self._store())
        set_tooltip(
            self.readout, _("How a VAS head is read: gamma suits classification heads, and logistic ordinal ones")
        )
        self.device = combo([*_DEVICES.values()], 0, lambda index: self._store())
        fields = {
            _("Model folder"): self.model.widget,
            _("Second model"): self.second_model.widget,
            _("Site profile"): self.profile.widget,
            _("Level"): self.level,
            _("VAS read-out"): self.readout,
            _("Device"): self.device,
        }
        form = qt.QWidget()
        layout = qt.QFormLayout(form)
        layout.setContentsMargins(0, 0, 0, 0)
        for title, field in fields.items():
            layout.addRow(title, field)
        self.download_notice = label(style=CAUTION)
        self.browser_button = button(_("Get it with my browser"), self._open_browser)
        self.file_button = button(_("Use the downloaded file…"), self._take_file)
        self.activity = Activity(self.file_button)
        self.widget = column(
            *(form, label(_GPU_HELP, scale=SMALL), rule()),
            *(label(_("If the download fails"), bold=True), label(_DOWNLOAD_HELP, scale=SMALL)),
            *(row(self.browser_button, self.file_button), self.activity.widget),
        )
        self._observers = slicer.util.VTKObservationMixin()
        self._follow_scene()
        self.level.connect("valueChanged(double)", lambda value: self._store())

    def update(self, shown: Shown) -> None:
        """The settings are the scene's, not a study's. The first result ends the need for a download."""
        say(self.download_notice, "" if self._logic.settings.models or has_backbone() else download_wording())

    def close(self) -> None:
        self._observers.removeObservers()

    def _open_browser(self) -> None:
        qt.QDesktopServices.openUrl(qt.QUrl(DINOV2_SMALL.url))

    def _take_file(self) -> None:
        title, name_filter = _("The downloaded file"), _("Weights") + " (*.safetensors)"
        if chosen := qt.QFileDialog.getOpenFileName(self.widget, title, "", name_filter):
            self.activity.start(lambda: self._logic.use_downloaded(chosen), self._taken)

    def _taken(self, value: None) -> str:
        self._changed()
        return _("The file is the right one, and is kept. Click Analyze.")

    def _follow_scene(self, caller: Any = None, event: str = "") -> None:
        """A new scene may have a new parameter node."""
        scene = slicer.mrmlScene
        self._observers.removeObservers()
        for change in (scene.EndCloseEvent, scene.EndImportEvent):
            self._observers.addObserver(scene, change, self._follow_scene)
        self._observers.addObserver(self._logic.getParameterNode(), "ModifiedEvent", self._on_settings)
        self._show_settings()

    def _on_settings(self, caller: Any, event: str) -> None:
        if not slicer.mrmlScene.IsBatchProcessing():
            self._show_settings()
            self._changed()

    def _show_settings(self) -> None:
        self._logic.take_scene_settings()
        settings = self._logic.settings
        self.model.edit.text, self.second_model.edit.text = (*settings.models, "", "")[:2]
        self.profile.edit.text = settings.profile or ""
        self.readout.currentIndex = [*_READOUTS].index(settings.readout) if settings.readout in _READOUTS else 0
        self.device.currentIndex = int(settings.device == "cpu")
        self.level.blockSignals(True)
        self.level.value = 100 * settings.level
        self.level.blockSignals(False)
        self._fields = self._read()

    def _read(self) -> dict[str, Any]:
        return {
            "models": [field.path for field in (self.model, self.second_model) if field.path],
            "profile": self.profile.path or None,
            "level": round(self.level.value / 100, 3),
            "readout": [*_READOUTS][self.readout.currentIndex],
            "device": [*_DEVICES][self.device.currentIndex],
        }

    def _store(self) -> None:
        """Only what the user changed is remembered, and not the profile of a scene from elsewhere."""
        changes = {name: value for name, value in self._read().items() if value != self._fields[name]}
        self._logic.configure(remember=True, **changes)
