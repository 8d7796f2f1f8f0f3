"""Exams pass through once, as the network gives them. Only their results are kept, never their features."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from ..io.tables.labels import exam_vas, percent_dense_label
from ..models.bundle import Bundle
from ..models.outputs import ExamOutputs
from ..pipeline.review import unfamiliar_head_reasons, unseen_reasons
from ..pipeline.scoring import Scorer
from ..results import ExamResult, Skipped
from .breakdown import Cell, Column, Grouping
from .cases import Case, case_of
from .duplicates import Duplicates
from .readings import Readings, VasImage, readings_of, vas_images

CellsOf = Callable[[ExamResult], Sequence[Mapping[str, Cell]]]
"""Each image's cells, by the columns that ``analyze`` writes."""


class Collector:
    """``fitted`` counts the images that each model or profile, by kind and name, was fitted on."""

    def __init__(self, scorer: Scorer, columns: Sequence[Column] = (), cells_of: CellsOf = lambda exam: ()) -> None:
        self.scorer, self._cells_of = scorer, cells_of
        self.cases: list[Case] = []
        self.unadapted: list[Case] = []
        self.compared: list[tuple[str, list[Case]]] = []
        self.groupings = [Grouping(column, scorer) for column in columns]
        self.vas_images: list[VasImage] = []
        self.readings: list[Readings] = []
        self.skipped: list[Skipped] = []
        self.warnings: set[str] = set()
        self.fitted: Counter[tuple[str, str]] = Counter()
        self.duplicates = Duplicates()
        self.images = self.unfamiliar_images = self.unlabelled_images = self.percent_dense_labels = 0

        bundles, profile = scorer.bundles, scorer.profile
        self._hashes: dict[tuple[str, str], set[str]] = {}
        for bundle in bundles.values():
            self._hashes.setdefault(("model", bundle.name), set()).update(bundle.training_data.pixel_hashes)
        if profile:
            self._hashes["profile", profile.name] = set(profile.pixel_hashes)
        self._plain = Scorer(bundles, None, scorer.level, scorer.readout) if profile else None
        if "vas" in bundles:
            self.readings = readings_of(bundles["vas"], scorer.level, scorer.readout, profile)

    def add(self, exam: ExamOutputs) -> ExamResult | None:
        """The exam's result, if it became a case."""
        exam = self.duplicates.drop(exam)
        self.skipped += exam.left_out
        self.percent_dense_labels += sum(percent_dense_label(image.info) is not None for image in exam.images)
        result = self.scorer.score(exam) if exam.images else None
        case = result and case_of(exam, result)
        if not (result and case and case.labelled):  # Its labels may have been on the images that were skipped.
            self.unlabelled_images += len(exam.images)
            return None
        self.cases.append(case)
        self.images += len(exam.images)
        self.unfamiliar_images += sum(image.unfamiliar for image in self.scorer.recognise(exam).images)
        self._warn_of(exam, case)
        for source, hashes in self._hashes.items():
            self.fitted[source] += _count_known(exam, hashes)
        if self._plain:
            self.unadapted.append(case_of(exam, self._plain.score(exam)))
        for grouping in self.groupings:
            if grouping.column.written != "exam":
                grouping.add(exam, case, self._cells_of(result) if grouping.column.written else ())
        if case.vas:
            self.vas_images += vas_images(self.scorer.as_seen_by("vas", exam))
            for readings in self.readings:
                readings.add(exam)
        return result

    def compare_with(self, bundles: Mapping[str, Bundle], exams: Iterable[ExamOutputs]) -> None:
        """Add another model, by its heads, from its outputs for the same exams."""
        birads, vas, level = bundles.get("birads"), bundles.get("vas"), self.scorer.level
        added, cases = readings_of(vas, level) if vas else [], []
        bundle, known = next(iter(bundles.values())), 0
        hashes, scorer = set(bundle.training_data.pixel_hashes), birads and Scorer({"birads": birads}, None, level)
        for exam in map(self.duplicates.drop_again, exams):
            known += _count_known(exam, hashes)
            if scorer and exam.images:
                cases.append(case_of(exam, scorer.score(exam)))
            for readings in added if exam_vas([image.info for image in exam.images]) is not None else ():
                readings.add(exam)
        self.fitted |= {("compared model", bundle.name): known}
        if birads:
            self.compared.append((f"{birads.name} {birads.version}", cases))
        if vas:
            self._add_readings(vas, added)

    def _add_readings(self, bundle: Bundle, added: Sequence[Readings]) -> None:
        lost = sum(image.key not in added[0].images for image in self.vas_images)
        if lost < len(self.vas_images):
            self.readings += added
        if lost:
            outcome = "it is left out" if lost == len(self.vas_images) else "all read-outs are assessed on the others"
            self.warnings.add(
                f"The compared model {bundle.name} cannot use {lost:,} of {len(self.vas_images):,} images, so {outcome}"
            )

    def _warn_of(self, exam: ExamOutputs, case: Case) -> None:
        bundles, profile = self.scorer.bundles, self.scorer.profile
        self.warnings.update(reason.text for reason in unseen_reasons(exam.images, bundles.values(), profile))
        if profile and not case.unfamiliar:
            heads = {head: exam.images for head in bundles if getattr(case, head) and not getattr(profile, head)}
            self.warnings.update(f"{reason.text} (in one or more exams)" for reason in unfamiliar_head_reasons(heads))


def _count_known(exam: ExamOutputs, hashes: set[str]) -> int:
    return sum(image.pixel_hash in hashes for image in exam.images)
