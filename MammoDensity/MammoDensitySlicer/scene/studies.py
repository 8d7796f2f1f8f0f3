"""The scene's mammograms, grouped into studies. Only a header or the user puts two images together."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from uuid import uuid4

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.results import Skipped
from MammoDensityLib.worker.protocol import Volume

from ..wording import count
from .adoption import adopt, candidate_nodes, unstack
from .images import Image

_JOINED = "scene-exam-"


@dataclass(frozen=True)
class Study:
    """The images of one patient's exam, as they were when the scene was surveyed."""

    images: tuple[Image, ...]

    @property
    def patient_id(self) -> str | None:
        return self.images[0].volume.info.patient_id

    @property
    def node_ids(self) -> list[str]:
        return [image.node.GetID() for image in self.images]

    @property
    def loose(self) -> bool:
        """Whether no header ties its images to a patient or a study, so that the user says which belong together."""
        return self.patient_id is None and (self.images[0].volume.info.exam_id or _JOINED).startswith(_JOINED)

    @property
    def title(self) -> str:
        first = self.images[0]
        who = f"Patient {self.patient_id}" if self.patient_id else first.node.GetName()
        return " · ".join(filter(None, (who, first.volume.info.study_date, count(len(self.images), "image"))))

    def volumes(self) -> tuple[Volume, ...]:
        """The records, each with a path of its own, by which a result names it."""
        volumes, taken = [], set()
        for number, image in enumerate(self.images, 1):
            path = image.volume.info.path
            path = f"{path} ({number})" if path in taken else path
            taken.add(path)
            volumes.append(replace(image.volume, info=replace(image.volume.info, path=path)))
        return tuple(volumes)

    def fingerprint(self) -> str:
        """Changes with anything in the scene that could change the result, and not with saving and reopening."""
        parts = []
        for image in self.images:
            info = image.volume.info
            parts.append(f"{image.checksum} {info.laterality} {info.view} {image.volume.used}")
        return "; ".join(sorted(parts))


@dataclass(frozen=True)
class Survey:
    """``others`` are the volumes that are no mammograms, with the reasons."""

    studies: tuple[Study, ...]
    others: tuple[Skipped, ...]

    @property
    def images(self) -> list[Image]:
        return [image for study in self.studies for image in study.images]

    def study_of(self, node_ids: Iterable[str]) -> Study | None:
        """The study of the first of these nodes that is in one."""
        homes = {node_id: study for study in self.studies for node_id in study.node_ids}
        return next((homes[node_id] for node_id in node_ids if node_id in homes), None)


def survey() -> Survey:
    images, refused = [], []
    for node in candidate_nodes():
        try:
            images.append(adopt(node))
        except MammoDensityError as error:
            refused.append((node, error))
    others = []
    for node, reason in refused:
        try:
            views = unstack(node, images)
        except MammoDensityError as error:
            views, reason = [], error
        images += [view for view in views if view not in images]
        if not views:
            others.append(Skipped(node.GetName(), str(reason)))
    groups = defaultdict(list)
    for image in images:
        info = image.volume.info
        groups[info.patient_id, info.exam_id or image.node.GetID()].append(image)
    return Survey(tuple(Study(tuple(group)) for group in groups.values()), tuple(others))


def join(images: Iterable[Image]) -> None:
    """Make images without headers one exam, apart from any that they were in."""
    images = list(images)
    for image in images:
        if not Study((image,)).loose:
            raise MammoDensityError(f"{image.node.GetName()} belongs to the study that its header names.")
    exam_id = _JOINED + uuid4().hex[:12]
    for image in images:
        image.edit(exam_id=exam_id)
