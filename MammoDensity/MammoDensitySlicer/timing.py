"""Waiting for the scene to settle."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

_SETTLE_MS = 100


def settling_timer(action: Callable[[], None]) -> Any:
    """Start it at every change, and ``action`` runs once after the last. A node is added before it is filled."""
    timer = qt.QTimer()
    timer.setSingleShot(True)
    timer.setInterval(_SETTLE_MS)
    # Progress dialogs run the event loop while a scene is half loaded.
    timer.connect("timeout()", lambda: timer.start() if slicer.mrmlScene.IsBatchProcessing() else action())
    return timer
