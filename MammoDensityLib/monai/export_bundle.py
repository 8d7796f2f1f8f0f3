"""A MONAI bundle around a self-contained model folder."""

import json
import sys
from pathlib import Path
from typing import Any

import monai
import numpy as np
import torch

from ..categories import CATEGORIES, RESEARCH_ONLY
from ..errors import MammoDensityError
from ..models.bundle import BUNDLE_FILE, model_hash, read_bundle
from ..models.export import export_model
from ..models.model import Model
from ..storage.atomic import atomic_path
from ..version import __version__
from .density_network import DensityNetwork, output_parts

_SCHEMA = "https://github.com/Project-MONAI/MONAI-extra-test-data/releases/download/0.8.1/meta_schema_20240725.json"
_OURS = "MammoDensityLib.monai"
_INFERENCE = {
    "imports": ["$import pathlib"],
    "dataset_dir": "$@bundle_root + '/images'",
    "output_dir": "$@bundle_root + '/eval'",
    "model_dir": "$@bundle_root + '/models'",
    "profile": None,
    "level": 0.9,
    "device": "$torch.device('cuda:0' if torch.cuda.is_available() else 'cpu')",
    "datalist": "$[{'image': str(path)} for path in sorted(pathlib.Path(@dataset_dir).rglob('*')) if path.is_file()]",
    "network_def": {"_target_": f"{_OURS}.DensityNetwork", "model": "@model_dir"},
    "network": "$@network_def.to(@device)",
    "preprocessing": {"_target_": f"{_OURS}.LoadMammogramd", "keys": "image", "model": "@model_dir"},
    "dataset": {"_target_": "Dataset", "data": "@datalist", "transform": "@preprocessing"},
    "inferer": {"_target_": "SimpleInferer"},
    "postprocessing": {
        "_target_": f"{_OURS}.ScoreMammogramd",
        "keys": "pred",
        "model": "@model_dir",
        "profile": "@profile",
        "level": "@level",
    },
    "evaluator": {
        "_target_": f"{_OURS}.DensityEvaluator",
        **{name: f"@{name}" for name in ("dataset", "network", "inferer", "postprocessing", "device")},
        "output": "$@output_dir + '/predictions.json'",
    },
    "run": ["$@evaluator.run()"],
}
_README = """# MammoDensity: {name} {version}

{notice} Trained on: {data}. Licence: {licence}

With `mammodensity` and `fire` installed, this writes each image's scores to `eval/predictions.json`:

    python -m monai.bundle run --config_file configs/inference.json --dataset_dir IMAGES

`--profile` takes a site profile. Once the bundle has moved, MONAI's other commands need `--bundle_root`.
`models/` is also a model folder for `mammodensity analyze --model`, which combines an exam's views.
The network reads that folder's checked safetensors; `model.pt` is a copy for MONAI's `load` and exporters.
"""


def export_bundle(model: Model, out: Path) -> None:
    folder, bundle = out / "models", model.bundle
    root = {"_target_": f"{_OURS}.find_bundle", "exported_to": str(out.absolute()), "wanted_hash": model.hash}
    files = {
        "LICENSE": f"{bundle.licence}\n",
        "docs/README.md": _README.format(
            name=bundle.name,
            version=bundle.version,
            notice=RESEARCH_ONLY,
            data=bundle.training_data.description,
            licence=bundle.licence,
        ),
        "configs/inference.json": _json({"bundle_root": root, **_INFERENCE}),
        "configs/metadata.json": _json(_metadata(model)),
    }
    taken = [name for name in (*files, "models/model.pt") if (out / name).exists()]
    if taken and not (folder / BUNDLE_FILE).exists():
        raise MammoDensityError(f"{out} already holds a {taken[0]} that is not ours. Choose another folder.")
    export_model(model, folder)
    with atomic_path(folder / "model.pt") as scratch, scratch.open("wb") as file:
        torch.save(DensityNetwork(folder).state_dict(), file)
    for name, text in files.items():
        with atomic_path(out / name) as scratch:
            scratch.write_text(text, encoding="utf-8")


def find_bundle(exported_to: str, wanted_hash: str) -> str:
    """The folder of the bundle with this model. MONAI tells a configuration where it lies in one way only:
    ``run`` puts the folder second on Python's path.
    """
    for root in (*sys.path[1:2], ".", exported_to):
        folder = Path(root, "models")
        if (folder / BUNDLE_FILE).is_file() and model_hash(folder, read_bundle(folder)) == wanted_hash:
            return root
    raise MammoDensityError(f"The bundle is no longer in {exported_to}. Give its folder as --bundle_root.")


def _metadata(model: Model) -> dict[str, Any]:
    bundle, parts, channels = model.bundle, output_parts(model), model.architecture.channels
    meanings = {"birads": f"BI-RADS logits ({', '.join(CATEGORIES)})", "vas": "VAS logits", "features": "features"}
    tensor = {"dtype": "float32", "value_range": [], "is_patch_data": False}
    image = {
        "type": "image",
        "format": "magnitude",
        "modality": "MG",
        "num_channels": channels,
        "spatial_shape": [bundle.preprocessing.rows, bundle.preprocessing.columns],
        "channel_def": dict(enumerate(("the prepared mammogram", "the breast's mask")[:channels])),
    }
    prediction = {
        "type": "tuples",
        "format": "logits and features",
        "num_channels": parts["features"].stop,
        "spatial_shape": [],
        "channel_def": {f"{part.start}-{part.stop - 1}": meanings[name] for name, part in parts.items()},
    }
    return {
        "schema": _SCHEMA,
        "name": f"MammoDensity {bundle.name}",
        "version": __version__,
        "monai_version": monai.__version__,
        "pytorch_version": str(torch.__version__).partition("+")[0],
        "numpy_version": np.__version__,
        "required_packages_version": {"mammodensity": __version__},
        "task": "Mammographic density",
        "description": " ".join((f"The model {bundle.name} {bundle.version}.", *bundle.notes)),
        "authors": "The MammoDensity contributors",
        "copyright": bundle.licence,
        "data_source": bundle.training_data.description,
        "intended_use": RESEARCH_ONLY,
        "network_data_format": {"inputs": {"image": image | tensor}, "outputs": {"pred": prediction | tensor}},
    }


def _json(document: object) -> str:
    return json.dumps(document, indent=2) + "\n"
