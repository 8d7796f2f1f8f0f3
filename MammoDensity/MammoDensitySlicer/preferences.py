"""The settings, in the scene's parameter node and between sessions, and the folder of the site's labels."""

import logging
from pathlib import Path

import qt

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.worker.protocol import Settings

from .scene.stored import Node, from_text, to_text

_SETTINGS = "MammoDensity/Settings"
_PARAMETER = "Settings"


def remembered_settings() -> Settings:
    return _parse(qt.QSettings().value(_SETTINGS)) or Settings()


def remember_settings(settings: Settings) -> None:
    qt.QSettings().setValue(_SETTINGS, to_text(settings))


def scene_settings(parameter_node: Node | None) -> Settings:
    """A scene that has none gets the remembered ones."""
    return _parse(parameter_node and parameter_node.GetParameter(_PARAMETER)) or remembered_settings()


def store_settings(parameter_node: Node, settings: Settings) -> None:
    parameter_node.SetParameter(_PARAMETER, to_text(settings))


def site_folder() -> Path:
    """Outside Slicer's installation, which an upgrade replaces, and outside Documents, which a cloud may copy."""
    return Path.home() / "MammoDensity"


def _parse(text: str | None) -> Settings | None:
    try:
        return from_text(Settings, text, "The saved settings") if text else None
    except MammoDensityError as error:
        logging.warning("MammoDensity ignores its saved settings: %s", error)
        return None
