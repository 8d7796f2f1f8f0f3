import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("MAMMODENSITY_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_addoption(parser):
    parser.addoption("--slicer", help="the launcher of a desktop Slicer, for the tests in Testing/desktop")


def missing(reason):
    """Skip for want of data or a tool, except in CI, where everything must run."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of real mammograms."""
    if not DATA.is_dir():
        missing("the real mammograms are absent; set MAMMODENSITY_DATA")
    return DATA
