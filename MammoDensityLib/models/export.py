"""A copy of a model folder that carries its published weights. Its hash, and so its site profiles, stay the same."""

import shutil
from pathlib import Path

from ..errors import MammoDensityError
from ..storage.atomic import atomic_path
from .bundle import BUNDLE_FILE, WEIGHTS_FILE, model_hash, read_bundle
from .folders import RELEASED_DEFAULTS
from .model import Model
from .published import CARRIED_FILE, locate


def export_model(folder: Path | None, out: Path) -> None:
    source = folder or RELEASED_DEFAULTS[0]
    model = Model(source, "cpu")
    if (out / BUNDLE_FILE).exists() and model_hash(out, read_bundle(out)) != model.hash:
        raise MammoDensityError(f"{out} already holds another model. Choose another folder.")
    published = getattr(model.network.encoder, "published", None)
    files = {CARRIED_FILE: locate(published, source)} if published else {}
    # The description goes last: a folder that has one is whole.
    for name, path in (files | {name: source / name for name in (WEIGHTS_FILE, BUNDLE_FILE)}).items():
        with atomic_path(out / name) as scratch:
            shutil.copyfile(path, scratch)
