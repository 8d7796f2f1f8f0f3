import json
from pathlib import Path

import numpy as np
import pytest

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.profile.site_profile import read_profile

VERSION_1 = Path(__file__).with_name("profile-version-1.json")


def test_a_profile_of_version_1_opens_and_means_what_it_did():
    profile, stored = read_profile(VERSION_1), json.loads(VERSION_1.read_text())
    layer, features, logits = stored["birads"]["layer"], np.linspace(-1, 1, 8), np.array([0.0, 2, 1, -1])
    odds = np.exp(np.dot(layer["logit_weight"], logits) + np.dot(layer["feature_weight"], features) + layer["bias"])
    assert profile.birads.probabilities(features[None], logits[None])[0] == pytest.approx(odds / odds.sum())
    assert profile.birads.calibration.threshold(0.9) == stored["birads"]["calibration"]["scores"][-1]
    assert list(profile.look.mean) == stored["look"]["mean"]
    assert (profile.vas.readout, profile.vas.scale.slope) == ("distribution-free", stored["vas"]["scale"]["slope"])


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["format_version"], 4, "Upgrade MammoDensity"),
        (["birads", "layer", "bias"], [0, 0, 0], "damaged"),
        (["birads", "layer", "bias"], [0, 0, 0, float("nan")], "damaged"),
        (["birads", "layer", "logit_weight"], [[1] * 16], "damaged"),
        (["birads", "layer", "feature_weight"], [[1, 2], [3]], "damaged"),
        (["birads", "calibration", "scores"], [-1], "damaged"),
        (["vas", "scale", "slope"], -1, "damaged"),
        (["look", "reach"], [0] * 8, "damaged"),
        (["name"], None, "damaged"),
    ],
)
def test_a_damaged_or_later_profile_is_refused(keys, value, message, tmp_path):
    part = document = json.loads(VERSION_1.read_text())
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = value
    (tmp_path / "site.json").write_text(json.dumps(document))
    with pytest.raises(MammoDensityError, match=message):
        read_profile(tmp_path / "site.json")
