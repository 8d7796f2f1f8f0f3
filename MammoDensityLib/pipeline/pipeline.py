"""The one pipeline: files -> images -> network input -> raw outputs -> results."""

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, cast

from ..errors import MammoDensityError
from ..exams.lost_views import with_other_files
from ..exams.scan import Inventory, scan, scan_manifest
from ..io.mammogram import Exam, ImageInfo, info_of
from ..io.read import read_info
from ..io.tables.manifest import Manifest
from ..models.bundle import read_bundle
from ..models.device import parse_device
from ..models.folders import model_folders
from ..models.outputs import ExamOutputs, ImageOutputs
from ..profile.site_profile import read_profile
from ..progress import Progress, counter
from ..results import ExamResult, Preview, Result, Skipped
from ..storage.digests import code_digest, digest
from ..tissue.areas import with_percent
from .decode import Decoder, takes_raw
from .local import MOST_WORKERS, Notify, run_locally
from .model_cache import ModelChoice, Models, on_scale_of, portable, split_off_tissue
from .model_summary import summarise
from .safe_headers import read_info_safely
from .scoring import Scorer

PathLike = str | os.PathLike[str]

_MOST_WITH_PREVIEWS = 12


class Pipeline:
    """A model, a profile and options, ready for any number of runs.

    ``progress(done, total)`` counts images, and cancels the run by raising. ``previews`` are kept for runs of up
    to 12 exams. With ``scheduler``, the address of a Dask scheduler, the images are decoded and run there.
    """

    def __init__(
        self,
        model: PathLike | Sequence[PathLike] | None = None,
        profile: PathLike | None = None,
        device: str = "auto",
        *,
        level: float = 0.9,
        readout: str | None = None,
        force: bool = False,
        workers: int | None = None,
        previews: bool = False,
        scheduler: str | None = None,
        notify: Notify = None,
    ) -> None:
        if workers is not None and workers not in range(MOST_WORKERS + 1):
            raise MammoDensityError(f"The number of workers must be from 0 to {MOST_WORKERS}; found {workers!r}.")
        if not isinstance(cast(object, level), Real):
            raise MammoDensityError(f"The level must be a number, such as 0.9; found {level!r}.")
        parse_device(device)
        self.device, self.notify = device, notify
        profile_file = None if profile is None else Path(profile).expanduser()
        self.profile = read_profile(profile_file) if profile_file else None
        given = [model] if isinstance(model, str | os.PathLike) else model or ()
        area = self.profile.area if self.profile else None
        density, tissue = split_off_tissue(
            [Path(each).expanduser() for each in given], area.model_hash if area else None
        )
        self._tissue = on_scale_of(area, tissue)
        folders = model_folders(density, self.profile.model_hashes if self.profile else None)
        bundles = {head: read_bundle(folder) for head, folder in folders.items()}
        self.scorer = Scorer(bundles, self.profile, level, readout)
        self.summary = summarise(folders, self.profile, self._tissue)
        own = [file for folder in (*folders.values(), *given) for file in Path(folder).glob("*")]
        self.files = [*own, *filter(None, [profile_file])]
        self.force, self.workers, self.previews, self.scheduler = force, workers, previews, scheduler
        hashes = frozenset(self.summary.hashes.values())
        self._choice = ModelChoice(portable(folders.values()), hashes, digest(bundles), device)
        self._specs = tuple(dict.fromkeys(own.preprocessing for own in bundles.values() if not takes_raw(own)))
        self._raw_specs = tuple(dict.fromkeys(own.preprocessing for own in bundles.values() if takes_raw(own)))
        self.features = False
        self._known: Mapping[str, ImageOutputs] = {}
        self._scanning: dict[str, Any] = {"force": force, "raw": not self._specs, "raw_twins": bool(self._raw_specs)}

    @cached_property
    def models(self) -> Models:
        """The model of each head. Loading waits until it is needed, so that decoding can start first."""
        return self._choice.load()

    def check_resources(self) -> None:
        """Refuse a device or a cluster that is not there now, and not after a long scan."""
        if self.scheduler:
            from .dask_cluster import connect

            connect(self.scheduler).close()
        elif self._choice.device not in ("auto", "cpu"):
            self._choice.load()

    def knowing(self, images: Mapping[str, ImageOutputs]) -> "Pipeline":
        """A pipeline that reads no file at these paths, and takes what this model gave for them before."""
        other = copy(self)
        other._known = images
        return other

    def on_own_scale(self, image: ImageOutputs) -> ImageOutputs:
        """With the area that this site profile gives, whichever one it was measured under."""
        if image.area is None or image.model_percent_dense is None:
            return image
        return replace(
            image, area=with_percent(image.area, 100 * self._tissue.scale.share(image.model_percent_dense / 100))
        )

    def read_header(self, path: str) -> ImageInfo:
        if path in self._known:
            return self._known[path].info
        return read_info(path) if self.workers == 0 else read_info_safely(path)

    def scan(self, sources: Any, progress: Progress | None = None) -> Inventory:
        return scan(sources, progress=progress, read=self.read_header, **self._scanning)

    def scan_manifest(self, manifest: Manifest, progress: Progress | None = None) -> Inventory:
        return scan_manifest(manifest, progress=progress, read=self.read_header, **self._scanning)

    def outputs(
        self, exams: Sequence[Exam], progress: Progress | None = None, *, areas: bool = True
    ) -> Iterator[ExamOutputs]:
        """The networks' outputs for each exam, in order."""
        return self.stream(
            exams, self.previews, counter(progress, sum(len(exam.images) for exam in exams)), areas=areas
        )

    def run(self, inventory: Inventory, progress: Progress | None = None) -> Result:
        """The result, in memory. ``cohort.resumable`` has the run for long ones."""
        outputs = list(self.outputs(inventory.exams, progress))
        exams = tuple(self.scorer.score(exam) for exam in outputs if exam.images)
        return Result(self.summary, exams, (*inventory.skipped, *(row for exam in outputs for row in exam.left_out)))

    def keeps_previews(self, exams: Sequence[Exam]) -> bool:
        return self.previews and len(exams) <= _MOST_WITH_PREVIEWS

    def previews_of(self, exam: Exam) -> dict[str, Preview]:
        """By path, for an exam whose run did not keep them."""
        [outputs] = self.stream([exam], True, lambda: None)
        return {image.info.path: image.preview for image in outputs.images if image.preview}

    def decoder(self, previews: bool, *, areas: bool = False) -> Decoder:
        return Decoder(self._specs, previews, Path.cwd(), self._raw_specs, self._tissue if areas else None)

    def stream(
        self, exams: Sequence[Exam], previews: bool, tick: Callable[[], None], *, areas: bool = True
    ) -> Generator[ExamOutputs, None, None]:
        known = self._known
        new = (
            [replace(e, images=tuple(i for i in e.images if info_of(i).path not in known)) for e in exams]
            if known
            else exams
        )
        with closing(self._images(new, self.decoder(previews, areas=areas))) as stream:
            for exam in exams:
                outcomes = []
                for info in map(info_of, exam.images):
                    kept = known.get(info.path)
                    outcomes.append(self.on_own_scale(replace(kept, info=info)) if kept else next(stream))
                    tick()
                decoded = [each for each in outcomes if isinstance(each, ImageOutputs)]
                images, copies = (tuple(decoded), ()) if self.force else _without_copies(decoded)
                failed = (
                    (source, each)
                    for source, each in zip(exam.images, outcomes, strict=True)
                    if isinstance(each, Skipped)
                )
                skipped = tuple(row for source, fault in failed for row in with_other_files(source, fault))
                yield ExamOutputs(exam.id, exam.patient_id, images, skipped, len(exam.lost), copies)

    def _images(self, exams: Sequence[Exam], decoder: Decoder) -> Generator[ImageOutputs | Skipped, None, None]:
        if self.scheduler:
            from .dask_cluster import run_on_cluster

            return run_on_cluster(exams, decoder, self._choice, self.scheduler, self.notify)
        return run_locally(exams, decoder, lambda: self.models, self.workers, self.notify)

    def settings(self) -> str:
        """Everything but an exam's own files that its result depends on."""
        options = (self.scorer.level, self.scorer.readout, self.force, self._choice.device)
        return digest(code_digest(), self.summary, self._choice.description, self.profile, options)


def _without_copies(images: Sequence[ImageOutputs]) -> tuple[tuple[ImageOutputs, ...], tuple[Skipped, ...]]:
    """Files with one SOP Instance UID are one image only if their pixels are the same too."""
    first: dict[object, ImageOutputs] = {}
    copies = []
    for image in images:
        info = image.info
        key = info.sop_instance_uid or id(image), info.laterality, info.view, image.pixel_hash
        if (original := first.setdefault(key, image)) is not image:
            copies += [Skipped(path, f"is a duplicate of {original.info.path}") for path in info.files]
    return tuple(first.values()), tuple(copies)


def with_features(exam: ExamResult, outputs: ExamOutputs) -> ExamResult:
    """Of two models, those of the BI-RADS one."""
    pairs = zip(exam.images, outputs.images, strict=True)
    return replace(exam, images=tuple(replace(image, features=own.features[min(own.features)]) for image, own in pairs))


def without_previews(exam: ExamResult) -> ExamResult:
    return replace(exam, images=tuple(replace(image, preview=None) for image in exam.images))
