"""What a result says of the models and the profile that gave it."""

from collections.abc import Mapping
from pathlib import Path

from ..models.bundle import model_hash, read_bundle
from ..profile.site_profile import SiteProfile
from ..results import ModelSummary
from ..uncertainty import site_spread
from .model_cache import TissueModel


def summarise(
    folders: Mapping[str, Path], profile: SiteProfile | None, tissue: TissueModel | None = None
) -> ModelSummary:
    bundles = {folder: read_bundle(folder) for folder in folders.values()}
    hashes = {folder: model_hash(folder, bundle) for folder, bundle in bundles.items()}
    notes = [note for bundle in bundles.values() for note in bundle.notes]
    if profile and profile.vas and bundles[folders["vas"]].heads["vas"].source == "categories":
        notes.append("The VAS ranks by BI-RADS categories; the site profile fitted only its scale to VAS readers.")
    spread = [head for head, folder in folders.items() if bundles[folder].heads[head].site_spread]
    if wide := [head for head in spread if not (profile and profile.knows_site(head))]:
        notes.append(site_spread.note(wide))
    notes += profile.notes if profile else ()
    notes += tissue.notes if tissue else ()
    return ModelSummary(
        name=" + ".join(bundle.name for bundle in bundles.values()),
        version=" + ".join(bundle.version for bundle in bundles.values()),
        profile=profile.name if profile else None,
        hashes={head: hashes[folder] for head, folder in folders.items()},
        notes=tuple(dict.fromkeys(notes)),
        tissue_hash=tissue.hash if tissue else None,
    )
