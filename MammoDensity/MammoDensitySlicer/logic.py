"""Everything that the module does, without its panel. The public methods are for scripts too.

>>> logic = MammoDensityLogic()
>>> [study] = logic.load("/data/exam").studies
>>> logic.analyze(study).wait().exams[0].birads.prediction_set
('b', 'c')
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from MammoDensityLib.cohort.reading_list import ReadingList
from MammoDensityLib.cohort.results_file import ResultsFile
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.results import Result, Skipped
from MammoDensityLib.worker.protocol import PREVIEWS_FILE, Request

from . import dependencies, exports, preferences
from .client import WorkerClient, send_voxels
from .job import Job
from .masks.corrections import Corrections
from .masks.mask_files import previews_with_edits
from .reading.session import Session
from .scene import loading
from .scene.hanging import hang
from .scene.hierarchy import put_under_study
from .scene.images import Image
from .scene.results import Analysis, StoredResult, find_result, store_result
from .scene.studies import Study, complete_survey, join, study_now, survey
from .site_labels import SiteLabels
from .wording import skip_line

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Loaded:
    studies: tuple[Study, ...]
    skipped: tuple[Skipped, ...]


class MammoDensityLogic(ScriptedLoadableModuleLogic):
    """A method that needs the worker returns a :class:`Job` at once. Errors are ``MammoDensityError``."""

    def __init__(self) -> None:
        ScriptedLoadableModuleLogic.__init__(self)
        dependencies.check_slicer()
        self.settings = preferences.scene_settings(self.getParameterNode())
        self._changes: dict[str, Any] = {}
        self.labels = SiteLabels(preferences.site_folder())
        self.worker = WorkerClient()
        self.masks = Corrections()
        self.while_installing: Callable[[], AbstractContextManager[object]] = nullcontext

    def take_scene_settings(self) -> None:
        """The panel does this whenever they change. A script's logic keeps its own until it asks."""
        settings = preferences.scene_settings(self.getParameterNode())
        if settings != self.settings:
            self.settings, self._changes = settings, {}

    def configure(self, *, remember: bool = False, **changes: Any) -> None:
        """Change ``models``, ``profile``, ``level``, ``readout`` or ``device``. They are saved with the scene.

        With ``remember``, new scenes and later sessions start with what was changed.
        """
        if "models" in changes:
            changes["models"] = tuple(_absolute_paths(changes["models"] or ()))
        if changes.get("profile"):
            changes["profile"] = _absolute(changes["profile"])
        self.settings = replace(self.settings, **changes)
        self._changes |= changes
        if remember:
            preferences.remember_settings(replace(preferences.remembered_settings(), **self._changes))
        preferences.store_settings(self.getParameterNode(), self.settings)

    def load(
        self, paths: PathLike | Iterable[PathLike], progress: Callable[[int, int], None] = lambda done, total: None
    ) -> Loaded:
        """Load files and folders, and hang the last study among them. The window waits meanwhile."""
        return _loaded(*loading.load_now(_absolute_paths(paths), survey().images, progress), show=True)

    def start_loading(self, paths: PathLike | Iterable[PathLike], show: bool = True) -> Job:
        """The same as a job, whose value is ``Loaded``. With ``show``, each view hangs as soon as it is decoded."""

        def arrived(image: Image) -> None:
            put_under_study(image.node, image.volume.info)
            _loaded([image], [], show)

        return loading.start_loading(
            _absolute_paths(paths),
            survey().images,
            arrived,
            lambda images, skipped: _loaded(images, skipped, show),
            sketch=show,
        )

    def studies(self) -> tuple[Study, ...]:
        return complete_survey().studies

    def join(self, studies: Sequence[Study]) -> Study:
        """Declare that volumes without headers are views of one woman's exam."""
        join(image for study in studies for image in study_now(study).images)
        return study_now(studies[0])

    def result(self, study: Study | None = None) -> Result | None:
        """The study's stored result, unless its images have changed since."""
        self.masks.flush()
        stored = find_result(study_now(study))
        return stored.result if stored else None

    def analyze(self, study: Study | None = None) -> Job:
        """The job's value is the ``Result``, which also goes into a table node."""
        chosen = study_now(study)
        self.prepare(dependencies.TO_ANALYZE)
        chosen, settings = study_now(chosen), self.settings  # The scene lives on while packages are installed.
        fingerprint = chosen.fingerprint()
        preferences.store_settings(self.getParameterNode(), settings)

        def store(answer: dict[str, Any], scratch: str) -> Result:
            result = Result.from_dict(answer)
            if not result.exams:
                raise MammoDensityError("\n".join([_("No image could be analysed:"), *map(skip_line, result.skipped)]))
            if len(result.exams) > 1:
                raise MammoDensityError(_("These images are of more than one exam. Untick all but one exam's."))
            now = study_now(chosen)
            if now.node_ids != chosen.node_ids or now.fingerprint() != fingerprint:
                raise MammoDensityError(_("The study changed during the analysis, so its result was discarded."))
            previews = Path(scratch, PREVIEWS_FILE).read_bytes()
            store_result(chosen, Analysis(fingerprint, settings, answer), previews)
            self.masks.flush()  # Edited masks are kept, and their areas take the place of the model's.
            return _stored(chosen).result

        request = Request("analyze", settings, chosen.volumes())
        return self.worker.submit(request, store, fill=partial(send_voxels, chosen.images), ends_with_scene=True)

    def export(self, kind: str, path: PathLike, study: Study | None = None) -> Job:
        """``kind`` is json, csv or html for a file, or sr, capture or seg for a folder that gets DICOM files."""
        exports.check_target(kind, _absolute(path))
        masks, stored = self.masks.of(study), _stored(study)
        previews = previews_with_edits(stored, masks)
        self.prepare(dependencies.TO_WRITE_PAGES if kind == "html" else ())
        return exports.to_file(self.worker, stored, previews, kind, _absolute(path))

    def add_to_database(self, study: Study | None = None) -> Job:
        """Put the study's structured report into Slicer's DICOM database. The value says whether it was new."""
        self.masks.flush()
        return exports.to_database(self.worker, _stored(study))

    def run_folder(self, folder: PathLike, out: PathLike, structured_reports: bool = False) -> Job:
        """Analyse every exam under ``folder`` into ``out``, resuming an interrupted run. The value is a summary."""
        if not Path(_absolute(folder)).is_dir():
            raise MammoDensityError(_("{path} is not a folder.").format(path=folder))
        self.prepare(dependencies.TO_ANALYZE + dependencies.TO_WRITE_PAGES)
        arguments = {"folder": _absolute(folder), "out": _absolute(out), "structured_reports": structured_reports}
        return self.worker.submit(
            Request("folder", self.settings, arguments=arguments), lambda answer, scratch: answer["summary"]
        )

    def open_reading_list(
        self,
        results: PathLike,
        reader: str,
        *,
        flagged: bool = False,
        borderline: bool = False,
        blinded: bool = False,
        images: PathLike | None = None,
    ) -> Session:
        """Step through the exams of a cohort's JSON, from where this reader stopped. ``images`` is their new folder."""
        file = ResultsFile(Path(_absolute(results)), Path(_absolute(images)) if images else None)
        reading = ReadingList(file, reader, flagged=flagged, borderline=borderline, blinded=blinded)
        self.prepare(dependencies.TO_ANALYZE)
        return Session(reading, self.worker, self.masks, self.settings)

    def record_category(self, category: str | None, study: Study | None = None) -> None:
        """Add your own category for a study to the site's labels, or withdraw it with ``None``."""
        self.labels.record(study_now(study), category)

    def record_masks(self, reading: Session | None = None) -> None:
        """Add the percent dense of each mask that you corrected, in the scene or in a reading list, to the labels."""
        self.masks.flush()
        masks = [(study, mask) for study in survey().studies for mask in self.masks.of(study)]
        self.labels.record_masks(masks, reading.list.own_decisions() if reading else ())
        if not self.labels.mask_count():
            raise MammoDensityError(_("No mask is corrected yet. Correct some under Masks, here or in a reading list."))

    def calibrate(self, table: PathLike | None = None, name: str = "My site", mix: str | None = None) -> Job:
        """Fit a new site profile to a table, or to the recorded labels. It is not used until it is configured.

        With a ``mix``, the site's percentages as in "10/40/40/10", no labels are needed, and ``table`` may be a folder.
        The value has the ``profile``'s path, ``tables`` of figures, the ``verdict``, ``warnings`` and ``skipped``.
        """
        if table is None and mix:
            raise MammoDensityError(_("Choose a folder or a table of exams as they come, to go with the percentages."))
        if table is None and not (self.labels.counts() or self.labels.mask_count()):
            raise MammoDensityError(_("No category is recorded yet. Record yours for some exams, or choose a table."))
        source = _absolute(table or self.labels.table)
        workbook = dependencies.TO_READ_WORKBOOKS if source.lower().endswith((".xlsx", ".xlsm")) else ()
        self.prepare(dependencies.TO_ANALYZE + workbook)
        out = str(preferences.site_folder() / f"profile-{datetime.now():%Y%m%d-%H%M%S}.json")
        arguments = {"table": source, "out": out, "name": name, "mix": mix}
        return self.worker.submit(
            Request("calibrate", replace(self.settings, profile=None), arguments=arguments),
            lambda answer, scratch: {**answer, "profile": out},
        )

    def use_downloaded(self, path: PathLike) -> Job:
        """Check and keep a model's backbone that was downloaded in another way, so that no download is needed."""
        self.prepare(dependencies.TO_ANALYZE)
        return self.worker.submit(Request("weights", arguments={"path": _absolute(path)}), lambda answer, scratch: None)

    def cancel(self) -> None:
        """End the running jobs, if any, and their processes. The next job starts another."""
        self.worker.stop()
        loading.decoder().stop()

    def prepare(self, packages: Sequence[str]) -> None:
        """Ahead of a job: refuse it while another runs, and offer to install what it needs."""
        self.worker.check_idle()
        dependencies.ensure(packages, self._installing)

    @contextmanager
    def _installing(self) -> Iterator[None]:
        self.worker.stop()  # Windows cannot replace a library that is in use.
        with self.while_installing():
            yield


def _loaded(images: list[Image], skipped: list[Skipped], show: bool) -> Loaded:
    node_ids = {image.node.GetID() for image in images}
    studies = tuple(study for study in survey().studies if node_ids.intersection(study.node_ids))
    if studies and show:
        hang(studies[-1].images)
    return Loaded(studies, tuple(skipped))


def _stored(study: Study | None) -> StoredResult:
    if stored := find_result(study_now(study)):
        return stored
    raise MammoDensityError(_("This study has no result to export. Analyze it first."))


def _absolute_paths(paths: PathLike | Iterable[PathLike]) -> list[str]:
    return [*map(_absolute, [paths] if isinstance(paths, str | os.PathLike) else paths)]


def _absolute(path: PathLike) -> str:
    """The worker has another working directory."""
    return str(Path(path).expanduser().absolute())
