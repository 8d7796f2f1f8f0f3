"""Which model serves which head. Imports without torch."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import MammoDensityError
from ..results import ModelSummary
from .bundle import model_hash, read_bundle

if TYPE_CHECKING:
    from ..adaptation.profile import SiteProfile
    from .model import Model

Folders = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None

RELEASED_DEFAULTS = (Path(__file__).parents[1] / "pretrained" / "default-1",)
"""Newest first. None is ever removed, so that a new default strands no profile."""

HEAD_WORDING = {"birads": "BI-RADS", "vas": "VAS"}


def model_folders(model: Folders, profile: "SiteProfile | None" = None) -> dict[str, Path]:
    """Of two folders, each serves the head that it alone has. With none, the default that ``profile`` fits."""
    given = [model] if isinstance(model, str | os.PathLike) else model or ()
    folders = [*dict.fromkeys(Path(folder).expanduser() for folder in given)] or [_default_for(profile)]
    bundles = {folder: read_bundle(folder) for folder in folders}
    most_specific_last = sorted(folders, key=lambda folder: -len(bundles[folder].heads))
    chosen = {head: folder for folder in most_specific_last for head in bundles[folder].heads}
    if len(set(chosen.values())) < len(folders):
        offers = "; ".join(f"{f} has {' and '.join(HEAD_WORDING[h] for h in bundles[f].heads)}" for f in folders)
        raise MammoDensityError(f"Give one model, or one for BI-RADS and one for VAS: {offers}.")
    for head, wanted in _fitted_hashes(profile).items():
        found = model_hash(chosen[head], bundles[chosen[head]]) if head in chosen else None
        if found != wanted:
            raise MammoDensityError(
                f"The site profile was fitted to another model: it needs the {HEAD_WORDING[head]} model {wanted[:12]}, "
                f"and found {found[:12] if found else 'none'}. Choose that model, or calibrate to your site again."
            )
    return dict(sorted(chosen.items()))


def load_models(model: Folders, profile: "SiteProfile | None", device: str) -> dict[str, "Model"]:
    folders = model_folders(model, profile)
    from .model import Model

    loaded = {folder: Model(folder, device) for folder in set(folders.values())}
    return {head: loaded[folder] for head, folder in folders.items()}


def summarise(folders: Mapping[str, Path], profile: "SiteProfile | None") -> ModelSummary:
    bundles = {folder: read_bundle(folder) for folder in folders.values()}
    hashes = {folder: model_hash(folder, bundle) for folder, bundle in bundles.items()}
    notes = [note for bundle in bundles.values() for note in bundle.notes]
    if profile and profile.vas and bundles[folders["vas"]].heads["vas"].source == "categories":
        notes.append("The VAS ranks by BI-RADS categories; the site profile fitted only its scale to VAS readers.")
    return ModelSummary(
        name=" + ".join(bundle.name for bundle in bundles.values()),
        version=" + ".join(bundle.version for bundle in bundles.values()),
        profile=profile.name if profile else None,
        hashes={head: hashes[folder] for head, folder in folders.items()},
        notes=tuple(dict.fromkeys(notes)),
    )


def _fitted_hashes(profile: "SiteProfile | None") -> dict[str, str]:
    return {head: part.model_hash for head in HEAD_WORDING if (part := getattr(profile, head, None))}


def _default_for(profile: "SiteProfile | None") -> Path:
    wanted = _fitted_hashes(profile).values()
    fitting = (folder for folder in RELEASED_DEFAULTS if wanted and model_hash(folder, read_bundle(folder)) in wanted)
    return next(fitting, RELEASED_DEFAULTS[0])
