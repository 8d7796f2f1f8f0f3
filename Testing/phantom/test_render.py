import numpy as np
import pytest
from scipy import signal
from sklearn.metrics import roc_auc_score

from MammoDensityLib.phantom.anatomy import Build, lay_out
from MammoDensityLib.phantom.render import VIEWS, render
from MammoDensityLib.phantom.texture import power_law
from MammoDensityLib.preprocessing.orientation import chest_wall_is_right


def picture(percent=40, side="L", view="CC", difficulty=0.0):
    return render(Build(), side, view, percent, 200, np.random.default_rng(0), difficulty)


@pytest.mark.parametrize("view", ["CC", "MLO"])
@pytest.mark.parametrize("percent", [0, 5, 40, 85, 100])
def test_the_dense_area_is_the_one_asked_for(percent, view):
    drawn = picture(percent, view=view)
    assert 100 * drawn.dense.sum() / drawn.tissue.sum() == pytest.approx(percent, abs=0.1)
    assert 0 <= drawn.pixels.min() < drawn.pixels.max() <= 1


def test_the_dense_area_can_be_seen_and_less_well_in_a_hard_image():
    easy, hard = (
        roc_auc_score(drawn.dense[drawn.tissue], drawn.pixels[drawn.tissue])
        for drawn in (picture(), picture(difficulty=1))
    )
    assert easy > 0.97
    assert 0.7 < hard < easy - 0.03


@pytest.mark.parametrize(("side", "view"), VIEWS)
def test_the_views_hang_back_to_back(side, view):
    assert chest_wall_is_right(picture(side=side, view=view).pixels) == (side == "R")


def test_the_muscle_is_bright_on_mlo_and_is_no_breast_tissue():
    drawn, corner = picture(5, view="MLO"), np.s_[:30, :10]
    assert not drawn.tissue[corner].any()
    assert drawn.pixels[corner].mean() > 1.5 * np.median(drawn.pixels[drawn.tissue])


def test_the_noise_follows_its_power_law():
    random = np.random.default_rng(0)
    anatomy = lay_out(Build(), "CC", 500, random)
    frequency, power = signal.welch(power_law(anatomy, 3, 100, random), 1 / anatomy.pixel_mm, axis=0)
    band = (frequency > 0.04) & (frequency < 0.2)
    # Along one line of the image, the exponent is one less.
    assert np.polyfit(np.log(frequency[band]), np.log(power.mean(axis=1)[band]), 1)[0] == pytest.approx(-2, abs=0.2)
