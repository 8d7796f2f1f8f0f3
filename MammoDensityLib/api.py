"""The workflows: analyze, adapt and evaluate. The command line and Slicer's worker only translate to these."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from inspect import signature
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .adaptation.methods import DEFAULT_RIDGE, check_options, parse_mix
from .cohort.destinations import Destinations
from .cohort.overwriting import Outputs
from .cohort.study import StudyOptions, StudyResult, open_study
from .cohort.to_files import RunToFiles
from .errors import MammoDensityError
from .exams.pattern_hint import pattern_hint
from .exams.scan import Inventory
from .exams.visits import check_order
from .io.in_memory import as_sources
from .io.mammogram import info_of
from .io.tables.manifest import Manifest, read_manifest
from .io.tables.pattern import manifest_from_paths
from .io.tables.sheet import Table
from .pipeline.pipeline import PathLike, Pipeline
from .progress import SILENT, TERMINAL, Listener
from .storage.documents import write_json

if TYPE_CHECKING:
    from .adaptation.summary import Adaptation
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
        self._listener = progress if isinstance(progress, Listener) else TERMINAL if progress else SILENT
        self._options: dict[str, Any] = {"level": level, "force": force, "workers": workers, "scheduler": scheduler}
        self._options["notify"] = self._listener.notify if progress else None
        models = _one_or_several(model)
        self._pipeline = Pipeline(
            [*map(_path, models)], None if profile is None else _path(profile), device, readout=readout, **self._options
        )

    @property
    def device(self) -> str:
        """Where the networks run: cpu, cuda or mps. Asking loads them."""
        return next(iter(self._pipeline.models.values())).device.type

    def analyze(
        self, paths: Images = None, *, manifest: Table = None, previews: bool = False, **options: Any
    ) -> StudyResult:
        """Measure the exams in ``paths`` or ``manifest``. A file that cannot be used goes into ``Result.skipped``.

        ``options`` are the command line's: the outputs, such as ``csv`` and ``masks``, and those of a study, such as
        ``pattern`` and ``join``. With ``previews``, each image of up to 12 exams keeps its picture and its mask.
        """
        if (paths is None) == (manifest is None):
            raise MammoDensityError("Give either files and folders, or a manifest.")
        sources = [] if paths is None else [*as_sources(paths)]
        to = Destinations(**{name: _path(path) for name, path in _take(options, Destinations).items() if path})
        plan = StudyOptions(**{name: _study_option(name, own) for name, own in _take(options, StudyOptions).items()})
        _refuse_unknown(options, "analyze")
        to.check([*_files([manifest, plan.join, plan.decisions]), *self._pipeline.files])
        study, notes = open_study(plan, to.json), []

        def notify(remark: str) -> None:
            notes.append(remark)
            self._listener.notify(remark)

        table = _table_of(sources, manifest, plan)
        for note in (*study.notes, *(table.notes if table else ())):
            notify(f"Note: {note}")
        inventory = to.leave_out_of(self._scan(table or sources), _files([plan.join]))
        check_order(inventory.exams, table.ambiguous_dates if table else {})
        if hint := pattern_hint(inventory.exams):
            notify(f"Note: {hint}")
        pipeline = copy(self._pipeline)
        pipeline.previews = previews or bool(to.html)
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
    ) -> "Adaptation":
        """Fit a site profile to the labelled exams of ``table``, and write it to ``out``.

        With ``mix``, the site's percentages of a to d such as "10/40/40/10", the exams need no labels.
        """
        from .adaptation.fit import fit_profile
        from .adaptation.labelled import has_area, labelled_exams
        from .adaptation.summary import outcome_of
        from .adaptation.unlabelled import fit_mix, sample_exams
        from .profile.site_profile import write_profile

        pipeline, out = self._pipeline, _path(out)
        check_options(method, ridge, warm_start=warm_start, with_mix=mix is not None)
        shares = None if mix is None else parse_mix(mix)
        manifest = self._read_for({"--out": out}, table)
        inventory = self._scan(manifest)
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
        return outcome_of(fit, out, manifest.notes)

    def evaluate(
        self, table: Table, out: PathLike | None = None, *, by: Sequence[str] = (), compare: Models = ()
    ) -> "Evaluation":
        """Measure the model against the labels of ``table``. The folder ``out`` gets metrics.json and report.html."""
        from .evaluation.breakdown import check_group_count, find_columns
        from .evaluation.collect import Collector
        from .evaluation.labelled_exams import has_label, select
        from .evaluation.metrics import evaluate

        pipeline = self._pipeline
        files = [_path(out) / name for name in ("metrics.json", "report.html")] if out else []
        manifest = self._read_for({path.name: path for path in files}, table)
        columns = find_columns(_one_or_several(by), manifest.columns)
        others = [self._to_compare(folder) for folder in dict.fromkeys(map(_path, _one_or_several(compare)))]
        selection = select(self._scan(manifest), pipeline.scorer.bundles, manifest.notes)
        for column in columns:
            check_group_count(column, selection.exams)
        with_vas = [exam for exam in selection.exams if has_label(exam, "vas")]
        if others and not (with_vas and "vas" in pipeline.scorer.bundles):
            raise MammoDensityError("--compare compares VAS models: it needs VAS labels, and a model with a VAS head.")
        collector = Collector(pipeline.scorer, columns)
        with self._listener.stage("Analysing", "images") as progress:
            for exam in pipeline.outputs(selection.exams, progress):
                collector.add(exam)
        for other in others:
            with self._listener.stage("Comparing", "images") as progress:
                collector.compare_with(other.scorer.bundles["vas"], other.outputs(with_vas, progress, areas=False))
        evaluation = evaluate(collector, selection, pipeline.summary)
        if files:
            from .reports.evaluation_report import write_report

            write_json(files[0], evaluation.to_dict())
            write_report(evaluation, files[1])
        return evaluation

    def _read_for(self, outputs: Mapping[str, Path], table: Table) -> Manifest:
        """The table, once it is sure that the outputs can be written and will cost no input."""
        guard = Outputs(outputs)
        guard.check([*_files([table]), *self._pipeline.files])
        manifest = read_manifest(table)
        for info in manifest.images:
            guard.keep(Path(info.path))
        return manifest

    def _scan(self, inputs: Manifest | list[Any]) -> Inventory:
        self._pipeline.check_resources()
        with self._listener.stage("Reading headers", "files") as progress:
            if isinstance(inputs, Manifest):
                return self._pipeline.scan_manifest(inputs, progress)
            return self._pipeline.scan(inputs, progress)

    def _to_compare(self, folder: PathLike) -> Pipeline:
        other = Pipeline(folder, None, self._pipeline.device, **self._options)
        if "vas" not in other.scorer.bundles:
            raise MammoDensityError(f"--compare takes a VAS model; {folder} has no VAS head.")
        return other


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
    analyzer, own = _analyzer(options), _take(options, Analyzer.adapt)
    _refuse_unknown(options, "adapt")
    return analyzer.adapt(table, out, **own)


def evaluate(table: Table, out: PathLike | None = None, **options: Any) -> "Evaluation":
    """Measure a model against labels. ``options`` are those of :class:`Analyzer` and :meth:`Analyzer.evaluate`."""
    analyzer, own = _analyzer(options), _take(options, Analyzer.evaluate)
    _refuse_unknown(options, "evaluate")
    return analyzer.evaluate(table, out, **own)


def _analyzer(options: dict[str, Any], *first: Any) -> Analyzer:
    return Analyzer(*first, **_take(options, Analyzer))


def _take(options: dict[str, Any], taker: Callable[..., object]) -> dict[str, Any]:
    """Remove the options that ``taker`` has a parameter for, and return them."""
    return {name: options.pop(name) for name in signature(taker).parameters if name in options}


def _refuse_unknown(options: Mapping[str, Any], workflow: str) -> None:
    if options:
        raise MammoDensityError(
            f"{workflow} has no option {', '.join(options)}. `mammodensity {workflow} -h` lists them."
        )


def _table_of(sources: list[Any], manifest: Table, plan: StudyOptions) -> Manifest | None:
    if plan.pattern is None:
        return None if manifest is None else read_manifest(manifest, date_order=plan.date_order)
    if manifest is not None or not all(isinstance(source, str) for source in sources):
        raise MammoDensityError("A pattern reads the names of files and folders, so it goes with those alone.")
    return manifest_from_paths(sources, plan.pattern, date_order=plan.date_order)


def _study_option(name: str, value: Any) -> Any:
    if name == "join" or value is None or isinstance(value, str):
        return value
    if not isinstance(value, os.PathLike):
        raise MammoDensityError(f"The option {name} must be text; found {type(value).__name__}.")
    return os.fspath(value)


def _one_or_several(value: Any) -> list[Any]:
    return [*value] if isinstance(value, Iterable) and not isinstance(value, str) else [value] if value else []


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise MammoDensityError(f"Expected the path of a file or folder; found {type(path).__name__}.")
    return Path(path).expanduser()


def _files(inputs: Iterable[object]) -> list[Path]:
    return [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]
