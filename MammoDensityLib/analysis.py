"""The one pipeline: files -> images -> network input -> raw outputs -> results."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from .adaptation.profile import read_profile
from .cohort.decode import Decoder
from .cohort.evidence_folder import EvidenceFolder
from .cohort.headers import read_info_safely
from .cohort.journal import Journal, code_digest, digest, exam_key, open_journal, stamps
from .cohort.loading import ModelChoice, portable, warm_models
from .cohort.local import MOST_WORKERS, run_locally
from .cohort.spool import collect
from .errors import MammoDensityError
from .io.exams import Inventory, scan, scan_manifest
from .io.mammogram import Exam, Mammogram
from .io.read import read_info
from .models.bundle import read_bundle
from .models.selection import model_folders, summarise
from .outputs import ExamOutputs, ImageOutputs
from .results import ExamResult, Preview, Result, Skipped
from .scoring import Scorer

if TYPE_CHECKING:
    from .cohort.infer import Models
    from .io.manifest import Manifest

PathLike = str | os.PathLike[str]
Progress = Callable[[int, int], None]

_MOST_WITH_PREVIEWS = 12


class Analyzer:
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
    ) -> None:
        if workers is not None and not 0 <= workers <= MOST_WORKERS:
            raise MammoDensityError(f"The number of workers must be from 0 to {MOST_WORKERS}; found {workers}.")
        self.profile = None if profile is None else read_profile(Path(profile).expanduser())
        folders = model_folders(model, self.profile)
        bundles = {head: read_bundle(folder) for head, folder in folders.items()}
        self.scorer = Scorer(bundles, self.profile, level, readout)
        self.summary = summarise(folders, self.profile)
        self.force, self.workers, self.previews, self.scheduler = force, workers, previews, scheduler
        hashes = frozenset(self.summary.hashes.values())
        self._choice = ModelChoice(portable(folders.values()), hashes, digest(bundles), device)
        self._specs = tuple(dict.fromkeys(bundle.preprocessing for bundle in bundles.values()))
        self._read_header = read_info if workers == 0 else read_info_safely
        self._raw = all("raw" in bundle.training_data.kinds for bundle in bundles.values())

    @cached_property
    def models(self) -> "Models":
        """The model of each head. Loading imports torch, which takes seconds, so it waits until it is needed."""
        return warm_models(self._choice)

    def check_resources(self) -> None:
        """Refuse a device or a cluster that is not there now, and not after a long scan."""
        if self.scheduler:
            from .cohort.cluster import connect

            connect(self.scheduler).close()
        elif self._choice.device not in ("auto", "cpu"):
            warm_models(self._choice)

    def scan(self, sources: Iterable[PathLike | Mammogram], progress: Progress | None = None) -> Inventory:
        return scan(sources, force=self.force, raw=self._raw, progress=progress, read=self._read_header)

    def scan_manifest(self, manifest: "Manifest", progress: Progress | None = None) -> Inventory:
        return scan_manifest(manifest, force=self.force, raw=self._raw, progress=progress, read=self._read_header)

    def outputs(self, exams: Sequence[Exam], progress: Progress | None = None) -> Iterator[ExamOutputs]:
        """The networks' outputs for each exam, in order."""
        return self._outputs(exams, self.previews, _counter(progress, exams))

    def run(
        self,
        inventory: Inventory,
        progress: Progress | None = None,
        *,
        journal: Path | None = None,
        evidence: EvidenceFolder | None = None,
    ) -> Result:
        """Each exam goes into ``journal`` as it is finished, and those that are already there are not run again."""
        skipped = list(inventory.skipped)
        with open_journal(journal) if journal else nullcontext() as opened:
            results = self._results(inventory.exams, skipped, progress, opened, evidence)
            with closing(results):
                exams = collect(results)
        return Result(self.summary, exams, tuple(skipped))

    def previews_of(self, exam: Exam) -> dict[str, Preview]:
        """By path, for an exam whose run did not keep them."""
        [outputs] = self._outputs([exam], True, lambda: None)
        return {image.info.path: image.preview for image in outputs.images if image.preview}

    def _results(
        self,
        exams: Sequence[Exam],
        skipped: list[Skipped],
        progress: Progress | None,
        journal: Journal | None,
        evidence: EvidenceFolder | None,
    ) -> Generator[ExamResult, None, None]:
        """An exam that lost an image stays out of the journal, since the next run may be able to read it."""
        settings = self._settings() if journal else ""
        keys = [exam_key(exam, settings) if journal else None for exam in exams]

        def entry(index: int) -> str:
            return digest(keys[index], stamps(evidence.paths(exams[index]))) if evidence else keys[index] or ""

        found = {index: name for index in range(len(exams)) if journal and (name := entry(index)) in journal}
        left = [exam for index, exam in enumerate(exams) if index not in found]
        keep_previews = self.previews and len(exams) <= _MOST_WITH_PREVIEWS
        tick = _counter(progress, left, done=sum(len(exams[index].images) for index in found))
        with closing(self._outputs(left, keep_previews or evidence is not None, tick)) as stream:
            for index, key in enumerate(keys):
                if journal and index in found:
                    yield journal[found[index]]
                    continue
                outputs = next(stream)
                skipped += outputs.skipped
                if outputs.images:
                    result = self.scorer.score(outputs)
                    written = evidence is None or evidence.write(result, isolated=self.workers != 0)
                    if journal and key and written and not outputs.skipped:
                        journal.append(entry(index), result)
                    yield result if keep_previews else _without_previews(result)

    def _outputs(
        self, exams: Sequence[Exam], previews: bool, tick: Callable[[], None]
    ) -> Generator[ExamOutputs, None, None]:
        with closing(self._images(exams, Decoder(self._specs, previews, Path.cwd()))) as stream:
            for exam in exams:
                outcomes = []
                for _ in exam.images:
                    outcomes.append(next(stream))
                    tick()
                images = tuple(each for each in outcomes if isinstance(each, ImageOutputs))
                skipped = tuple(each for each in outcomes if isinstance(each, Skipped))
                yield ExamOutputs(exam.id, exam.patient_id, images, skipped)

    def _images(self, exams: Sequence[Exam], decoder: Decoder) -> Generator[ImageOutputs | Skipped, None, None]:
        if self.scheduler:
            from .cohort.cluster import run_on_cluster

            return run_on_cluster(exams, decoder, self._choice, self.scheduler)
        return run_locally(exams, decoder, lambda: self.models, self.workers)

    def _settings(self) -> str:
        """Everything but an exam's own files that its result depends on."""
        options = (self.scorer.level, self.scorer.readout, self.force, self._choice.device)
        return digest(code_digest(), self.summary, self._choice.description, self.profile, options)


def _counter(progress: Progress | None, exams: Sequence[Exam], done: int = 0) -> Callable[[], None]:
    """Report where a run starts, and return what reports one more image."""
    if progress is None:
        return lambda: None
    total, counts = done + sum(len(exam.images) for exam in exams), count(done + 1)
    progress(done, total)
    return lambda: progress(next(counts), total)


def _without_previews(exam: ExamResult) -> ExamResult:
    return replace(exam, images=tuple(replace(image, preview=None) for image in exam.images))


def analyze(
    paths: PathLike | Mammogram | Iterable[PathLike | Mammogram],
    model: PathLike | Sequence[PathLike] | None = None,
    profile: PathLike | None = None,
    device: str = "auto",
    *,
    level: float = 0.9,
    readout: str | None = None,
    force: bool = False,
    workers: int | None = None,
) -> Result:
    """Measure the density of the exams in files, folders or :class:`Mammogram` objects.

    The arguments mean what the options of ``mammodensity analyze`` do. A file that cannot be used goes into
    ``Result.skipped`` with its reason; a bad model, profile or option raises :class:`MammoDensityError`. The model
    stays loaded between calls, and a script needs no ``__main__`` guard.

    >>> result = analyze("exam/")
    >>> result.exams[0].birads.prediction_set
    ('b', 'c')
    """
    analyzer = Analyzer(model, profile, device, level=level, readout=readout, force=force, workers=workers)
    sources = [paths] if isinstance(paths, str | os.PathLike | Mammogram) else paths
    return analyzer.run(analyzer.scan(sources))
