import numpy as np
import pytest

from MammoDensityLib.cohort.repeatability import Agreement, Noise, released_noise
from MammoDensityLib.models.bundle import model_hash, read_bundle
from MammoDensityLib.models.folders import RELEASED_DEFAULTS
from MammoDensityLib.pipeline.pipeline import Pipeline

PLACES = [(side, view) for side in "LR" for view in ("CC", "MLO")]


def test_the_limit_by_hand():
    noise = Noise(shared=12, per_view=40)
    assert noise.repeatability_coefficient([50] * 4, [50] * 4) == pytest.approx(1.96 * (12 + 40 / 4) ** 0.5)
    assert noise.repeatability_coefficient([10], [30]) == pytest.approx(1.96 * (0.64 * 52) ** 0.5)


def test_one_view_that_jumps_is_no_change_of_the_woman():
    limit = Noise(12, 40).repeatability_coefficient
    assert limit([30] * 4, [30, 30, 30, 70]) > 10 > limit([30] * 4, [40] * 4)


def test_views_that_agree_perfectly_never_narrow_the_limit():
    agreement = Agreement()
    for _ in range(1000):
        agreement.add(dict.fromkeys(PLACES, 30))
    assert agreement.noise(Noise(12, 40)) == Noise(12, 40)


@pytest.mark.parametrize("views", [[0], [0, 1], [0, 1, 2, 3]])
@pytest.mark.parametrize("site", [1, 2])
def test_about_95_percent_of_unchanged_women_lie_within_it_also_at_a_noisier_site(views, site):
    """Noise is drawn for each image and each visit, and breasts differ by as much as visits do."""
    generator, women = np.random.default_rng(0), 2000
    level = generator.uniform(20, 70, (women, 1, 1))
    asymmetry = generator.normal(0, 6**0.5, (women, 1, 2)).repeat(2, axis=2)
    errors = asymmetry + generator.normal(0, 6**0.5, (women, 2, 1)) + generator.normal(0, 20**0.5, (women, 2, 4))
    exams = level + site * errors * np.sqrt(4 * level / 100 * (1 - level / 100))
    agreement = Agreement()
    for values in exams.reshape(-1, 4).tolist():
        agreement.add(dict(zip(PLACES, values, strict=True)))
    limit = agreement.noise(Noise(12, 40)).repeatability_coefficient
    within = [abs(np.mean(new) - np.mean(old)) <= limit(old, new) for old, new in exams[:, :, views].tolist()]
    assert 0.935 < np.mean(within) < 0.975


def test_every_released_model_has_its_own_noise():
    hashes = [model_hash(folder, read_bundle(folder)) for folder in RELEASED_DEFAULTS]
    noises = [*map(released_noise, [*hashes, Pipeline().summary.tissue_hash])]
    assert None not in noises
    assert len({*noises}) == len(noises)


def test_the_noise_of_any_other_model_comes_from_its_own_exams():
    agreement = Agreement()
    for _ in range(1000):
        agreement.add(dict(zip(PLACES, [49, 51, 49, 51], strict=True)))
    assert agreement.noise(None).per_view == pytest.approx(4, abs=0.5)
    assert agreement.noise(None).shared > 1
