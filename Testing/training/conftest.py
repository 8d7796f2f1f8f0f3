import shutil
from functools import partial

import pytest
from torch import nn

from MammoDensityLib.models import preact_resnet, resnet
from MammoDensityLib.phantom.cohort import write_cohort
from Testing.training.support import SmallResNet, read_rows, write_rows


@pytest.fixture
def small(monkeypatch):
    """Both architectures become small networks, in this process."""
    monkeypatch.setattr(resnet, "ResNet18", SmallResNet)
    monkeypatch.setattr(preact_resnet, "PreActResNet34", partial(SmallResNet, partial(nn.GroupNorm, 4)))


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
