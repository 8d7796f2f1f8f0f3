import shutil

import pytest

from MammoDensityLib.phantom.cohort import write_cohort
from Testing.training.support import read_rows, use_small_networks, write_rows


@pytest.fixture
def small(monkeypatch):
    """Both architectures become small networks, in this process."""
    use_small_networks(monkeypatch)


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """The table of sixty simulated women, with four views each."""
    return write_cohort(tmp_path_factory.mktemp("cohort"), 60, rows=80)


@pytest.fixture
def rows(cohort):
    """Its rows, with absolute paths."""
    return [row | {"path": str(cohort.parent / row["path"])} for row in read_rows(cohort)]


@pytest.fixture
def table(rows, tmp_path):
    """Twenty-four images of twelve women."""
    return write_rows(tmp_path / "table.csv", rows[:48:2])


@pytest.fixture
def scratch(tmp_path):
    """Emptied at once: the checkpoint of a real network takes hundreds of megabytes."""
    yield tmp_path / "scratch"
    shutil.rmtree(tmp_path / "scratch", ignore_errors=True)
