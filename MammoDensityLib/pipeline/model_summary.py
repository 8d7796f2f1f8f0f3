"""What a result says of the models and the profile that gave it."""

from collections.abc import Mapping
from pathlib import Path

from ..models.bundle import model_hash, read_bundle
from ..models.folders import HEAD_WORDING
from ..profile.site_profile import SiteProfile
from ..results import ModelSummary
from ..storage.digests import digest
from ..uncertainty import site_spread
from .model_cache import TissueModel


def summarise(
    folders: Mapping[str, Path], profile: SiteProfile | None, tissue: TissueModel | None = None
) -> ModelSummary:
    bundles = {folder: read_bundle(folder) for folder in folders.values()}
    hashes = {folder: model_hash(folder, bundle) for folder, bundle in bundles.items()}
    own_notes = {HEAD_WORDING[head]: bundles[folder].notes for head, folder in folders.items()}
    shared = set.intersection(*map(set, own_notes.values()))
    notes = [note if note in shared else _about(model, note) for model, own in own_notes.items() for note in own]
    if profile and profile.vas and bundles[folders["vas"]].heads["vas"].source == "categories":
        notes.append("The VAS ranks by BI-RADS categories; the site profile fitted only its scale to VAS readers.")
    spread = [head for head, folder in folders.items() if bundles[folder].heads[head].site_spread]
    if wide := [head for head in spread if not (profile and profile.knows_site(head))]:
        notes.append(site_spread.note(wide))
    notes += profile.notes if profile else ()
    notes += [_about("tissue", note) for note in tissue.notes if note not in shared] if tissue else ()
    return ModelSummary(
        name=" + ".join(bundle.name for bundle in bundles.values()),
        version=" + ".join(bundle.version for bundle in bundles.values()),
        profile=profile.name if profile else None,
        hashes={head: hashes[folder] for head, folder in folders.items()},
        notes=tuple(dict.fromkeys(notes)),
        tissue_hash=tissue.hash if tissue else None,
        tissue=tissue.folder.name if tissue else None,
        profile_hash=digest(profile) if profile else None,
    )


def _about(model: str, note: str) -> str:
    """A folder's note speaks of "the model". Where it is not true of every density model, it must say of which."""
    named = note.replace("the model ", f"the {model} model ")
    return named if named != note else f"For the {model} model: {note}"
