"""A study's result as a table node. Its attributes hold the whole result, so deleting the table deletes all of it."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

import MammoDensityLib
from MammoDensityLib.categories import CATEGORIES, RESEARCH_ONLY, VAS_SOURCE_WORDING, calibration_wording
from MammoDensityLib.results import BreastResult, ExamResult, ImageResult, Preview, Result
from MammoDensityLib.worker.protocol import Settings, pack_previews, unpack_previews

from ..wording import area_cells, breakdown
from .hierarchy import put_beside, study_tag
from .images import Image
from .stored import Node, from_text, remove_node, to_text
from .studies import Study
from .tables import Rows, add_table, fill_table

_ANALYSIS = "MammoDensity.Analysis"
_PREVIEWS = "MammoDensity.Previews"
_AREA_HEADINGS = ("Breast cm2", "Dense cm2", "Non-dense cm2", "Percent dense", "Area source")
_SOURCE = "MammoDensitySource"
"""The role of a table's references to the volumes of its result's images, in their order."""


@dataclass(frozen=True)
class Analysis:
    """``result`` is the JSON of ``mammodensity analyze``, and holds while the study has this ``fingerprint``."""

    fingerprint: str
    settings: Settings
    result: Mapping[str, Any]


@dataclass(frozen=True)
class StoredResult:
    table: Node
    analysis: Analysis

    @cached_property
    def result(self) -> Result:
        return MammoDensityLib.Result.from_dict(self.analysis.result)  # The public class, which loads on first use.

    @property
    def packed_previews(self) -> bytes:
        return base64.b64decode(self.table.GetAttribute(_PREVIEWS))

    @property
    def inferred_views(self) -> dict[str, str]:
        """Keyed by the volume's node."""
        pairs = zip(_source_ids(self.table), self.result.exams[0].images, strict=True)
        return {node_id: image.inferred_view for node_id, image in pairs if image.inferred_view}

    def previews(self, study: Study) -> dict[str, tuple[Image, Preview]]:
        """Keyed by the volume's node."""
        images = dict(zip(study.node_ids, study.images, strict=True))
        pairs = zip(_source_ids(self.table), unpack_previews(self.packed_previews), strict=True)
        return {node_id: (images[node_id], preview) for node_id, preview in pairs}


def find_result(study: Study) -> StoredResult | None:
    """Only a result of exactly these images, as they are now."""
    for table in _tables_of(study):
        stored = StoredResult(table, from_text(Analysis, table.GetAttribute(_ANALYSIS), _("The result in the scene")))
        present = [node_id for node_id in _source_ids(table) if node_id in study.node_ids]
        complete = len(present) == len(stored.result.exams[0].images)
        if complete and stored.analysis.fingerprint == study.fingerprint() and _sizes_hold(stored, study):
            return stored
    return None


def store_result(study: Study, analysis: Analysis, packed_previews: bytes) -> StoredResult:
    """Replaces the earlier results of these images."""
    result = Result.from_dict(analysis.result)
    remove_results(study)
    table = add_table(f"Breast density {study_tag(study.images[0].volume.info)}", _rows(result))
    node_ids = dict(zip((volume.info.path for volume in study.volumes()), study.node_ids, strict=True))
    for image in result.exams[0].images:
        table.AddNodeReferenceID(_SOURCE, node_ids[image.path])
    table.SetAttribute(_PREVIEWS, base64.b64encode(packed_previews).decode())
    table.SetAttribute(_ANALYSIS, to_text(analysis))
    put_beside(table, study.images[0].node)
    return StoredResult(table, analysis)


def remove_results(study: Study) -> None:
    for table in _tables_of(study):
        remove_node(table)


def update_result(stored: StoredResult, result: Result, previews: Sequence[Preview] | None = None) -> StoredResult:
    """Other figures for the same images, as after a correction. The table, the panel and every export follow."""
    analysis = replace(stored.analysis, result=result.to_dict())
    with slicer.util.NodeModify(stored.table):
        fill_table(stored.table, _rows(result))
        if previews is not None:
            stored.table.SetAttribute(_PREVIEWS, base64.b64encode(pack_previews([*previews])).decode())
        stored.table.SetAttribute(_ANALYSIS, to_text(analysis))
    return StoredResult(stored.table, analysis)


def _sizes_hold(stored: StoredResult, study: Study) -> bool:
    """Areas depend on the spacing, which the Volumes module can change."""
    now = dict(zip(study.node_ids, study.images, strict=True))
    pairs = zip(_source_ids(stored.table), stored.result.exams[0].images, strict=True)
    return all(np.allclose(then.spacing_mm or 1, now[node].spacing_mm or 1) for node, then in pairs if then.area)


def _tables_of(study: Study) -> list[Node]:
    tables = slicer.util.getNodesByClass("vtkMRMLTableNode")
    return [table for table in tables if table.GetAttribute(_ANALYSIS) and {*_source_ids(table)} & {*study.node_ids}]


def _source_ids(table: Node) -> list[str]:
    return [table.GetNthNodeReferenceID(_SOURCE, index) for index in range(table.GetNumberOfNodeReferences(_SOURCE))]


def _rows(result: Result) -> Rows:
    """Scripts read these headings, so they are not translated."""
    [exam] = result.exams
    rows = [{"Part": name, **dict(_cells(part))} for name, part in (("Exam", exam), *breakdown(exam))]
    rows[0] |= {"Review": "; ".join(exam.review), "Review codes": "; ".join(exam.review_codes)}
    rows[0] |= {"Notes": " ".join(result.model.notes), "Notice": RESEARCH_ONLY}
    return rows


def _cells(part: ExamResult | BreastResult | ImageResult) -> Iterator[tuple[str, str]]:
    if not isinstance(part, BreastResult):
        yield "Unfamiliar", "UNFAMILIAR" if part.unfamiliar else "no"
    if birads := part.birads:
        yield "BI-RADS", birads.category
        yield from ((f"P({category})", f"{birads.probabilities[category]:.3f}") for category in CATEGORIES)
        yield "Prediction set", ", ".join(birads.prediction_set)
        yield "Set level", f"{birads.level:g}"
        yield "Set calibration", calibration_wording(birads.calibrated_on)
    if vas := part.vas:
        for heading, value in zip(("VAS", "VAS low", "VAS high"), (vas.mean, *vas.interval), strict=True):
            yield heading, f"{value:.1f}"
        yield "VAS level", f"{vas.level:g}"
        yield "VAS calibration", calibration_wording(vas.calibrated_on)
        yield "VAS source", VAS_SOURCE_WORDING[vas.source]
    if part.area:
        yield from zip(_AREA_HEADINGS, (*area_cells(part.area), part.area.source), strict=True)
