"""The scene's mammograms, grouped into studies. Only a header or the user puts two images together."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from uuid import uuid4

import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.exams.visits import visits_of
from MammoDensityLib.exams.women import without_placeholders
from MammoDensityLib.io.read import read_info
from MammoDensityLib.results import Skipped
from MammoDensityLib.worker.loading import needless_projections
from MammoDensityLib.worker.protocol import Volume

from ..wording import skip_line
from .adoption import adopt, candidate_nodes, stacked_files
from .hierarchy import plain_name
from .images import ROLE, Image
from .loading import decoder, load_now
from .stored import Node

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
        who = _("Patient {id}").format(id=self.patient_id) if self.patient_id else plain_name(first.node)
        size = _("1 image") if len(self.images) == 1 else _("{count} images").format(count=len(self.images))
        return " · ".join(filter(None, (who, first.volume.info.study_date, size)))

    def volumes(self) -> tuple[Volume, ...]:
        """The records, each with a path of its own, by which a result names it."""
        volumes, taken = [], set()
        for number, image in enumerate(self.images, 1):
            path = image.volume.info.path
            path = f"{path} ({number})" if path in taken else path
            taken.add(path)
            volumes.append(
                replace(image.volume, info=replace(image.volume.info, path=path, spacing_mm=image.spacing_mm))
            )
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
    """``others`` are the volumes that are no mammograms, with the reasons. ``stacks`` hold some, in these files."""

    studies: tuple[Study, ...]
    others: tuple[Skipped, ...]
    stacks: tuple[tuple[Node, list[str]], ...] = ()

    def take_stacks(self) -> list[str]:
        """The files to load. Each stack is taken once, so that the user can delete what came of it."""
        for node, _files in self.stacks:
            node.SetAttribute(ROLE, "stack")
        return [file for _node, files in self.stacks for file in files]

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
    others, stacks = [], []
    for node, reason in refused:
        try:
            if files := stacked_files(node):
                _check_needed(files[0], images)
                stacks.append((node, files))
            else:
                others.append(Skipped(node.GetName(), str(reason)))
        except MammoDensityError as error:
            others.append(Skipped(node.GetName(), str(error)))
    visits = visits_of(without_placeholders([image.volume.info for image in images]), [each.node for each in images])
    studies = (Study(tuple(images[index] for index in visit.members)) for visit in visits)
    return Survey(tuple(studies), tuple(others), tuple(stacks))


def complete_survey() -> Survey:
    """For scripts, which must not get half a study: after the images on their way, and those inside stacks."""
    if job := decoder().job:
        with suppress(MammoDensityError):
            job.wait()
    found = survey()
    if not found.stacks:
        return found
    skipped = load_now(found.take_stacks(), found.images)[1]
    found = survey()
    return replace(found, others=(*found.others, *skipped))


def _check_needed(file: str, present: list[Image]) -> None:
    info = read_info(file)
    info = info if info.slice_number is None else replace(info, kind="projection")
    used = [image.volume.info for image in present if image.volume.used]
    if reason := needless_projections([info, *used]).get(0):
        raise MammoDensityError(reason)


def study_now(study: Study | None) -> Study:
    """A study as the scene has it now. With none named, the scene's only one."""
    found = survey() if study else complete_survey()
    if study is not None:
        present = (image.node.GetID() for image in study.images if slicer.mrmlScene.IsNodePresent(image.node))
        if now := found.study_of(present):
            return now
        raise MammoDensityError(_("The study is no longer in the scene."))
    if len(found.studies) > 1:
        raise MammoDensityError(_("The scene has {count} studies. Choose one.").format(count=len(found.studies)))
    if not found.studies:
        lines = [_("There is no mammogram in the scene. Load a study first."), *map(skip_line, found.others)]
        raise MammoDensityError("\n".join(lines))
    return found.studies[0]


def join(images: Iterable[Image]) -> None:
    """Make images without headers one exam, apart from any that they were in."""
    images = list(images)
    for image in images:
        if not Study((image,)).loose:
            message = _("{name} belongs to the study that its header names.")
            raise MammoDensityError(message.format(name=image.node.GetName()))
    exam_id = _JOINED + uuid4().hex[:12]
    for image in images:
        image.edit(exam_id=exam_id)
