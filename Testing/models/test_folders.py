from dataclasses import replace

import numpy as np
import pytest

from MammoDensityLib import MammoDensityError
from MammoDensityLib.cli import main
from MammoDensityLib.models import folders
from MammoDensityLib.models.bundle import WEIGHTS_FILE, model_hash, read_bundle, write_bundle
from MammoDensityLib.models.folders import RELEASED_DEFAULTS, model_folders
from MammoDensityLib.models.model import Model, save_model
from MammoDensityLib.models.published import CARRIED_FILE
from Testing.builders import bundle_with


def folder_with(path, *heads):
    save_model(path, bundle_with(heads), {path.name: np.zeros(1)})
    return path


def profile_for(folder):
    return {"birads": model_hash(folder, read_bundle(folder))}


def test_two_folders_combine_in_either_order(tmp_path):
    both, vas = folder_with(tmp_path / "both", "birads", "vas"), folder_with(tmp_path / "vas", "vas")
    assert model_folders([both, vas]) == model_folders([vas, both]) == {"birads": both, "vas": vas}


def test_two_folders_for_one_head_are_refused(tmp_path):
    with pytest.raises(MammoDensityError, match="one for BI-RADS and one for VAS"):
        model_folders([folder_with(tmp_path / "one", "vas"), folder_with(tmp_path / "two", "vas")])


def test_a_profile_refuses_another_model_but_not_other_prose(tmp_path):
    folder = folder_with(tmp_path / "model", "birads")
    profile = profile_for(folder)
    write_bundle(folder, replace(read_bundle(folder), name="renamed"))
    assert model_folders(folder, profile) == {"birads": folder}
    with pytest.raises(MammoDensityError, match="fitted to another model"):
        model_folders(None, profile)


def test_a_new_default_strands_no_profile(tmp_path, monkeypatch):
    new, old = folder_with(tmp_path / "new", "birads"), folder_with(tmp_path / "old", "birads")
    monkeypatch.setattr(folders, "RELEASED_DEFAULTS", (new, old))
    assert (model_folders(None), model_folders(None, profile_for(old))) == ({"birads": new}, {"birads": old})


def test_a_released_model_is_selected_by_name_unless_a_folder_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert model_folders("default-1")["birads"] == RELEASED_DEFAULTS[-1]
    own = folder_with(tmp_path / "default-1", "birads")
    assert model_folders("default-1")["birads"].resolve() == own


def test_the_released_default_keeps_the_hash_that_profiles_know_it_by():
    folder = RELEASED_DEFAULTS[-1]
    assert model_hash(folder, read_bundle(folder)) == "d594690779db52b5ba1bfe6360b6beb91ce7e3be0109ea949e0175adf0328462"


def test_bad_weights_are_named(tmp_path):
    with pytest.raises(MammoDensityError, match="not a model folder"):
        Model(tmp_path)
    folder_with(tmp_path, "birads")
    with pytest.raises(MammoDensityError, match="damaged or are another model's"):
        Model(tmp_path)
    (tmp_path / WEIGHTS_FILE).write_bytes(b"cut short")
    with pytest.raises(MammoDensityError, match="damaged or are another model's"):
        Model(tmp_path)


def test_an_exported_model_needs_no_hub(tmp_path, monkeypatch):
    def blocked(*arguments, **options):
        raise OSError("blocked")

    expected = Model(RELEASED_DEFAULTS[0]).hash
    assert main(["export-model", "--out", str(tmp_path)]) == 0
    monkeypatch.setattr("huggingface_hub.hf_hub_download", blocked)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    assert Model(tmp_path).hash == expected
    with pytest.raises(MammoDensityError, match="mammodensity export-model"):
        Model(RELEASED_DEFAULTS[0])
    (tmp_path / CARRIED_FILE).write_bytes(b"altered")
    with pytest.raises(MammoDensityError, match="expected SHA-256"):
        Model(tmp_path)


def test_export_overwrites_no_other_model(tmp_path, capsys):
    assert main(["export-model", "--out", str(folder_with(tmp_path, "vas"))]) == 1
    assert "already holds another model" in capsys.readouterr().err
