"""Weights that others published: fetched from their hub once, checked, and then read from the cache."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from ..errors import MammoDensityError

_FILE = "model.safetensors"
CARRIED_FILE = "published.safetensors"


@dataclass(frozen=True)
class Published:
    repository: str
    revision: str
    sha256: str


DINOV2_SMALL = Published(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
RESNET18 = Published(
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)


def locate(published: Published, folder: Path) -> Path:
    """The copy that a self-contained model folder carries, or else the hub's."""
    carried = folder / CARRIED_FILE
    return checked(carried, published) if carried.is_file() else fetch(published)


def fetch(published: Published) -> Path:
    """The checked file. With a pinned revision, the hub's client answers from its cache without the network."""
    from huggingface_hub import hf_hub_download

    try:
        path = Path(hf_hub_download(published.repository, _FILE, revision=published.revision))
    except Exception as error:  # The client passes on the errors of whichever HTTP library it uses.
        raise MammoDensityError(
            f"Cannot download {published.repository} from huggingface.co ({error}). Where downloads are blocked, run "
            "`mammodensity export-model --out DIR` on a connected machine, carry DIR in, and pass it with --model."
        ) from error
    return checked(path, published)


def checked(path: Path, published: Published) -> Path:
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != published.sha256:
        raise MammoDensityError(
            f"{path} is not the published {published.repository}: expected SHA-256 {published.sha256}, found {found}. "
            "Delete it and fetch it again."
        )
    return path
