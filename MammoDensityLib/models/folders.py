"""Which model serves which head."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import MammoDensityError
from .bundle import BUNDLE_FILE, Bundle, model_hash, read_bundle

Folders = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None

_PRETRAINED = Path(__file__).parents[1] / "pretrained"
RELEASED_DEFAULTS = tuple(_PRETRAINED / name for name in ("default-3", "default-2", "default-1"))
"""Newest first. None is ever removed, so that a new default strands no profile."""

HEAD_WORDING = {"birads": "BI-RADS", "vas": "VAS"}
LABEL_WORDING = HEAD_WORDING | {"area": "percent dense"}
"""What a site profile can adapt."""


def model_folders(model: Folders, fitted: Mapping[str, str] | None = None) -> dict[str, Path]:
    """Of two folders, each serves the head that it alone has.

    ``fitted`` has the hashes that a site profile needs. With no folder, they choose among the released defaults.
    """
    given = [model] if isinstance(model, str | os.PathLike) else model or ()
    folders = [*dict.fromkeys(named(Path(folder).expanduser()) for folder in given)] or [_default_for(fitted or {})]
    bundles = {folder: read_bundle(folder) for folder in folders}
    for folder, bundle in bundles.items():
        if not bundle.heads:
            raise MammoDensityError(f"{folder} is not a density model: it has neither a BI-RADS nor a VAS head.")
    most_specific_last = sorted(folders, key=lambda folder: -len(bundles[folder].heads))
    chosen = {head: folder for folder in most_specific_last for head in bundles[folder].heads}
    if len(set(chosen.values())) < len(folders):
        offers = "; ".join(f"{f} has {' and '.join(HEAD_WORDING[h] for h in bundles[f].heads)}" for f in folders)
        raise MammoDensityError(f"Give one model, or one for BI-RADS and one for VAS: {offers}.")
    for head, wanted in (fitted or {}).items():
        found = model_hash(chosen[head], bundles[chosen[head]]) if head in chosen else None
        if found != wanted:
            raise MammoDensityError(
                f"The site profile was fitted to another model: it needs the {HEAD_WORDING[head]} model {wanted[:12]}, "
                f"and found {found[:12] if found else 'none'}. Choose that model, or calibrate to your site again."
            )
    return dict(sorted(chosen.items()))


def weights_checksum(bundle: Bundle) -> str | None:
    """The first release exported its default without a checksum, but its description tells which model it is."""
    if bundle.weights_sha256:
        return bundle.weights_sha256
    first = read_bundle(RELEASED_DEFAULTS[-1])
    return first.weights_sha256 if bundle == first else None


def named(folder: Path) -> Path:
    """A released model by its name, unless the user has a model folder of that name."""
    released = {each.name: each for each in _PRETRAINED.iterdir()}
    return folder if (folder / BUNDLE_FILE).is_file() else released.get(str(folder), folder)


def _default_for(fitted: Mapping[str, str]) -> Path:
    wanted = fitted.values()
    fitting = (folder for folder in RELEASED_DEFAULTS if wanted and model_hash(folder, read_bundle(folder)) in wanted)
    return next(fitting, RELEASED_DEFAULTS[0])
