from itertools import islice

import pytest

from MammoDensityLib.statistics import bootstrap


@pytest.fixture
def few_draws(monkeypatch):
    """For tests that are not about the limits."""
    every = bootstrap.resamples
    monkeypatch.setattr(bootstrap, "resamples", lambda *args, **kwargs: islice(every(*args, **kwargs), 20))
