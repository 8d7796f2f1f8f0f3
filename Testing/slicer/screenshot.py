"""Draws docs/images/panel.png from the real panel and the real slice pipeline, on the stand-ins.

python -m Testing.slicer.screenshot [OUT.png] [--theme light|dark] [--images FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

from PIL import Image, ImageQt
from PySide6 import QtGui

from Testing.slicer.stand_ins import application, strict_qt

ROOT = Path(__file__).parents[2]
_THEMES = {  # The window, base and button colours of Slicer's two styles.
    "light": ("#ffffff", "#ffffff", "#fcfcfc"),
    "dark": ("#323232", "#1e1e1e", "#3c3c3c"),
}


def set_theme(name):
    window, base, button = map(QtGui.QColor, _THEMES[name])
    palette, role = QtGui.QPalette(button, window), QtGui.QPalette.ColorRole
    palette.setColor(role.Base, base)
    palette.setColor(role.PlaceholderText, QtGui.QColor("#909090"))
    strict_qt.application.setStyle("Fusion")
    strict_qt.application.setPalette(palette)
    strict_qt.application.setFont(QtGui.QFont("Liberation Sans", 10))


def picture_of_panel(app):
    app.settle()
    window = app.widget.parent
    window.resize(window.width, window.heightForWidth(window.width))
    app.settle()
    return ImageQt.fromqpixmap(window._native.grab()).convert("RGB")


def picture_of_views(app, width, height):
    from MammoDensitySlicer.scene import layouts

    views = layouts.views()
    for view in views:
        view.logic.ResizeSliceNode(width // 2 - 1, height // 2 - 1)
    app.widget.panel._bring_forward(None)
    app.settle()
    picture = Image.new("RGB", (width, height), "#505050")
    for index, view in enumerate(views):
        picture.paste(Image.fromarray(view.picture()), (index % 2 * (width // 2 + 1), index // 2 * (height // 2 + 1)))
    return picture


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", type=Path, default=ROOT / "docs" / "images" / "panel.png")
    parser.add_argument("--theme", choices=_THEMES, default="dark")
    parser.add_argument("--images", type=Path, help="a study to show (default: the phantom)")
    options = parser.parse_args()
    set_theme(options.theme)
    with tempfile.TemporaryDirectory() as home:
        app = application.start(Path(home), ROOT / "MammoDensity")
        from MammoDensitySlicer import startup

        widget = app.open_panel()
        widget.panel.load([options.images or startup.write_phantom()])
        app.click(widget.panel.analyze_button)
        assert widget.logic.result(), widget.panel.activity.error.text
        panel = picture_of_panel(app)
        views = picture_of_views(app, round(0.85 * panel.height), panel.height)
        widget.cleanup()
    assert not strict_qt.callback_errors, strict_qt.callback_errors
    both = Image.new("RGB", (panel.width + views.width, panel.height))
    both.paste(panel)
    both.paste(views, (panel.width, 0))
    options.out.parent.mkdir(parents=True, exist_ok=True)
    both.save(options.out, optimize=True)


if __name__ == "__main__":
    main()
