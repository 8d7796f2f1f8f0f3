import numpy as np
import pytest
import torch

from MammoDensityLib.phantom.anatomy import Build
from MammoDensityLib.phantom.render import render
from MammoDensityLib.tissue.field import find_field
from training.fits.tissue.batches import Batch
from training.fits.tissue.composites import composite
from training.fits.tissue.loss import tissue_loss
from training.fits.tissue.targets import drawn_layers


def layers_of(percent):
    picture = render(Build(), "L", "CC", percent, 200, np.random.default_rng(0))
    labels = picture.tissue.astype(np.uint8) + picture.dense
    return drawn_layers(find_field(picture.pixels), labels, (96, 64)).astype(np.float32)


def test_the_mask_is_where_gland_was_added_and_the_anatomy_stays():
    fatty, dense, shares, gains = layers_of(1), layers_of(60), [], []
    breast = fatty[2] > 0.5
    for seed in range(40):
        made = composite(fatty, dense, np.random.default_rng(seed))
        assert np.array_equal(made[[1, 2, 3, 5]], fatty[[1, 2, 3, 5]])
        assert np.isfinite(made).all()
        assert not made[4][~breast].any()
        shares.append(made[4][breast].mean())
        if 0.05 < shares[-1] < 0.7:
            brighter = made[0] / np.maximum(fatty[0], 0.1)
            gains.append(np.median(brighter[made[4] > 0.5]) / np.median(brighter[breast & (made[4] < 0.5)]))
    assert (min(shares), max(shares) > 0.6) == (0, True)
    assert min(gains) > 1.1


@pytest.mark.parametrize(("exact", "matters"), [(True, True), (False, False)])
def test_where_the_dense_tissue_lies_counts_only_in_an_exact_mask(exact, matters):
    targets = torch.zeros(2, 4, 8, 8)
    targets[:, [0, 3]], targets[:, 2, :4] = 1, 1
    batch = Batch(torch.zeros(0), targets, torch.zeros(2), torch.tensor([True, exact]), pairs=0)
    logits = 8 * torch.nn.functional.avg_pool2d(targets, 2) - 4
    moved = logits.clone()
    moved[1, 2] = -logits[1, 2]
    assert (tissue_loss(moved, batch) > tissue_loss(logits, batch) + 1e-4) == matters
