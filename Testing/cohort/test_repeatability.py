import numpy as np
import pytest

from MammoDensityLib.cohort.change import Agreement, Noise

PLACES = [(side, view) for side in "LR" for view in ("CC", "MLO")]


def test_the_limit_by_hand():
    noise = Noise(shared=12, per_view=40)
    assert noise.repeatability_coefficient([50] * 4, [50] * 4) == pytest.approx(1.96 * (12 + 40 / 4) ** 0.5)
    assert noise.repeatability_coefficient([10], [30]) == pytest.approx(1.96 * (0.64 * 52) ** 0.5)


def test_one_view_that_jumps_is_no_change_of_the_woman():
    limit = Noise(12, 40).repeatability_coefficient
    assert limit([30] * 4, [30, 30, 30, 70]) > 10 > limit([30] * 4, [40] * 4)


def test_views_that_agree_perfectly_never_narrow_the_limit():
    agreement = Agreement(Noise(12, 40))
    for _ in range(1000):
        agreement.add(dict.fromkeys(PLACES, 30))
    assert agreement.noise() == Noise(12, 40)


@pytest.mark.parametrize("views", [[0], [0, 1], [0, 1, 2, 3]])
@pytest.mark.parametrize("site", [1, 2])
def test_about_95_percent_of_unchanged_women_lie_within_it_also_at_a_noisier_site(views, site):
    """Noise is drawn for each image and each visit, and breasts differ by as much as visits do."""
    generator, women = np.random.default_rng(0), 2000
    level = generator.uniform(20, 70, (women, 1, 1))
    asymmetry = generator.normal(0, 6**0.5, (women, 1, 2)).repeat(2, axis=2)
    errors = asymmetry + generator.normal(0, 6**0.5, (women, 2, 1)) + generator.normal(0, 20**0.5, (women, 2, 4))
    exams = level + site * errors * np.sqrt(4 * level / 100 * (1 - level / 100))
    agreement = Agreement(Noise(12, 40))
    for values in exams.reshape(-1, 4).tolist():
        agreement.add(dict(zip(PLACES, values, strict=True)))
    limit = agreement.noise().repeatability_coefficient
    within = [abs(np.mean(new) - np.mean(old)) <= limit(old, new) for old, new in exams[:, :, views].tolist()]
    assert 0.935 < np.mean(within) < 0.975
