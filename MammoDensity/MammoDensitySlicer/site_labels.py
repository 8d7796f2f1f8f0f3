"""A user's categories and the percent dense of her corrected masks, in a table that ``mammodensity adapt`` takes."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image as Picture
from slicer.i18n import tr as _

from MammoDensityLib.categories import CATEGORIES
from MammoDensityLib.cohort.decisions import Decision
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.images.hashing import hash_bytes
from MammoDensityLib.io.images.raw import as_processed
from MammoDensityLib.io.tables.labels import percent_dense_label
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.io.terms import is_known_view
from MammoDensityLib.preprocessing.preview import picture_of
from MammoDensityLib.storage.atomic import atomic_path

from .masks.tissue_mask import Mask
from .reading.exam_in_scene import READING_LIST
from .scene.images import Image
from .scene.studies import Study

Row = dict[str, str]

_COLUMNS = ("path", "patient_id", "exam_id", "laterality", "view", "density", "percent_dense")
_LONGEST_SIDE_OF_A_COPY = 2048


class SiteLabels:
    """Patients and exams appear in the table as hashes. An image with no DICOM file to point to is copied beside it."""

    def __init__(self, folder: Path) -> None:
        self.table = folder / "labels.csv"

    def record(self, study: Study, category: str | None) -> None:
        """Replaces the study's earlier category; ``None`` withdraws it."""
        if category is not None and category not in CATEGORIES:
            raise MammoDensityError(_("A category is one of a, b, c, d; found {found!r}.").format(found=category))
        images = [image for image in study.images if image.volume.used]
        if category and not images:
            raise MammoDensityError(_("No image of this study is ticked, so there is nothing to label."))
        earlier = _exam_keys(study)
        rows = [row | {"density": ""} if row["exam_id"] in earlier else row for row in self._rows()]
        added = [row for image in images for row in self._rows_of(image, study, density=category)] if category else []
        self._write(rows, added, "percent_dense")

    def record_masks(self, masks: Sequence[tuple[Study, Mask]], decisions: Sequence[Decision]) -> None:
        """Those of the scene and of a reading list. A mask that is the model's again withdraws its label."""
        added = []
        for decision in decisions:
            exam = _pseudonym("exam", f"{decision.patient_id} {decision.exam_id}{READING_LIST}")
            patient = _pseudonym("patient", decision.patient_id) if decision.patient_id else exam
            for image in decision.images:
                view = image.view if is_known_view(image.view) else None
                cells = patient, exam, image.laterality, view, None, image.area and image.area.percent_dense
                added += [_row(file, *cells) for file in (image.file, *image.slices)]
        for study, mask in masks:
            percent = mask.area.percent_dense if mask.edited and mask.area else None
            added += self._rows_of(mask.image, study, percent=percent)
        self._write(self._rows(), added, "density")

    def category_of(self, study: Study) -> str | None:
        rows = self._rows()
        keys = _exam_keys(study) if rows else []
        return next((row["density"] for row in rows if row["exam_id"] in keys and row["density"]), None)

    def counts(self) -> Counter[str]:
        """Exams by category."""
        return Counter({row["exam_id"]: row["density"] for row in self._rows() if row["density"]}.values())

    def mask_count(self) -> int:
        return sum(bool(row["percent_dense"]) for row in self._rows())

    def _write(self, rows: Sequence[Row], added: Sequence[Row], keep: str) -> None:
        """An added row takes the place of its file's earlier one, but for the label to ``keep``."""
        by_path = {row["path"]: row for row in rows}
        for row in added:
            by_path[row["path"]] = row | {keep: by_path.get(row["path"], row)[keep]}
        labelled = [row for row in by_path.values() if row["density"] or row["percent_dense"]]
        if labelled:
            with atomic_path(self.table) as scratch, scratch.open("w", newline="", encoding="utf-8-sig") as file:
                writer = csv.DictWriter(file, _COLUMNS)
                writer.writeheader()
                writer.writerows(labelled)
        else:
            self.table.unlink(missing_ok=True)
        for path in map(Path, by_path.keys() - {row["path"] for row in labelled}):
            if path.parent == self._copies:
                path.unlink(missing_ok=True)

    @property
    def _copies(self) -> Path:
        return self.table.parent / "images"

    def _rows(self) -> list[Row]:
        """Through the manifest's reader, which copes with the table after a spreadsheet has saved it."""
        if not self.table.exists():
            return []
        manifest, rows = read_manifest(self.table), []
        if own := [name for name in (*manifest.fields, *manifest.columns) if name not in _COLUMNS]:
            raise MammoDensityError(
                _(
                    "{table} has columns that recording a category would lose: {columns}. "
                    "Give it another name, and choose it as the table."
                ).format(table=self.table, columns=", ".join(own))
            )
        for info in manifest.images:
            density = None if info.labels.density is None else CATEGORIES[info.labels.density]
            cells = info.patient_id, info.exam_id, info.laterality, info.view, density, percent_dense_label(info)
            rows.append(_row(info.path, *cells))
        return rows

    def _rows_of(
        self, image: Image, study: Study, density: str | None = None, percent: float | None = None
    ) -> list[Row]:
        """One for each file, of which tomosynthesis may have many."""
        info, exam = image.volume.info, _exam_keys(study)[0]
        paths = [*map(Path, info.files)]
        if not (image.volume.display and all(path.is_file() for path in paths)):
            paths = [self._copies / f"{image.checksum}.png"]
            if density or percent is not None:
                picture = picture_of(as_processed(image.volume.mammogram(image.voxels)), _LONGEST_SIDE_OF_A_COPY)
                with atomic_path(paths[0]) as scratch:
                    Picture.fromarray(picture).save(scratch)
        patient = _pseudonym("patient", study.patient_id) if study.patient_id else exam
        view = info.view if is_known_view(info.view) else None
        return [_row(path.absolute(), patient, exam, info.laterality, view, density, percent) for path in paths]


def _row(*cells: object) -> Row:
    return {name: "" if cell is None else str(cell) for name, cell in zip(_COLUMNS, cells, strict=True)}


def _exam_keys(study: Study) -> list[str]:
    """The first is the study's. Without a header it goes by its pixels, even if labelled with fewer views."""
    exam_id = study.images[0].volume.info.exam_id
    if exam_id and not study.loose:
        return [_pseudonym("exam", f"{study.patient_id} {exam_id}")]
    return [f"exam-{image.checksum}" for image in study.images]


def _pseudonym(prefix: str, identifier: str) -> str:
    return f"{prefix}-{hash_bytes(identifier.encode(errors='replace'))}"
