import numpy as np
import pytest
from scipy.special import logit, softmax

from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.site_spread import note, widened


def test_without_a_spread_the_logits_stay():
    logits = np.array([[-np.inf, 1.0, 2.0, 0.0]])
    assert widened(logits, Head("categories")) is logits


def test_the_probabilities_are_the_mean_over_simulated_sites():
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, (5, 4))
    sites = random.normal(0, 2.0, (50_000, 1, 1)) * np.arange(4)
    found = np.exp(widened(logits, Head("categories", site_spread=2.0)))
    assert found == pytest.approx(softmax(logits + sites, axis=2).mean(axis=0), abs=0.006)


def test_a_logit_normal_vas_gains_the_variance_of_the_shifts():
    share = np.arange(1, 101) / 101
    x, variance, spread = logit(share), 0.25, 1.2
    logits = -((x + 0.5) ** 2) / (2 * variance) - np.log(share * (1 - share))
    masses = np.exp(widened(logits[None], Head("classification", site_spread=spread)))[0]
    assert masses @ x == pytest.approx(-0.5, abs=1e-3)
    assert masses @ (x + 0.5) ** 2 == pytest.approx(variance + (spread * variance) ** 2, abs=1e-3)


def test_the_note_names_only_what_is_wide():
    assert "BI-RADS sets and VAS intervals are wide" in note(["vas", "birads"])
    assert "BI-RADS" not in note(["vas"])
