"""The model, the site profile, the level, the read-out and the device. They are remembered between sessions."""

from collections.abc import Callable

import qt

from ..logic import MammoDensityLogic
from .paths import PathField
from .widgets import combo, section, set_tooltip

_READOUTS = {
    None: "The model's default",
    "distribution-free": "Distribution-free",
    "gamma": "Gamma",
    "logistic": "Logistic",
}
_DEVICES = {"auto": "GPU if there is one", "cpu": "CPU"}


class AdvancedSection:
    def __init__(self, logic: MammoDensityLogic, changed: Callable[[], None]) -> None:
        self._logic, self._changed = logic, changed
        self.model = PathField("The default model", changed=self._store)
        self.second_model = PathField("Only to combine a BI-RADS and a VAS model", changed=self._store)
        self.profile = PathField("None", "Site profiles (*.json)", self._store)
        self.level = qt.QDoubleSpinBox()
        self.level.setRange(50, 99.9)
        self.level.decimals, self.level.suffix, self.level.keyboardTracking = 1, "%", False
        set_tooltip(self.level, "How often the set and the interval should hold the readers' answer")
        self.readout = combo([*_READOUTS.values()], 0, lambda index: self._store())
        set_tooltip(self.readout, "How a VAS head is read: gamma suits classification heads, and logistic ordinal ones")
        self.device = combo([*_DEVICES.values()], 0, lambda index: self._store())
        fields = {
            "Model folder": self.model.widget,
            "Second model": self.second_model.widget,
            "Site profile": self.profile.widget,
            "Level": self.level,
            "VAS read-out": self.readout,
            "Device": self.device,
        }
        form = qt.QWidget()
        layout = qt.QFormLayout(form)
        layout.setContentsMargins(0, 0, 0, 0)
        for title, field in fields.items():
            layout.addRow(title, field)
        self.widget = section("Advanced", form)
        self.show_settings()
        self.level.connect("valueChanged(double)", lambda value: self._store())

    def show_settings(self) -> None:
        settings = self._logic.settings
        self.model.edit.text, self.second_model.edit.text = (*settings.models, "", "")[:2]
        self.profile.edit.text = settings.profile or ""
        self.readout.currentIndex = [*_READOUTS].index(settings.readout) if settings.readout in _READOUTS else 0
        self.device.currentIndex = int(settings.device == "cpu")
        self.level.blockSignals(True)
        self.level.value = 100 * settings.level
        self.level.blockSignals(False)

    def _store(self) -> None:
        self._logic.configure(
            remember=True,
            models=[field.path for field in (self.model, self.second_model) if field.path],
            profile=self.profile.path or None,
            level=round(self.level.value / 100, 3),
            readout=[*_READOUTS][self.readout.currentIndex],
            device=[*_DEVICES][self.device.currentIndex],
        )
        self._changed()
