"""Weights that others published: fetched from their hub once, checked, and then read from the cache."""

import hashlib
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import DownloadError, MammoDensityError
from ..storage.atomic import atomic_path

_FILE = "model.safetensors"
_BACKBONE = "backbone."
CARRIED_FILE = "published.safetensors"
_CARRY_IN = (
    "On the command line, run `mammodensity export-model --out DIR` on a connected machine, carry DIR in, "
    "and pass it with --model."
)


@dataclass(frozen=True)
class Published:
    repository: str
    revision: str
    sha256: str
    size_mb: int

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{_FILE}"


DINOV2_SMALL = Published(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    88,
)
RESNET18 = Published(
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    47,
)


def read_backbone(published: Published, folder: Path, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Of an encoder's tensors, those that were published."""
    from safetensors import safe_open  # Slicer reads the rest of this file before it has installed anything.

    with safe_open(locate(published, folder), "np") as file:
        ours = (name for name in names if name.startswith(_BACKBONE))
        return {name: file.get_tensor(published_name(name.removeprefix(_BACKBONE))) for name in ours}


def published_name(name: str) -> str:
    return name.replace("layers", "encoder.layer")


def locate(published: Published, folder: Path) -> Path:
    """The copy that a self-contained model folder carries, or else the hub's."""
    carried = folder / CARRIED_FILE
    if not carried.is_file():
        return fetch(published)
    if fault := _fault(carried, published):
        raise MammoDensityError(f"{fault} Copy the folder again, or delete that file to have it downloaded.")
    return carried


def fetch(published: Published) -> Path:
    """The checked file. A damaged one in the cache is downloaded again."""
    path = _download(published)
    if fault := _fault(path, published):
        _discard(path, fault)
        path = _download(published, "Its cached copy was damaged, and has been removed. ")
        if fault := _fault(path, published):
            _discard(path, fault)
            raise DownloadError(f"{fault} It was just downloaded, so a proxy may have changed it. {_CARRY_IN}")
    return path


def cached_file(published: Published) -> Path:
    """The cache's layout is documented. Looking there first saves loading the hub's client, a fifth of a second."""
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE, "--".join(["models", *published.repository.split("/")]))
    return repository / "snapshots" / published.revision / _FILE


def put_in_cache(path: Path, published: Published) -> None:
    """A file that the user got from ``published.url``."""
    if not path.is_file():
        raise MammoDensityError(f"{path} is not a file.")
    if fault := _fault(path, published):
        raise MammoDensityError(f"{fault} Download {published.url} again, and let it finish.")
    with atomic_path(cached_file(published)) as scratch:
        shutil.copyfile(path, scratch)


def _download(published: Published, remark: str = "") -> Path:
    if (cached := cached_file(published)).is_file():
        return cached
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_DISABLE_TELEMETRY = True  # Its environment variable is read only once, on import.
    try:
        return Path(hf_hub_download(published.repository, _FILE, revision=published.revision, token=False))
    except Exception as error:  # The client passes on the errors of whichever HTTP library it uses.
        raise DownloadError(
            f"Cannot download {published.repository} from huggingface.co ({error}). {remark}{_CARRY_IN}"
        ) from error


def _discard(path: Path, fault: str) -> None:
    """The cache's file is a link to a blob. With only the link gone, the client would link to the same blob again."""
    files = [*dict.fromkeys((path.resolve(), path))]
    try:
        for file in files:
            file.unlink(missing_ok=True)
    except OSError as error:
        listed = " and ".join(map(str, files))
        raise MammoDensityError(f"{fault} Delete {listed}, and run again ({error.strerror}).") from error


def _fault(path: Path, published: Published) -> str | None:
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found == published.sha256:
        return None
    return f"{path} is not the published {published.repository}: expected SHA-256 {published.sha256}, found {found}."
