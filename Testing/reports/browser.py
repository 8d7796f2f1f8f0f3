"""Opening a local page in headless Chromium, with no way to the network."""

import shutil
import subprocess

from Testing.conftest import missing

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

_FLAGS = (
    *("--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--hide-scrollbars"),
    *("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"),
)


def screenshot(page, picture, size=(1280, 1000)):
    if not CHROMIUM:
        missing("Chromium is not installed")
    profile = picture.parent / "chromium-profile"
    options = (f"--user-data-dir={profile}", "--window-size={},{}".format(*size), f"--screenshot={picture}")
    subprocess.run([CHROMIUM, *_FLAGS, *options, page.resolve().as_uri()], check=True, capture_output=True, timeout=300)
