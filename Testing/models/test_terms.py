"""A result repeats the terms of every model that gave it, and says whose they are."""

from dataclasses import replace

import numpy as np

from MammoDensityLib.models.folders import model_folders
from MammoDensityLib.models.model import save_model
from MammoDensityLib.pipeline.model_cache import split_off_tissue
from MammoDensityLib.pipeline.model_summary import summarise
from Testing.builders import bundle_with

NOTICE = "For non-commercial use only: the model was fitted on RSNA data."


def folder_with(path, heads, *notes):
    save_model(path, replace(bundle_with(heads), notes=notes), {path.name: np.zeros(1)})
    return path


def notes_of(*folders):
    return summarise(model_folders(folders), None, split_off_tissue([])[1]).notes


def test_a_model_without_rsna_is_not_said_to_be_fitted_on_it(tmp_path):
    notes = notes_of(folder_with(tmp_path / "ours", ["birads"], "Licence: MIT"))
    assert notes == ("Licence: MIT", "For non-commercial use only: the tissue model was fitted on RSNA data.")


def test_of_two_density_models_each_keeps_its_own_terms(tmp_path):
    ours, theirs = folder_with(tmp_path / "a", ["birads"], "Licence: MIT"), folder_with(tmp_path / "b", ["vas"], NOTICE)
    assert notes_of(ours, theirs) == (
        "For the BI-RADS model: Licence: MIT",
        "For non-commercial use only: the VAS model was fitted on RSNA data.",
        "For non-commercial use only: the tissue model was fitted on RSNA data.",
    )


def test_the_released_models_give_their_notice_once():
    assert [note for note in notes_of() if "RSNA" in note] == [NOTICE]
