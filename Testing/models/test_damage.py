import hashlib
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from MammoDensityLib import MammoDensityError
from MammoDensityLib.cli import main
from MammoDensityLib.models.bundle import BUNDLE_FILE, WEIGHTS_FILE, read_bundle, write_bundle
from MammoDensityLib.models.folders import RELEASED_DEFAULTS, model_folders
from MammoDensityLib.models.model import Model, save_model
from MammoDensityLib.models.published import Published, fetch
from MammoDensityLib.models.weights import merged, read_tensors


@pytest.fixture
def folder(tmp_path):
    """The first default as the first release exported it, with no checksum."""
    folder = shutil.copytree(RELEASED_DEFAULTS[-1], tmp_path / "model")
    rewrite(folder, weights_sha256=None)
    return folder


def rewrite(folder, **changes):
    write_bundle(folder, replace(read_bundle(folder), **changes))


def zero(path, start, stop=1.0):
    content = np.fromfile(path, np.uint8)
    content[int(start * len(content)) : int(stop * len(content))] = 0
    content.tofile(path)


@pytest.mark.parametrize(("start", "stop"), [(0.5, 1), (0.999, 1), (0.7, 0.8)])
def test_zeroed_weights_are_found_in_an_older_folder_of_any_model(folder, start, stop):
    rewrite(folder, name="a user's own")
    assert read_tensors(folder / WEIGHTS_FILE)
    zero(folder / WEIGHTS_FILE, start, stop)
    with pytest.raises(MammoDensityError, match=r"damaged.*only zeros"):
        Model(folder)


@pytest.mark.parametrize("written", ["by the first release", "by training", "by export"])
def test_a_few_changed_bytes_are_found_by_the_checksum(folder, written):
    if written != "by the first release":
        rewrite(folder, name="a user's own")
    if written == "by training":
        save_model(folder, read_bundle(folder), load_file(folder / WEIGHTS_FILE))
    if written == "by export":
        assert main(["export-model", "--model", str(folder), "--out", str(folder / "exported")]) == 0
        folder /= "exported"
    zero(folder / WEIGHTS_FILE, 0.7, 0.70001)
    with pytest.raises(MammoDensityError, match=r"damaged.*expected SHA-256"):
        Model(folder)


def test_exporting_again_mends_a_damaged_copy(folder):
    zero(folder / WEIGHTS_FILE, 0.5)
    assert main(["export-model", "--model", "default-1", "--out", str(folder)]) == 0
    assert (folder / WEIGHTS_FILE).read_bytes() == (RELEASED_DEFAULTS[-1] / WEIGHTS_FILE).read_bytes()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("encoder.evidence.bias", np.full(4, np.nan), "not numbers"),
        ("familiarity.limit", np.full(1, np.inf), "not numbers"),
        ("familiarity.limit", np.zeros(1), "not numbers"),
        ("familiarity.mean", None, "do not fit"),
        ("heads.birads.bias", np.ones(5), r"heads.birads.bias of shape \(4,\)"),
        ("heads.birads.weight", np.ones((4, 9)), "do not fit"),
        ("heads.birads.weight", np.full((4, 1536), 3e38), "not numbers"),
        ("encoder.backbone.layers.0.mlp.fc1.weight.up", np.ones((1536, 2)), "no place for the tensor"),
    ],
)
def test_weights_that_make_no_sense_give_no_numbers(folder, name, value, message):
    rewrite(folder, name="a user's own")
    tensors = load_file(folder / WEIGHTS_FILE) | {name: value}
    save_file({n: t.astype(np.float32) for n, t in tensors.items() if t is not None}, folder / WEIGHTS_FILE)
    with pytest.raises(MammoDensityError, match=message):
        Model(folder).predict(np.ones((1, 1536), np.float32))


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        ("heads birads calibrations categories scores", [0.5, float("nan")], "damaged"),
        ("heads birads kind", "ordinal", "must be categories"),
        ("heads vas kind", "other", "must be regression or"),
        ("heads vas kind", "regression", "needs its residual_sd"),
        ("heads other", {"kind": "categories"}, "must be birads, vas or both"),
        ("heads", {}, "not a density model"),
        ("heads", None, "damaged"),
        ("preprocessing rows", 10**6, "from 1 to 8,192"),
        ("preprocessing", {}, "damaged"),
        ("architecture", "other", "Unknown architecture"),
    ],
)
def test_a_bad_description_is_named(folder, keys, value, message):
    part = document = json.loads((folder / BUNDLE_FILE).read_bytes())
    *parents, last = keys.split()
    for key in parents:
        part = part[key]
    part[last] = value
    (folder / BUNDLE_FILE).write_text(json.dumps(document))
    with pytest.raises(MammoDensityError, match=message):
        Model(model_folders(folder)["birads"])


def test_adapters_and_differences_add_to_the_published_tensors():
    published = dict.fromkeys("abcd", np.ones((2, 2), np.float32))
    own = {"a.up": np.float16([[1], [2]]), "a.down": np.float16([[3, 4]]), "c": np.zeros((2, 2))}
    own |= {"b.difference": np.int8([[127, -2], [0, 4]]), "b.scale": np.float32([[2], [0.5]])}
    assert {name: tensor.tolist() for name, tensor in merged(published, own).items()} == {
        "a": [[4, 5], [7, 9]],
        "b": [[255, -3], [1, 3]],
        "c": [[0, 0], [0, 0]],
        "d": [[1, 1], [1, 1]],
    }


class Hub:
    """Keeps its cache as the hub's client does: a blob is fetched only when it is missing, and a link points to it."""

    published = Published("some/network", "0" * 40, hashlib.sha256(b"whole").hexdigest(), 1)

    def __init__(self, cache):
        self.serves, self.blob = b"whole", cache / "models--some--network" / "blobs" / "blob"
        self.link = self.blob.parents[1] / "snapshots" / self.published.revision / "model.safetensors"
        for path in (self.blob, self.link):
            path.parent.mkdir(parents=True)

    def download(self, *arguments, **options):
        if not self.link.exists():
            if not self.blob.exists():
                if self.serves is None:
                    raise OSError("blocked")
                self.blob.write_bytes(self.serves)
            self.link.symlink_to(self.blob)
        return self.link


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", hub.download)
    fetch(hub.published)
    return hub


@pytest.mark.parametrize("linked", [True, False])
def test_a_damaged_backbone_in_the_cache_is_downloaded_again(hub, linked):
    if not linked:  # As on Windows.
        hub.blob.replace(hub.link)
    hub.link.write_bytes(b"wh\0\0\0")
    assert fetch(hub.published).read_bytes() == b"whole"


@pytest.mark.parametrize(("serves", "message"), [(None, "was damaged"), (b"a login page", "proxy")])
def test_where_that_fails_the_advice_is_to_carry_a_folder_in_and_the_next_download_cures(hub, serves, message):
    hub.link.write_bytes(b"wh\0\0\0")
    hub.serves = serves
    with pytest.raises(MammoDensityError, match=f"{message}.*export-model"):
        fetch(hub.published)
    hub.serves = b"whole"
    assert fetch(hub.published).read_bytes() == b"whole"
