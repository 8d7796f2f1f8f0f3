"""Files to volumes, one for each mammogram. The library decodes them, so what it can analyse also loads."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.results import Skipped
from MammoDensityLib.worker.loading import decode_image, find_images, identity
from MammoDensityLib.worker.protocol import Reply, Request, Volume, voxels_file

from ..client import WorkerClient
from ..job import Job
from ..wording import image_name
from .hanging import hang
from .hierarchy import put_under_study, study_tag, unique_name
from .images import ROLE, Image, set_window, write_record
from .stored import Node, remove_node

Conclude = Callable[[list[Image], list[Skipped]], Any]


@cache
def decoder() -> WorkerClient:
    """Decoders hold Python's lock for seconds, so they get a process: not the model's, which may be busy for hours."""
    return WorkerClient()


def load_now(
    paths: Iterable[str], present: Iterable[Image], progress: Callable[[int, int], None] = lambda done, total: None
) -> tuple[list[Image], list[Skipped]]:
    """The images in files and folders, decoded in this process. Those that are ``present`` are not loaded again."""
    known, found = _by_identity(present), find_images(paths)
    new, skipped = [info for info in found.images if identity(info) not in known], found.skipped
    for done, info in enumerate(new):
        progress(done, len(new))
        try:
            known[identity(info)] = image = _add_image(*decode_image(info))
            put_under_study(image.node, info)
        except UnusableImageError as error:
            skipped.append(Skipped(info.path, str(error)))
    return [known[key] for key in map(identity, found.images) if key in known], skipped


def start_loading(
    paths: Sequence[str], present: Iterable[Image], arrived: Callable[[Image], None], conclude: Conclude, sketch: bool
) -> Job:
    """The same while the window lives. With ``sketch``, a small picture of the first image hangs until it arrives."""
    known = _by_identity(present)
    sketches: list[Node] = []

    def hear(reply: Reply, scratch: str) -> None:
        if reply.volume is None:
            return
        file = voxels_file(scratch, reply.done)
        voxels = np.load(file)
        file.unlink()
        if reply.done == 0:
            sketches.append(_hang_sketch(reply.volume, voxels))
        else:
            known[identity(reply.volume.info)] = image = _add_image(reply.volume, voxels)
            arrived(image)
            remove_sketch()

    def remove_sketch() -> None:
        while sketches:
            remove_node(sketches.pop())

    def end(answer: dict[str, Any], scratch: str) -> Any:
        images = [known[key] for key in answer["images"] if key in known]
        return conclude(images, [Skipped(**item) for item in answer["skipped"]])

    request = Request("load", arguments={"paths": paths, "present": [*known], "sketch": sketch})
    job = decoder().submit(request, end, hear=hear, ends_with_scene=True)
    job.watch(lambda job: None if job.running else remove_sketch())
    return job


def _add_image(volume: Volume, voxels: np.ndarray) -> Image:
    info = volume.info
    rows_mm, columns_mm = info.spacing_mm or (1, 1)
    to_ras = np.diag([-columns_mm, -rows_mm, 1.0, 1.0])
    node = slicer.util.addVolumeFromArray(voxels[None], to_ras, unique_name(f"{image_name(info)} {study_tag(info)}"))
    if info.sop_instance_uid:
        node.SetAttribute("DICOM.instanceUIDs", info.sop_instance_uid)
    write_record(node, volume)
    image = Image(node, volume)
    set_window(image)
    return image


def _hang_sketch(volume: Volume, picture: np.ndarray) -> Node:
    node = slicer.util.addVolumeFromArray(picture[None], np.diag([-1.0, -1, 1, 1]), _("Loading…"))
    node.SetAttribute(ROLE, "sketch")
    node.SaveWithSceneOff()
    set_window(Image(node, volume))
    hang([Image(node, volume)])
    return node


def _by_identity(images: Iterable[Image]) -> dict[str, Image]:
    return {identity(image.volume.info): image for image in images}
