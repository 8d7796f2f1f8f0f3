import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.readouts import read_out, readouts_of
from MammoDensityLib.uncertainty.vas_estimates import BINS, intervals

PAPERS_FOUR = [(kind, readout) for kind in ("classification", "ordinal") for readout in readouts_of(kind)]


def awkward_logits():
    random = np.random.default_rng(0)
    one_hots = [np.where(at == BINS, 0, -np.inf) for at in (1, 2, 50, 100)]
    steps = [np.where(at >= BINS, np.inf, -np.inf) for at in (0, 1, 50, 99, 100)]
    shapes = [0 * BINS, BINS - 50, 50 - BINS, 5 * np.sin(BINS / 5), 9.0 * np.isin(BINS, (1, 100)), 1e300 * (BINS - 7)]
    noise = random.normal(size=(60, 100)) * np.geomspace(0.01, 300, 60)[:, None]
    return np.vstack([*one_hots, *steps, *shapes, noise, noise.cumsum(axis=1)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "readout"), PAPERS_FOUR)
def test_every_output_gives_an_estimate_on_the_scale(kind, readout):
    estimates = read_out(awkward_logits(), Head(kind), readout)
    assert np.all((estimates.mean > 1 - 1e-9) & (estimates.mean < 100 + 1e-9))
    assert np.all((estimates.sd >= 0) & (estimates.sd < 100) & (estimates.uncertainty >= 0))
    assert estimates.distribution.min() >= 0
    np.testing.assert_allclose(estimates.distribution.sum(axis=1), 1)
    low, high = intervals(estimates, 0.9, None).T
    assert np.all((low <= estimates.mean) & (estimates.mean <= high + 1e-9) & (low < high))


@pytest.mark.parametrize(("kind", "readout"), PAPERS_FOUR)
def test_an_image_reads_the_same_alone_and_in_a_batch(kind, readout):
    logits = awkward_logits()[::5]
    batch = read_out(logits, Head(kind), readout)
    alone = [read_out(row[None], Head(kind), readout) for row in logits]
    np.testing.assert_allclose([one.mean[0] for one in alone], batch.mean, atol=1e-5)
    np.testing.assert_allclose([one.sd[0] for one in alone], batch.sd, atol=1e-5)


@pytest.mark.parametrize(("kind", "readout"), PAPERS_FOUR)
def test_an_empty_batch(kind, readout):
    assert read_out(np.empty((0, 100)), Head(kind), readout).distribution.shape == (0, 100)


def test_regression_is_normal_with_the_residual_sd_and_stays_on_the_scale():
    estimates = read_out(np.array([[40.0], [-7.0], [130.0]]), Head("regression", residual_sd=8.0), "residual")
    assert estimates.mean.tolist() == [40, 1, 100]
    assert estimates.sd.tolist() == [8, 8, 8]
    np.testing.assert_allclose(intervals(estimates, 0.9, None)[0], stats.norm.interval(0.9, 40, 8), atol=0.05)


@pytest.mark.parametrize("residual_sd", [None, -1.0, float("nan")])
def test_regression_invents_no_spread(residual_sd):
    with pytest.raises(MammoDensityError, match="needs residual_sd"):
        read_out(np.array([[40.0]]), Head("regression", residual_sd=residual_sd), "residual")


@pytest.mark.parametrize(
    ("kind", "readout", "offered"),
    [
        ("ordinal", "gamma", "'logistic'"),
        ("classification", "logistic", "'gamma'"),
        ("regression", "gamma", "'residual'"),
    ],
)
def test_an_unsuitable_readout_names_the_suitable_ones(kind, readout, offered):
    with pytest.raises(MammoDensityError, match=f"'{readout}' does not suit this model's {kind} head.*{offered}"):
        read_out(np.zeros((1, 100)), Head(kind), readout)


def test_a_head_that_is_not_for_vas_is_refused():
    with pytest.raises(MammoDensityError, match="found 'categories'"):
        readouts_of("categories")


def test_outputs_that_are_not_numbers_are_refused():
    with pytest.raises(MammoDensityError, match="not numbers"):
        read_out(np.full((1, 100), np.nan), Head("ordinal"), "distribution-free")


def test_the_default_readout_imports_neither_scipy_nor_torch():
    script = """
import sys, numpy
from MammoDensityLib.uncertainty.readouts import Head, read_out
read_out(numpy.zeros((1, 100)), Head("classification"), "distribution-free")
print({"scipy", "torch"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
