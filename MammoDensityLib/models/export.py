"""A copy of a model folder that carries its published weights. Its hash, and so its site profiles, stay the same."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

from ..errors import MammoDensityError
from ..storage.atomic import atomic_path
from .bundle import BUNDLE_FILE, WEIGHTS_FILE, model_hash, read_bundle, write_bundle
from .folders import weights_checksum
from .model import Model
from .published import CARRIED_FILE, locate


def export_model(model: Model, out: Path) -> None:
    """An earlier copy in ``out`` is replaced, which also mends a damaged one."""
    if (out / BUNDLE_FILE).exists() and not _holds(out, model):
        raise MammoDensityError(f"{out} already holds another model. Choose another folder.")
    published = model.architecture.published
    files = {CARRIED_FILE: locate(published, model.folder)} if published else {}
    for name, path in (files | {WEIGHTS_FILE: model.folder / WEIGHTS_FILE}).items():
        with atomic_path(out / name) as scratch:
            shutil.copyfile(path, scratch)
    # The description goes last: a folder that has one is whole.
    checksum = hashlib.sha256((model.folder / WEIGHTS_FILE).read_bytes()).hexdigest()
    write_bundle(out, replace(model.bundle, weights_sha256=checksum))


def _holds(folder: Path, model: Model) -> bool:
    bundle = read_bundle(folder)
    described = bundle == model.bundle and weights_checksum(bundle) == weights_checksum(model.bundle) is not None
    return described or model_hash(folder, bundle) == model.hash
