"""The one pipeline: files -> images -> network input -> raw outputs -> results."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .cohort.decode import Decoded, decode
from .cohort.infer import infer
from .io.mammogram import Exam, Mammogram
from .outputs import ExamOutputs
from .results import Result, Skipped
from .uncertainty.conformal import check_level

if TYPE_CHECKING:
    from .io.exams import Inventory
    from .io.manifest import Manifest

PathLike = str | os.PathLike[str]
Progress = Callable[[int, int], None]


class Analyzer:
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
    ) -> None:
        from .models.selection import load_models, summarise
        from .scoring import Scorer

        check_level(level)
        self.profile = None
        if profile is not None:
            from .adaptation.profile import read_profile

            self.profile = read_profile(Path(profile))
        self.models = load_models(model, self.profile, device)
        bundles = {head: loaded.bundle for head, loaded in self.models.items()}
        self.scorer = Scorer(bundles, self.profile, level, readout)
        self.summary = summarise(self.models, self.profile)
        self.force, self.workers, self.previews = force, workers, previews
        self._specs = tuple(dict.fromkeys(bundle.preprocessing for bundle in bundles.values()))
        self._raw = all("raw" in bundle.training_data.kinds for bundle in bundles.values())

    def scan(self, sources: Iterable[PathLike | Mammogram]) -> "Inventory":
        from .io.exams import scan

        return scan(sources, force=self.force, raw=self._raw)

    def scan_manifest(self, manifest: "Manifest") -> "Inventory":
        from .io.exams import scan_manifest

        return scan_manifest(manifest, force=self.force, raw=self._raw)

    def outputs(self, exams: Sequence[Exam], progress: Progress | None = None) -> Iterator[ExamOutputs]:
        done, total = 0, sum(len(exam.images) for exam in exams)
        for exam in exams:
            decoded = [decode(source, self._specs, self.previews) for source in exam.images]
            usable = [item for item in decoded if isinstance(item, Decoded)]
            skipped = tuple(item for item in decoded if isinstance(item, Skipped))
            images = infer(self.models, usable) if usable else []
            done += len(exam.images)
            if progress:
                progress(done, total)
            yield ExamOutputs(exam.id, exam.patient_id, tuple(images), skipped)

    def run(self, inventory: "Inventory", progress: Progress | None = None) -> Result:
        exams, skipped = [], list(inventory.skipped)
        for outputs in self.outputs(inventory.exams, progress):
            skipped += outputs.skipped
            if outputs.images:
                exams.append(self.scorer.score(outputs))
        return Result(self.summary, tuple(exams), tuple(skipped))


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
    analyzer = Analyzer(model, profile, device, level=level, readout=readout, force=force, workers=workers)
    sources = [paths] if isinstance(paths, str | os.PathLike | Mammogram) else paths
    return analyzer.run(analyzer.scan(sources))
