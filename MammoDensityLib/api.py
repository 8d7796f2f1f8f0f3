"""The workflows: analyze, adapt, evaluate and report. The front ends only translate to these."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .adaptation.methods import DEFAULT_RIDGE, check_options, parse_mix
from .cohort.arguments import as_path, files_among, one_or_several, outputs_and_study, refuse_unknown, take
from .cohort.overwriting import Outputs
from .cohort.study import StudyOptions, StudyResult, open_study
from .cohort.to_files import OutputError, ResultFiles, RunToFiles
from .errors import MammoDensityError
from .exams.label_matching import LabelOptions
from .exams.pattern_hint import pattern_hint
from .exams.scan import Inventory
from .exams.visits import check_order
from .io.in_memory import as_sources
from .io.mammogram import info_of
from .io.tables.manifest import Manifest, read_manifest
from .io.tables.pattern import manifest_from_paths
from .io.tables.sheet import Table
from .pipeline.pipeline import PathLike, Pipeline
from .progress import SILENT, TERMINAL, Listener, Progress

if TYPE_CHECKING:
    from .adaptation.summary import Adaptation
    from .cohort.incoming import AnalysedStudy
    from .cohort.labelled_input import LabelledInput
    from .cohort.store import Store
    from .evaluation.metrics import Evaluation

Models = PathLike | Sequence[PathLike] | None
Images = Any
"""A file, a folder, a Mammogram, a pydicom Dataset, an array or a tensor, or an iterable of them."""


class Analyzer:
    """A model, a site profile and options, checked once and ready for any number of calls.

    The arguments mean what the command line's options do. Nothing is printed unless ``progress`` is true.

    >>> analyzer = Analyzer(profile="site.json")
    >>> analyzer.analyze("exam/").exams[0].birads.prediction_set
    ('b', 'c')
    """

    def __init__(
        self,
        model: Models = None,
        profile: PathLike | None = None,
        device: str = "auto",
        *,
        level: float = 0.9,
        readout: str | None = None,
        force: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: bool | Listener = False,
    ) -> None:
        self._listener = _listener_of(progress)
        self._options: dict[str, Any] = {"level": level, "force": force, "workers": workers, "scheduler": scheduler}
        self._options["notify"] = self._listener.notify if progress else None
        models = one_or_several(model)
        self._pipeline = Pipeline(
            [*map(as_path, models)],
            None if profile is None else as_path(profile),
            device,
            readout=readout,
            **self._options,
        )

    @property
    def device(self) -> str:
        """Where the networks run: cpu, cuda or mps. Asking loads them."""
        return next(iter(self._pipeline.models.values())).device.type

    def analyze(
        self,
        paths: Images = None,
        *,
        manifest: Table = None,
        previews: bool = False,
        features: bool = False,
        **options: Any,
    ) -> StudyResult:
        """Measure the exams in ``paths`` or ``manifest``. A file that cannot be used goes into ``Result.skipped``.

        ``options`` are the command line's: the outputs, such as ``csv`` and ``masks``, and those of a study, such as
        ``pattern`` and ``join``. With ``previews``, each image of up to 12 exams keeps its picture and its mask.
        With ``features``, every image keeps the vector that the heads read.
        """
        if (paths is None) == (manifest is None):
            raise MammoDensityError("Give either files and folders, or a manifest.")
        sources = [] if paths is None else [*as_sources(paths)]
        to, plan = outputs_and_study(options, "analyze", ["drift"])
        to.check([*files_among([manifest, plan.join, plan.decisions]), *self._pipeline.files])
        study, notes = open_study(plan, to.json), []

        def notify(remark: str) -> None:
            notes.append(remark)
            self._listener.notify(remark)

        table = _table_of(sources, manifest, plan)
        for note in (*study.notes, *(table.notes if table else ())):
            notify(f"Note: {note}")
        scan = partial(self._pipeline.scan_manifest, table) if table else partial(self._pipeline.scan, sources)
        inventory = to.leave_out_of(self._scan(scan), files_among([plan.join]))
        check_order(inventory.exams, table.ambiguous_dates if table else {})
        if hint := pattern_hint(inventory.exams):
            notify(f"Note: {hint}")
        pipeline = copy(self._pipeline)
        pipeline.previews, pipeline.features = previews or bool(to.html), features
        run = RunToFiles(pipeline, to, Listener(self._listener.stage, notify))
        infos = chain(
            table.images if table else (), (info_of(each) for exam in inventory.exams for each in exam.images)
        )
        analysed = run.analyse(inventory)
        for note in study.follow_decisions(analysed):
            notify(f"Note: {note}")
        result = study.finish(analysed, infos)
        run.write(result, inventory)
        return replace(result, notes=tuple(notes))

    def analyze_received(self, store: "Store", study_uid: str, files: Mapping[str, str]) -> "AnalysedStudy":
        """For the DICOM node: a study's new files, by SOP Instance UID, with what the store has of it."""
        from .cohort.incoming import analyse_study

        return analyse_study(self._pipeline, store, study_uid, files)

    def adapt(
        self,
        table: Table,
        out: PathLike = "site.json",
        *,
        mix: str | Iterable[float] | None = None,
        method: str = "auto",
        name: str = "",
        ridge: float = DEFAULT_RIDGE,
        warm_start: bool = False,
        **labels: Any,
    ) -> "Adaptation":
        """Fit a site profile to the labelled exams of ``table``, and write it to ``out``.

        With ``mix``, the site's percentages of a to d such as "10/40/40/10", the exams need no labels. ``labels`` are
        the options ``labels``, ``labels_on``, ``density_column`` and ``date_order``. With the first, ``table`` is files
        and folders, or a store.
        """
        from .adaptation.fit import fit_profile
        from .adaptation.labelled import has_area, labelled_exams
        from .adaptation.summary import outcome_of
        from .adaptation.unlabelled import fit_mix, sample_exams
        from .profile.site_profile import write_profile

        out = as_path(out)
        check_options(method, ridge, warm_start=warm_start, with_mix=mix is not None)
        shares = None if mix is None else parse_mix(mix)
        given = self._read_for("adapt", {"--out": out}, table, labels, unlabelled=bool(shares))
        pipeline, inventory = given.pipeline, self._scan(given.scan)
        exams = (sample_exams if shares else labelled_exams)(inventory, pipeline.scorer.bundles)
        with self._listener.stage("Analysing", "images") as progress:
            outputs = list(pipeline.outputs(exams, progress, areas=not shares and any(map(has_area, exams))))
        name, level, skipped = str(name or "").strip() or out.stem, pipeline.scorer.level, inventory.skipped
        with self._listener.stage("Fitting", "steps"):
            if shares:
                fit = fit_mix(outputs, pipeline.models["birads"], shares, name=name, level=level, skipped=skipped)
            else:
                fit = fit_profile(
                    outputs,
                    pipeline.models,
                    name=name,
                    method=method,
                    level=level,
                    readout=pipeline.scorer.readout,
                    ridge=ridge,
                    warm_start=warm_start,
                    skipped=skipped,
                    tissue_hash=str(pipeline.summary.tissue_hash),
                )
        write_profile(out, fit.profile)
        return outcome_of(fit, out, given.manifest.notes)

    def evaluate(
        self, table: Table, out: PathLike | None = None, *, by: Sequence[str] = (), compare: Models = (), **labels: Any
    ) -> "Evaluation":
        """Measure the model against labels, given as for :meth:`adapt`.

        The folder ``out`` gets metrics.json, report.html and exams.csv.
        """
        from .cohort.evaluation_run import FILES, EvaluationRun

        folder = as_path(out) if out else None
        given = self._read_for("evaluate", {name: folder / name for name in FILES} if folder else {}, table, labels)
        folders = dict.fromkeys(map(as_path, one_or_several(compare)))
        others = [Pipeline(each, None, self._pipeline.device, **self._options) for each in folders]
        return EvaluationRun(given, one_or_several(by), others, self._listener).run(self._scan(given.scan), folder)

    def _read_for(
        self, workflow: str, outputs: Mapping[str, Path], table: Table, labels: dict[str, Any], unlabelled: bool = False
    ) -> "LabelledInput":
        """The labelled images, once it is sure that the outputs can be written and will cost no input."""
        from .cohort.labelled_input import LabelledInput, labelled_input

        options, guard = LabelOptions(**take(labels, LabelOptions)), Outputs(outputs)
        refuse_unknown(labels, workflow)
        guard.check([*files_among([table, options.labels]), *self._pipeline.files])
        folders = isinstance(table, list | tuple) or any(map(Path.is_dir, files_among([table])))
        if options.labels is not None or (unlabelled and folders):
            given = labelled_input([*map(as_path, one_or_several(table))], options, self._pipeline, self._listener)
        elif folders or options.labels_on or options.density_column:
            raise MammoDensityError("Give a manifest, or else images and a table of their labels (--labels TABLE).")
        else:
            given = LabelledInput(read_manifest(table, date_order=options.date_order), self._pipeline)
        for info in given.manifest.images:
            guard.keep(Path(info.path))
        return given

    def _scan(self, scan: Callable[[Progress], Inventory]) -> Inventory:
        self._pipeline.check_resources()
        with self._listener.stage("Reading headers", "files") as progress:
            return scan(progress)


def analyze(
    paths: Images = None,
    model: Models = None,
    profile: PathLike | None = None,
    device: str = "auto",
    *,
    level: float = 0.9,
    readout: str | None = None,
    force: bool = False,
    workers: int | None = None,
    **options: Any,
) -> StudyResult:
    """Measure the density of exams. ``options`` are those of :class:`Analyzer` and :meth:`Analyzer.analyze`.

    The model stays loaded between calls, and a script needs no ``__main__`` guard.

    >>> analyze("exam/").exams[0].birads.prediction_set
    ('b', 'c')
    """
    options |= {"level": level, "readout": readout, "force": force, "workers": workers}
    return _analyzer(options, model, profile, device).analyze(paths, **options)


def adapt(table: Table, out: PathLike = "site.json", **options: Any) -> "Adaptation":
    """Calibrate to a site. ``options`` are those of :class:`Analyzer` and :meth:`Analyzer.adapt`."""
    return _analyzer(options).adapt(table, out, **options)


def evaluate(table: Table, out: PathLike | None = None, **options: Any) -> "Evaluation":
    """Measure a model against labels. ``options`` are those of :class:`Analyzer` and :meth:`Analyzer.evaluate`."""
    return _analyzer(options).evaluate(table, out, **options)


def report(source: PathLike, *, progress: bool | Listener = False, **options: Any) -> StudyResult:
    """The exams of a store or of a result's JSON, with the ``alarms`` of their scanners. It needs no model.

    ``options`` are the command line's: the outputs, such as ``csv`` and ``drift``, and those of a study.
    """
    from .cohort.drift import drift_of, point_of
    from .cohort.results_file import ResultsFile
    from .cohort.store import Store, is_store

    source, listener = as_path(source), _listener_of(progress)
    to, plan = outputs_and_study(options, "report", ["sr", "seg", "capture", "evidence", "masks", "gallery", "pattern"])
    to.check(files_among([source, plan.join, plan.decisions]))
    study = open_study(plan, None if source.is_dir() else source)
    if is_store(source):
        with closing(Store(source)) as store:
            stored = store.result()
    elif source.is_dir():
        raise MammoDensityError(f"{source} is no store. Give the --store of serve, or the --json of analyze.")
    else:
        stored = ResultsFile(source).whole()
    notes = tuple(f"Note: {note}" for note in (*study.notes, *study.follow_decisions(stored)))
    for note in notes:
        listener.notify(note)
    drift = drift_of(point_of(exam, stored.model) for exam in stored.exams)
    result = replace(study.finish(stored), notes=notes, alarms=drift.alarms)
    if failures := [*ResultFiles(to, listener, drift=drift).write(result)]:
        raise OutputError("\n".join(failures), result)
    return result


def _listener_of(progress: bool | Listener) -> Listener:
    return progress if isinstance(progress, Listener) else TERMINAL if progress else SILENT


def _analyzer(options: dict[str, Any], *first: Any) -> Analyzer:
    return Analyzer(*first, **take(options, Analyzer))


def _table_of(sources: list[Any], manifest: Table, plan: StudyOptions) -> Manifest | None:
    if plan.pattern is None:
        return None if manifest is None else read_manifest(manifest, date_order=plan.date_order)
    if manifest is not None or not all(isinstance(source, str) for source in sources):
        raise MammoDensityError("A pattern reads the names of files and folders, so it goes with those alone.")
    return manifest_from_paths(sources, plan.pattern, date_order=plan.date_order)
