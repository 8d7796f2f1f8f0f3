"""What belongs to the user and not to a scene: the settings, and the folder of the site's labels and profiles."""

import logging
from pathlib import Path

import qt

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.worker.protocol import Settings

from .scene.stored import from_text, to_text

_SETTINGS = "MammoDensity/Settings"


def load_settings() -> Settings:
    text = qt.QSettings().value(_SETTINGS)
    try:
        return from_text(Settings, text, "The saved settings") if text else Settings()
    except MammoDensityError as error:
        logging.warning("MammoDensity uses its defaults: %s", error)
        return Settings()


def save_settings(settings: Settings) -> None:
    qt.QSettings().setValue(_SETTINGS, to_text(settings))


def site_folder() -> Path:
    """Outside Slicer's installation, which an upgrade replaces, and outside Documents, which a cloud may copy."""
    return Path.home() / "MammoDensity"
