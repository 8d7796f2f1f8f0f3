import numpy as np
import pytest

from MammoDensityLib.errors import MammoDensityError
from Testing.training.support import recipe_of
from training.fits.papers.sampling import draw_epoch, plan_passes


def test_matthews_draws_b_and_c_four_times_as_often_however_many_images_they_have():
    labels = np.repeat([0, 1, 2, 3], [100_000, 30_000, 15_000, 500])
    draws = draw_epoch(labels, recipe_of("matthews"), epoch=1)
    assert len(draws) == 100_000
    assert np.bincount(labels[draws[:, 0]]) / len(draws) == pytest.approx([0.1, 0.4, 0.4, 0.1], abs=0.005)
    assert np.bincount(2 * draws[:, 1] + draws[:, 2]) / len(draws) == pytest.approx([0.25] * 4, abs=0.005)


def test_the_share_of_an_absent_category_goes_to_the_others():
    labels = np.repeat([0, 2], 10_000)
    assert np.mean(labels[draw_epoch(labels, recipe_of("matthews"), 1)[:, 0]] == 2) == pytest.approx(0.8, abs=0.01)


def test_without_shares_an_epoch_shows_each_image_once_in_an_order_of_its_own():
    first, again, second = (draw_epoch(np.zeros(50), recipe_of("squires-ordinal"), epoch) for epoch in (1, 1, 2))
    assert sorted(first[:, 0]) == list(range(50))
    assert np.array_equal(first, again)
    assert not np.array_equal(first[:, 0], second[:, 0])


@pytest.mark.parametrize("seed", range(30))
def test_the_processes_share_out_every_draw_once_in_the_same_steps(seed):
    random = np.random.default_rng(seed)
    processes, micro_batch = int(random.integers(1, 5)), int(random.integers(2, 9))
    count, batch_size = random.integers(2 * processes, 70, size=2).tolist()
    recipe = recipe_of("matthews", batch_size=batch_size, micro_batch=micro_batch)
    plans = [plan_passes(np.arange(count)[:, None], recipe, rank, processes) for rank in range(processes)]
    seen, batch = [], 0
    for parts in zip(*plans, strict=True):
        assert all(len(part.draws) for part in parts)
        seen += [index for part in parts for index in part.draws[:, 0]]
        batch += sum(len(part.draws) for part in parts)
        if parts[0].last:
            assert {part.batch_size for part in parts} == {batch}
            batch = 0
    assert (seen, batch) == (list(range(count)), 0)


def test_more_processes_than_images_in_a_batch_are_refused():
    with pytest.raises(MammoDensityError, match="A batch of 16 images cannot be shared by 32 processes"):
        plan_passes(np.zeros((160, 3)), recipe_of("squires-ordinal"), 0, 32)
