from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from MammoDensityLib import ImageInfo
from MammoDensityLib.io.mammogram import Labels
from MammoDensityLib.preprocessing import Preprocessing, prepare
from Testing.preprocessing.test_breast import phantom
from Testing.preprocessing.test_upright import mammogram
from training.data.rows import DENSITY, VAS, rows_of
from training.data.sources import Source
from training.fits.dinov2.adapters import add_adapters, averaged
from training.fits.dinov2.augment import augmented
from training.fits.dinov2.ridge import Features, held_out_ridge_scores
from training.fits.dinov2.tuning_set import tuning_set
from training.heads.spread import left_out_errors, site_shifts, spread_of

PRIORS = SimpleNamespace(class_shares=(0.1, 0.4, 0.4, 0.1))


def example(woman, density=None, vas=None, source=0, side="L", film=False):
    info = ImageInfo("", laterality=side, labels=Labels(density=density, vas=vas))
    return SimpleNamespace(
        info=info, patient=str(woman), exam=woman, source=Source(str(source)), film=film, unfamiliar=False
    )


def test_an_adapter_adds_up_times_down_and_averages_exactly():
    random, inputs = torch.Generator().manual_seed(0), torch.ones(2, 3, 5)
    layers, changes, members = nn.Sequential(nn.Linear(5, 4)), [], []
    before = layers(inputs)
    add_adapters(layers, 2, random)
    assert torch.allclose(layers(inputs), before)
    for _ in range(3):
        members.append({"0.up": torch.randn(4, 2, generator=random), "0.down": torch.randn(2, 5, generator=random)})
        layers.load_state_dict(members[-1], strict=False)
        changes.append(layers(inputs) - before)
    mean = averaged(members)
    assert torch.allclose(inputs @ (mean["0.up"] @ mean["0.down"]).T, sum(changes) / 3, atol=1e-5)


def test_augmented_copies_differ_but_keep_the_grey_scale_and_their_further_channels():
    array = torch.tensor(prepare(mammogram(phantom()), Preprocessing("upright", 112, 70)).array)
    copies = augmented(torch.cat([array, array[1:]]).expand(16, -1, -1, -1), torch.Generator().manual_seed(0))
    assert torch.equal(copies[:, 1], copies[:, 2]) and (copies[:, 0] - array[0]).abs().mean() > 0.05
    fat = [own[0][own[1] > 0.99].quantile(0.25).item() for own in (array, *copies)]
    assert fat[1:] == pytest.approx([fat[0]] * 16, abs=0.25)  # On a scale from -2 to 2.


def test_pairs_stay_within_a_breast_and_films_are_drawn_half_as_often():
    examples = [example(woman, 1, side=side, film=woman < 100) for woman in range(200) for side in "LLRR"]
    data = tuning_set(rows_of(examples), 3, 0)
    first, second = data.draw_pairs(np.random.default_rng(0)).T
    assert (first // 2 == second // 2).all() and 0.5 < (first != second).mean() < 0.7
    assert len(first) == 300 and data.film[first].mean() == pytest.approx(1 / 3, abs=0.07)


@pytest.mark.parametrize("seed", range(5))
def test_a_woman_has_one_fold_and_every_fit_has_the_rare_label(seed):
    examples = [example(woman, 1, 30 if woman < 2 else None) for woman in range(20) for _ in range(2)]
    data = tuning_set(rows_of(examples), 3, seed)
    assert (data.fold[::2] == data.fold[1::2]).all()
    assert all(np.isfinite(data.vas[data.fold != fold]).any() for fold in data.fold)


def test_a_source_that_reads_denser_is_found_by_leaving_it_out():
    random = np.random.default_rng(0)
    source = np.arange(3000) % 3
    truth = random.normal(1.5 - 0.4 * (source == 2), 0.7)  # So that every source has the same mix of categories.
    read = truth + 0.4 * (source == 2) + random.normal(0, 0.3, 3000)
    labels = zip(read.round().clip(0, 3).astype(int).tolist(), 101 / (1 + np.exp(1.5 - read)), source, strict=True)
    data = tuning_set(rows_of([example(woman, *own) for woman, own in enumerate(labels)]), 3, 0)
    features = np.tile(truth[:, None], 100).astype(np.float32)
    frozen = partial(held_out_ridge_scores, data, Features(features, features, np.arange(3000)))
    for column in (DENSITY, VAS):
        errors = left_out_errors(data, frozen, column, PRIORS)
        assert [own.mean() for own in errors.values()] == pytest.approx([0.2, 0.2, -0.4], abs=0.08)
    assert spread_of(left_out_errors(replace(data, source=0 * source), frozen, DENSITY, PRIORS)) == 0


def test_each_source_has_equal_weight_in_the_spread():
    assert spread_of({0: np.array([0.3, -0.3, 0.3]), 1: np.array([0.4])}) == pytest.approx(0.5 / np.sqrt(2))


def test_a_source_with_another_mix_of_categories_has_the_same_thresholds():
    random, mixes = np.random.default_rng(0), [(0.1, 0.4, 0.4, 0.1), (0.05, 0.15, 0.4, 0.4)]
    labels, source = np.concatenate([random.choice(4, 3000, p=mix) for mix in mixes]), np.arange(2).repeat(3000)
    scores = np.tile(random.normal(labels, 0.5)[:, None], 2)
    examples = [example(woman, int(labels[woman]), None, source[woman]) for woman in range(6000)]
    assert spread_of(left_out_errors(tuning_set(rows_of(examples), 3, 0), lambda rows: scores, DENSITY, PRIORS)) < 0.05


def test_an_exam_has_one_standard_normal_shift():
    shifts = site_shifts(np.arange(1000).repeat(2), 0)[:, 0]
    assert (shifts[::2] == shifts[1::2]).all() and (shifts.mean(), shifts.std()) == pytest.approx((0, 1), abs=0.01)
