"""An evaluation's run through the pipeline, and the files that it writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import MammoDensityError
from ..evaluation.breakdown import Grouping, check_group_count, find_columns
from ..evaluation.collect import Collector
from ..evaluation.labelled_exams import has_label, select
from ..evaluation.metrics import Evaluation, evaluate
from ..exams.scan import Inventory
from ..pipeline.pipeline import Pipeline
from ..progress import Listener
from ..reports.csv_report import write_rows
from ..reports.discordance import discordance_rows, most_discordant_first
from ..reports.result_rows import Cell, exam_columns, exam_row, image_columns, image_row
from ..results import ExamResult
from ..storage.documents import write_json
from .change import linked
from .labelled_input import LabelledInput
from .to_files import illustrator

FILES = ("metrics.json", "report.html", "exams.csv")


class EvaluationRun:
    """``by`` is checked at once, before any long work."""

    def __init__(self, given: LabelledInput, by: Sequence[str], others: Sequence[Pipeline], listener: Listener) -> None:
        if others and not given.has_pixels:
            raise MammoDensityError("--compare needs the images, and a store keeps no pixels.")
        self._given, self._others, self._listener = given, others, listener
        self._model = given.pipeline.summary
        self._columns = find_columns(by, given.manifest.columns, [*exam_columns(())], [*image_columns(())])

    def run(self, inventory: Inventory, out: Path | None) -> Evaluation:
        pipeline, columns = self._given.pipeline, self._columns
        selection = select(inventory, pipeline.scorer.bundles, self._given.manifest.notes)
        for column in columns:
            check_group_count(column, selection.exams)
        compared = [(other, self._shared_heads(other, inventory)) for other in self._others]
        collector = Collector(pipeline.scorer, columns, self._image_cells)
        with self._listener.stage("Analysing", "images") as progress:
            exams = linked(filter(None, map(collector.add, pipeline.outputs(selection.exams, progress))))
        exams.history.judge_by(self._model)
        self._group([each for each in collector.groupings if each.column.written == "exam"], collector, exams)
        for other, heads in compared:
            labelled = [exam for exam in selection.exams if any(has_label(exam, head) for head in heads)]
            with self._listener.stage("Comparing", "images") as progress:
                bundles = {head: other.scorer.bundles[head] for head in heads}
                collector.compare_with(bundles, other.outputs(labelled, progress, areas=False))
        evaluation = evaluate(collector, selection, self._model)
        if out:
            from ..reports.evaluation_report import write_report

            metrics, page, table = (out / name for name in FILES)
            order = most_discordant_first(collector.cases)
            write_json(metrics, evaluation.to_dict())
            write_rows(discordance_rows(exams, order, self._model), table)
            illustrate = illustrator(pipeline, inventory) if self._given.has_pixels else None
            write_report(evaluation, page, exams, order, illustrate)
        return evaluation

    def _shared_heads(self, other: Pipeline, inventory: Inventory) -> list[str]:
        own = self._given.pipeline.scorer.bundles
        heads = [
            head for head in other.scorer.bundles if head in own and any(has_label(e, head) for e in inventory.exams)
        ]
        if not heads:
            raise MammoDensityError(
                f"--compare needs labels for a head that both models have, and {other.summary.name} has none such."
            )
        return heads

    def _image_cells(self, exam: ExamResult) -> list[Mapping[str, Cell]]:
        rows = (image_row(exam, image, self._model, ()) for image in exam.images)
        return [dict(zip(image_columns(()), row, strict=True)) for row in rows]

    def _group(self, groupings: Sequence[Grouping], collector: Collector, exams: Sequence[ExamResult]) -> None:
        """Only now, since an exam's change needs the whole cohort."""
        for exam, case in zip(exams, collector.cases, strict=True) if groupings else ():
            cells = dict(zip(exam_columns(()), exam_row(exam, self._model, ()), strict=True))
            for grouping in groupings:
                grouping.put(cells[grouping.column.name], case)
