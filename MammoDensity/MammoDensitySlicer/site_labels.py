"""The categories that a user records while reading, kept as a manifest that ``mammodensity adapt`` also takes."""

import csv
from collections import Counter
from pathlib import Path

from PIL import Image as Picture
from slicer.i18n import tr as _

from MammoDensityLib.categories import CATEGORIES
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.images.hashing import hash_bytes
from MammoDensityLib.io.images.raw import as_processed
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.io.terms import is_known_view
from MammoDensityLib.preprocessing.preview import picture_of
from MammoDensityLib.storage.atomic import atomic_path

from .scene.images import Image
from .scene.studies import Study

_COLUMNS = ("path", "patient_id", "exam_id", "laterality", "view", "density")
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
        rows, earlier = self._rows(), _exam_keys(study)
        dropped = [row for row in rows if row["exam_id"] in earlier]
        kept = [row for row in rows if row["exam_id"] not in earlier]
        added = [row for image in images for row in self._rows_of(image, study, category)] if category else []
        if kept or added:
            with atomic_path(self.table) as scratch, scratch.open("w", newline="", encoding="utf-8-sig") as file:
                writer = csv.DictWriter(file, _COLUMNS)
                writer.writeheader()
                writer.writerows(kept + added)
        else:
            self.table.unlink(missing_ok=True)
        for path in {Path(row["path"]) for row in dropped} - {Path(row["path"]) for row in kept + added}:
            if path.parent == self._copies:
                path.unlink(missing_ok=True)

    def category_of(self, study: Study) -> str | None:
        rows = self._rows()
        keys = _exam_keys(study) if rows else []
        return next((row["density"] for row in rows if row["exam_id"] in keys), None)

    def counts(self) -> Counter[str]:
        """Exams by category."""
        return Counter({row["exam_id"]: row["density"] for row in self._rows()}.values())

    @property
    def _copies(self) -> Path:
        return self.table.parent / "images"

    def _rows(self) -> list[dict[str, str]]:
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
            cells = (info.path, info.patient_id, info.exam_id, info.laterality, info.view, density)
            rows.append({name: cell or "" for name, cell in zip(_COLUMNS, cells, strict=True)})
        return rows

    def _rows_of(self, image: Image, study: Study, category: str) -> list[dict[str, str]]:
        """One for each file, of which tomosynthesis may have many."""
        info, exam = image.volume.info, _exam_keys(study)[0]
        paths = [*map(Path, info.files)]
        if not (image.volume.display and all(path.is_file() for path in paths)):
            paths = [self._copies / f"{image.checksum}.png"]
            picture = picture_of(as_processed(image.volume.mammogram(image.voxels)), _LONGEST_SIDE_OF_A_COPY)
            with atomic_path(paths[0]) as scratch:
                Picture.fromarray(picture).save(scratch)
        patient = _pseudonym("patient", study.patient_id) if study.patient_id else exam
        view = info.view if is_known_view(info.view) else None
        cells = (patient, exam, info.laterality or "", view or "", category)
        return [dict(zip(_COLUMNS, (str(path.absolute()), *cells), strict=True)) for path in paths]


def _exam_keys(study: Study) -> list[str]:
    """The first is the study's. Without a header it goes by its pixels, even if labelled with fewer views."""
    exam_id = study.images[0].volume.info.exam_id
    if exam_id and not study.loose:
        return [_pseudonym("exam", f"{study.patient_id} {exam_id}")]
    return [f"exam-{image.checksum}" for image in study.images]


def _pseudonym(prefix: str, identifier: str) -> str:
    return f"{prefix}-{hash_bytes(identifier.encode(errors='replace'))}"
