"""Going on with a run that release 0.1.0 began. Its journal has format version 1, and keys of its own."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..io.mammogram import Exam, ImageInfo, Labels
from ..models.bundle import BUNDLE_FILE
from ..pipeline.model_summary import summarise
from ..pipeline.pipeline import Pipeline
from ..results import ExamResult
from ..storage.digests import digest
from ..storage.documents import to_plain
from .journal import Journal

_CODE_DIGEST = "eaa391cb0b9177afb936dfeb005d8a98"
_DEFAULT_MODEL = "default-1"
_BUNDLE_KEYS = "name version architecture preprocessing heads training_data licence figures notes"
_PROFILE_KEYS = "name birads vas kinds manufacturers pixel_hashes look"
_INFO_FIELDS = (
    "path patient_id exam_id laterality view kind manufacturer study_date age_years shape spacing_mm implant "
    "implant_displaced sop_instance_uid source_instance_uids labels columns exclusion forced"
)
_CARRIED_OVER = "Carried over from release 0.1.0, without areas or later corrections; delete the journal to renew it"


def unfinished_run(
    journal: Journal, pipeline: Pipeline, exams: Sequence[Exam], pictures: Callable[[Exam], list[Path]]
) -> tuple[Pipeline, dict[int, str]]:
    """The pipeline to go on with, and the keys of the exams that the earlier release finished, by index.

    One table must come from one model, so a run that began with that release's default ends with it. A run that
    it finished has nothing to resume, and is done afresh.
    """
    if not journal.has_version_1:
        return pipeline, {}
    begun = pipeline if pipeline.model_was_chosen else pipeline.with_model(_DEFAULT_MODEL)
    settings = _settings(begun)
    keys = (_key(exam, settings, pictures(exam)) for exam in exams)
    found = {index: key for index, key in enumerate(keys) if key in journal}
    return (begun, found) if 0 < len(found) < len(exams) else (pipeline, {})


def carried_over(exam: ExamResult) -> ExamResult:
    return replace(exam, review=(*exam.review, _CARRIED_OVER))


def _settings(pipeline: Pipeline) -> str:
    bundles = {head: _document(folder / BUNDLE_FILE, _BUNDLE_KEYS) for head, folder in pipeline.folders.items()}
    profile = pipeline.profile_file and _document(pipeline.profile_file, _PROFILE_KEYS)
    options = (pipeline.scorer.level, pipeline.scorer.readout, pipeline.force, pipeline.device)
    summary = to_plain(summarise(pipeline.folders, pipeline.profile))
    del summary["tissue_hash"]
    return digest(_CODE_DIGEST, summary, digest(bundles), profile, options)


def _document(path: Path, keys: str) -> Mapping[str, Any]:
    document = json.loads(path.read_bytes())
    return {key: document.get(key) for key in keys.split()}


def _key(exam: Exam, settings: str, pictures: Sequence[Path]) -> str:
    infos = [replace(source, labels=Labels()) for source in exam.images if isinstance(source, ImageInfo)]
    fields = [{name: getattr(info, name) for name in _INFO_FIELDS.split()} for info in infos]
    key = digest(settings, exam.id, exam.patient_id, fields, [_stamp(Path(info.path)) for info in infos])
    return digest(key, [*map(_stamp, pictures)]) if pictures else key


def _stamp(path: Path) -> tuple[str, int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns
