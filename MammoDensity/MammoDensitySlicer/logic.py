"""Everything that the module does, without its panel. The public methods are for scripts too.

>>> logic = MammoDensityLogic()
>>> [study] = logic.load("/data/exam").studies
>>> logic.analyze(study).wait().exams[0].birads.prediction_set
('b', 'c')
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.results import Result, Skipped
from MammoDensityLib.worker.protocol import PREVIEWS_FILE, Request, voxels_file

from . import dependencies, preferences
from .client import WorkerClient
from .job import Job
from .scene.hanging import hang
from .scene.loading import load_paths
from .scene.results import Analysis, find_result, store_result
from .scene.studies import Study, join, survey
from .site_labels import SiteLabels
from .wording import skip_line

PathLike = str | os.PathLike[str]

_SUFFIXES = {"json": ".json", "csv": ".csv", "html": ".html", "sr": None}


@dataclass(frozen=True)
class Loaded:
    studies: tuple[Study, ...]
    skipped: tuple[Skipped, ...]


class MammoDensityLogic:
    """A method that needs the worker returns a :class:`Job` at once. Errors are ``MammoDensityError``."""

    def __init__(self) -> None:
        self.settings = preferences.load_settings()
        self.labels = SiteLabels(preferences.site_folder())
        self.worker = WorkerClient()

    def configure(self, *, remember: bool = False, **changes: Any) -> None:
        """Change ``models``, ``profile``, ``level``, ``readout`` or ``device``; ``remember`` outlasts this session."""
        if "models" in changes:
            changes["models"] = tuple(map(_absolute, _listed(changes["models"] or ())))
        if changes.get("profile"):
            changes["profile"] = _absolute(changes["profile"])
        self.settings = replace(self.settings, **changes)
        if remember:
            preferences.save_settings(self.settings)

    def load(
        self, paths: PathLike | Iterable[PathLike], progress: Callable[[int, int], None] = lambda done, total: None
    ) -> Loaded:
        """Load files and folders, and hang the last study among them."""
        images, skipped = load_paths([Path(_absolute(path)) for path in _listed(paths)], survey().images, progress)
        node_ids = {image.node.GetID() for image in images}
        studies = tuple(study for study in self.studies() if node_ids.intersection(study.node_ids))
        if studies:
            hang(studies[-1].images)
        return Loaded(studies, tuple(skipped))

    def studies(self) -> tuple[Study, ...]:
        return survey().studies

    def join(self, studies: Sequence[Study]) -> Study:
        """Declare that volumes without headers are views of one woman's exam."""
        join(image for study in studies for image in self._now(study).images)
        return self._now(studies[0])

    def result(self, study: Study | None = None) -> Result | None:
        """The study's stored result, unless its images have changed since."""
        stored = find_result(self._now(study))
        return stored.result if stored else None

    def analyze(self, study: Study | None = None) -> Job:
        """The job's value is the ``Result``, which also goes into a table node."""
        chosen, settings = self._now(study), self.settings
        self._prepare(dependencies.TO_ANALYZE)
        fingerprint = chosen.fingerprint()

        def send_voxels(scratch: str) -> None:
            for index, image in enumerate(chosen.images):
                if image.volume.used:
                    np.save(voxels_file(scratch, index), image.voxels)

        def store(answer: dict[str, Any], scratch: str) -> Result:
            result = Result.from_dict(answer)
            if not result.exams:
                raise MammoDensityError("\n".join(["No image could be analysed:", *map(skip_line, result.skipped)]))
            now = self._now(chosen)
            if now.node_ids != chosen.node_ids or now.fingerprint() != fingerprint:
                raise MammoDensityError("The study changed during the analysis, so its result was discarded.")
            previews = Path(scratch, PREVIEWS_FILE).read_bytes()
            return store_result(chosen, Analysis(fingerprint, settings, answer), previews).result

        job = self._submit(Request("analyze", settings, chosen.volumes()), store, send_voxels)
        scene = slicer.mrmlScene
        observer = scene.AddObserver(scene.StartCloseEvent, lambda caller, event: self.cancel())
        job.watch(lambda job: None if job.running else scene.RemoveObserver(observer))
        return job

    def export(self, kind: str, path: PathLike, study: Study | None = None) -> Job:
        """``kind`` is json, csv or html for a file, or sr for a folder that gets a DICOM structured report."""
        if kind not in _SUFFIXES:
            raise MammoDensityError(f"The kind of export is one of {', '.join(_SUFFIXES)}; found {kind!r}.")
        target, suffix = _absolute(path), _SUFFIXES[kind]
        if suffix and not target.lower().endswith(suffix):  # Which also keeps an image from being overwritten.
            raise MammoDensityError(f"The name of a {kind.upper()} file must end in {suffix}; found {target}.")
        stored = find_result(self._now(study))
        if stored is None:
            raise MammoDensityError("This study has no result to export. Analyze it first.")
        self._prepare(dependencies.TO_WRITE_PAGES if kind == "html" else ())
        request = Request("export", arguments={"kind": kind, "path": target, "result": stored.analysis.result})
        return self._submit(
            request,
            lambda answer, scratch: Path(target),
            lambda scratch: Path(scratch, PREVIEWS_FILE).write_bytes(stored.packed_previews),
        )

    def run_folder(self, folder: PathLike, out: PathLike, structured_reports: bool = False) -> Job:
        """Analyse every exam under ``folder`` into ``out``, resuming an interrupted run. The value is a summary."""
        if not Path(_absolute(folder)).is_dir():
            raise MammoDensityError(f"{folder} is not a folder.")
        self._prepare(dependencies.TO_ANALYZE + dependencies.TO_WRITE_PAGES)
        arguments = {"folder": _absolute(folder), "out": _absolute(out), "structured_reports": structured_reports}
        return self._submit(
            Request("folder", self.settings, arguments=arguments), lambda answer, scratch: answer["summary"]
        )

    def record_category(self, category: str | None, study: Study | None = None) -> None:
        """Add your own category for a study to the site's labels, or withdraw it with ``None``."""
        self.labels.record(self._now(study), category)

    def calibrate(self, table: PathLike | None = None, name: str = "My site") -> Job:
        """Fit a new site profile to a table, or to the recorded categories. It is not used until it is configured.

        The value has the ``profile``'s path, ``tables`` of figures before and after, ``warnings`` and ``skipped``.
        """
        if table is None and not self.labels.counts():
            raise MammoDensityError("No category is recorded yet. Record yours for some exams, or choose a table.")
        source = _absolute(table or self.labels.table)
        workbook = dependencies.TO_READ_WORKBOOKS if source.lower().endswith((".xlsx", ".xlsm")) else ()
        self._prepare(dependencies.TO_ANALYZE + workbook)
        out = str(preferences.site_folder() / f"profile-{datetime.now():%Y%m%d-%H%M%S}.json")
        arguments = {"table": source, "out": out, "name": name}
        return self._submit(
            Request("calibrate", replace(self.settings, profile=None), arguments=arguments),
            lambda answer, scratch: {**answer, "profile": out},
        )

    def cancel(self) -> None:
        """End the running job, if any, and the worker. The next job starts another."""
        self.worker.stop()

    def _now(self, study: Study | None) -> Study:
        """A study as the scene has it now. With none named, the scene's only one."""
        found = survey()
        if study is not None:
            present = (image.node.GetID() for image in study.images if slicer.mrmlScene.IsNodePresent(image.node))
            if now := found.study_of(present):
                return now
            raise MammoDensityError("The study is no longer in the scene.")
        if len(found.studies) > 1:
            raise MammoDensityError(f"The scene has {len(found.studies)} studies. Choose one.")
        if not found.studies:
            lines = ["There is no mammogram in the scene. Load a study first.", *map(skip_line, found.others)]
            raise MammoDensityError("\n".join(lines))
        return found.studies[0]

    def _prepare(self, packages: Sequence[str]) -> None:
        self.worker.check_idle()
        dependencies.ensure(packages)

    def _submit(
        self,
        request: Request,
        conclude: Callable[[dict[str, Any], str], Any],
        fill: Callable[[str], object] = lambda scratch: None,
    ) -> Job:
        """``fill`` and ``conclude`` get the scratch folder, which holds patients' pixels and goes with the job."""
        scratch = tempfile.mkdtemp(prefix="MammoDensity-")
        job = Job(lambda answer: conclude(answer, scratch))
        job.watch(lambda job: None if job.running else shutil.rmtree(scratch, ignore_errors=True))
        try:
            fill(scratch)
            self.worker.submit(replace(request, scratch=scratch), job)
        except OSError as error:
            job.fail(f"Cannot write to the temporary folder {scratch}: {error.strerror or error}")
        except MammoDensityError as error:
            job.fail(str(error))
        return job


def _listed(paths: PathLike | Iterable[PathLike]) -> Iterable[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def _absolute(path: PathLike) -> str:
    """The worker has another working directory."""
    return str(Path(path).expanduser().absolute())
