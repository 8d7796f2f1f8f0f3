"""The content tree of a structured report: TID 1500, with a group for the exam, each breast and each image."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from uuid import NAMESPACE_OID, uuid5

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from ..categories import CATEGORIES, PRODUCT, RESEARCH_ONLY, VAS_SOURCE_WORDING, calibration_wording, unfamiliar_wording
from ..results import Area, BiradsResult, BreastResult, ExamResult, ImageResult, ModelSummary, VasResult
from ..version import __version__
from .names import printable
from .sr_sources import Reference, Sources

SCHEME = "99MAMMODENSITY"
"""Our own codes, for the concepts that no standard scheme has. A released code keeps its meaning."""

_COMPOSITION = {
    "a": codes.SCT.AlmostEntirelyFat,
    "b": codes.SCT.ScatteredFibroglandularDensities,
    "c": codes.SCT.HeterogeneouslyDense,
    "d": codes.SCT.ExtremelyDense,
}
_SITES = {
    ("L",): codes.SCT.LeftBreast,
    ("R",): codes.SCT.RightBreast,
    ("L", "R"): codes.SCT.BothBreasts,
}
_PERCENT = Code("%", "UCUM", "percent")
_CM2 = Code("cm2", "UCUM", "square centimeter")


def derived_uid(*parts: object) -> str:
    """The same parts always give the same UID."""
    return f"2.25.{uuid5(NAMESPACE_OID, ascii((PRODUCT, parts))).int}"


def report_content(exam: ExamResult, model: ModelSummary, sources: Sources) -> Dataset:
    device = sr.DeviceObserverIdentifyingAttributes(uid=derived_uid(__version__), name=PRODUCT)
    context = sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device))
    sides = {image.laterality or "" for image in exam.images if image.weight}
    site = _SITES.get(tuple(sorted(sides)), codes.SCT.Breast)
    counted = [reference for reference in sources.references if reference.counted]
    key = (sources.study["StudyInstanceUID"], exam.id)
    groups = [_group("Exam", key, site, exam, model, counted)]
    for breast in exam.breasts if len(sides) > 1 else ():
        site = _SITES[(breast.laterality,)]
        own = [reference for reference in counted if reference.laterality == breast.laterality]
        groups.append(_group(site.meaning, key, site, breast, model, own))
    for number, image in enumerate(exam.images, 1):
        if image.area:
            name = " ".join(filter(None, [f"Image {number}", image.laterality, image.view]))
            site = _SITES.get((image.laterality or "",), codes.SCT.Breast)
            own = [
                reference for reference in sources.references if reference.sop_instance_uid == image.sop_instance_uid
            ]
            groups.append(_group(printable(name), key, site, replace(image, birads=None, vas=None), model, own))
    root = sr.MeasurementReport(context, codes.SCT.ImagingProcedure, groups)[0]
    for item in _cautions(exam, model):
        root.ContentSequence.insert(len(root.ContentSequence) - 1, item)  # Viewers show them ahead of the numbers.
    for container in (root, root.ContentSequence[-1], *(group[0] for group in groups)):
        container.ContinuityOfContent = "SEPARATE"  # Or a viewer runs the items together as one sentence.
    return root


def _cautions(exam: ExamResult, model: ModelSummary) -> Iterator[sr.ContentItem]:
    yield _text(codes.DCM.Comment, RESEARCH_ONLY)
    if count := sum(image.unfamiliar for image in exam.images):
        yield _text(_own("UNFAMILIAR", "Unfamiliar"), f"UNFAMILIAR: {unfamiliar_wording(count, len(exam.images))}")
    yield from (_text(_own("REVIEW", "Reason for review"), reason) for reason in exam.review)
    yield from (_text(codes.DCM.Comment, note) for note in model.notes)


def _group(
    name: str,
    key: tuple[str, str],
    site: Code,
    part: ExamResult | BreastResult | ImageResult,
    model: ModelSummary,
    references: Sequence[Reference],
) -> sr.MeasurementsAndQualitativeEvaluations:
    parameters = [
        f"model: {model.name} {model.version}",
        *(f"{head} model hash: {h}" for head, h in model.hashes.items()),
    ]
    parameters += [f"site profile: {model.profile}"] if model.profile else []
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid=derived_uid(*key, name), identifier=name),
        algorithm_id=sr.AlgorithmIdentification(PRODUCT, __version__, [*map(printable, parameters)]),
        finding_sites=[sr.FindingSite(site)],
        source_images=[sr.SourceImageForMeasurementGroup(r.sop_class_uid, r.sop_instance_uid) for r in references],
    )
    group[0].ContentSequence.extend(_birads(part.birads) if part.birads else ())
    group[0].ContentSequence.extend(_vas(part.vas) if part.vas else ())
    group[0].ContentSequence.extend(_area(part.area) if part.area else ())
    return group


def _birads(birads: BiradsResult) -> Iterator[sr.ContentItem]:
    yield sr.CodeContentItem(codes.SCT.BreastComposition, _COMPOSITION[birads.category], "CONTAINS")
    for category in CATEGORIES:
        name = _own(f"P_{category.upper()}", f"Probability of category {category}")
        yield _percent(name, 100 * birads.probabilities[category])
    yield _text(_own("SET", "Prediction set"), ", ".join(birads.prediction_set))
    if birads.borderline:
        yield _text(_own("BORDERLINE", "Borderline"), "The set has both dense and non-dense categories")
    yield _percent(_own("SET_LEVEL", "Level of the prediction set"), 100 * birads.level)
    yield _text(_own("SET_BASIS", "Calibration of the prediction set"), calibration_wording(birads.calibrated_on))


def _vas(vas: VasResult) -> Iterator[sr.ContentItem]:
    # The standard code means a percentage of area, which only readers' scores justify.
    derived = _own("VAS_DERIVED", "VAS density derived from categories")
    yield _percent(codes.DCM.PercentFibroglandularTissue if vas.source == "readers" else derived, vas.mean)
    yield _text(_own("VAS_SOURCE", "Source of the VAS"), VAS_SOURCE_WORDING[vas.source])
    yield _percent(_own("VAS_SD", "Standard deviation of the VAS"), vas.sd)
    yield _percent(_own("VAS_LOW", "Lower limit of the VAS interval"), vas.interval[0])
    yield _percent(_own("VAS_HIGH", "Upper limit of the VAS interval"), vas.interval[1])
    yield _percent(_own("VAS_LEVEL", "Level of the VAS interval"), 100 * vas.level)
    yield _text(_own("VAS_BASIS", "Calibration of the VAS interval"), calibration_wording(vas.calibrated_on))


def _area(area: Area) -> Iterator[Dataset]:
    """Each number names its method, which also tells the percentage from a VAS that is fitted to readers."""
    edited = area.source == "edited"
    method = _own("MASK_EDITED", "Edited tissue mask") if edited else _own("MASK_MODEL", "The model's tissue mask")
    yield _measured(codes.DCM.PercentFibroglandularTissue, area.percent_dense, _PERCENT, method)
    if area.interval and area.level:
        yield _percent(_own("DENSE_LOW", "Lower limit of the interval of percent dense"), area.interval[0])
        yield _percent(_own("DENSE_HIGH", "Upper limit of the interval of percent dense"), area.interval[1])
        yield _percent(_own("DENSE_LEVEL", "Level of the interval of percent dense"), 100 * area.level)
        basis = calibration_wording(area.calibrated_on)
        yield _text(_own("DENSE_BASIS", "Calibration of the interval of percent dense"), basis)
    regions = (
        (area.breast_cm2, codes.SCT.Breast),
        (area.dense_cm2, _own("DENSE", "Dense tissue")),
        (area.non_dense_cm2, _own("NON_DENSE", "Non-dense tissue")),
    )
    for cm2, region in regions:
        if cm2 is not None:
            yield _measured(codes.SCT.Area, cm2, _CM2, method, sr.FindingSite(region))


def _measured(name: Code, value: float, unit: Code, method: Code, *sites: sr.FindingSite) -> Dataset:
    return sr.Measurement(name, round(float(value), 2), unit, method=method, finding_sites=sites or None)[0]


def _own(value: str, meaning: str) -> Code:
    return Code(value, SCHEME, meaning)


def _percent(name: Code, value: float) -> sr.ContentItem:
    return sr.NumContentItem(name, round(float(value), 2), _PERCENT, relationship_type="CONTAINS")


def _text(name: Code, value: str) -> sr.ContentItem:
    return sr.TextContentItem(name, printable(value), "CONTAINS")
