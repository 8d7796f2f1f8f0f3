"""The reasons that a person should look at an exam: what she can check or mend."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from ..io.tables.sheet import column_key
from ..models.bundle import Bundle
from ..models.folders import HEAD_WORDING, LABEL_WORDING
from ..models.outputs import ExamOutputs, ImageOutputs
from ..profile.site_profile import SiteProfile
from ..reasons import Reason
from ..results import BreastResult, Change, ExamResult, ImageResult

_STANDARD_VIEWS = ("CC", "MLO")
_VIEWS_WORDING = {"L": "The views of the left breast", "R": "The views of the right breast", None: "The views"}
_KIND_WORDING = {
    "ffdm": "digital",
    "synthetic": "synthetic 2D",
    "film": "scanned film",
    "raw": "raw",
    "projection": "projected tomosynthesis",
}

# Two parts of an exam disagree when they are this far apart, in expected categories or in VAS points. A hair's
# breadth on either side of a boundary between categories is no disagreement.
_BREASTS_GAP = 0.5
_VIEWS_GAP = 0.7  # A breast's CC and MLO often lie half a category apart, with nothing to mend.
_VAS_GAP = 20


def unfamiliar_reasons(images: Sequence[ImageOutputs]) -> Iterator[Reason]:
    outcome = (
        "do not rely on this result" if all(image.unfamiliar for image in images) else "left out of the exam's result"
    )
    for image in images:
        if image.unfamiliar:
            yield Reason(
                "unfamiliar", f"Unfamiliar image {_name(image)}: {', and '.join(image.ood_reasons)}; {outcome}"
            )


def unfamiliar_head_reasons(images_by_head: Mapping[str, Sequence[ImageOutputs]]) -> Iterator[Reason]:
    """For an exam that is familiar to the site profile alone."""
    for head, images in images_by_head.items():
        if all(image.unfamiliar for image in images):
            name = HEAD_WORDING[head]
            text = f"Do not rely on the {name}: the images are new to the model, and the profile had no {name} labels"
            yield Reason("unfamiliar", text)


def lost_reasons(exam: ExamOutputs) -> Iterator[Reason]:
    if lost := exam.lost + len(exam.skipped):
        text = f"Images were lost: {lost} of the exam's {lost + len(exam.images)} could not be read, and are in skipped"
        yield Reason("lost_images", text)


def result_reasons(exam: ExamResult) -> Iterator[Reason]:
    if gap := _disagreement(exam.breasts, _BREASTS_GAP):
        yield Reason("breasts_disagree", f"The breasts disagree: {gap}")
    views = defaultdict(list)
    for image in exam.images:
        if image.weight:
            views[image.laterality].append(image)
    if None in views:  # An image of unknown side may belong with any other.
        views = defaultdict(list, {None: [image for group in views.values() for image in group]})
    for side, group in views.items():
        if gap := _disagreement(group, _VIEWS_GAP):
            yield Reason("views_disagree", f"{_VIEWS_WORDING[side]} disagree: {gap}")


def with_change(exam: ExamResult, change: Change | None) -> ExamResult:
    """A change beyond noise is worth a look: it may be true, or a poor image, or another woman's exam."""
    reasons = {text: code for text, code in zip(exam.review, exam.review_codes, strict=True) if code != "changed"}
    if change and change.beyond_noise:
        name, size = ("Percent dense", change.percent_dense) if change.vas is None else ("The VAS", change.vas)
        reasons[f"{name} changed by {size:+.0f} points since her prior exam, which is beyond noise"] = "changed"
    return replace(exam, change=change, review=tuple(reasons), review_codes=tuple(reasons.values()))


def with_reasons(exam: ExamResult, reasons: Iterable[Reason]) -> ExamResult:
    codes = dict(zip(exam.review, exam.review_codes, strict=True)) | {reason.text: reason.code for reason in reasons}
    return replace(exam, review=tuple(codes), review_codes=tuple(codes.values()))


def missing_view_reasons(exam: ExamResult) -> Iterator[Reason]:
    """For a study that came over the network, where a view may have been lost on the way."""
    known = {(image.laterality, image.likely_view) for image in exam.images}
    unknown = sum(not (image.laterality and image.likely_view) for image in exam.images)
    missing = [f"{side} {view}" for view in _STANDARD_VIEWS for side in "RL" if (side, view) not in known]
    if len(missing) > unknown:
        which = f"{len(missing) - unknown} of its four views" if unknown else ", ".join(missing)
        yield Reason("missing_views", f"The study lacks {which}: the result is of the views that came")


def image_reasons(images: Sequence[ImageOutputs]) -> Iterator[Reason]:
    """One line for each reason, however many images share it."""
    names = defaultdict(list)
    for image in images:
        info = image.info
        reasons = [*image.warnings]
        if info.implant and not info.implant_displaced:
            reasons.append(Reason("implant", "an implant is present and is not displaced"))
        if info.view and info.view not in _STANDARD_VIEWS:
            reasons.append(Reason("nonstandard_view", f"{info.view} is not a standard view"))
        for reason in reasons:
            names[reason].append(_name(image))
    for reason, group in names.items():
        yield Reason(reason.code, f"{reason.text[:1].upper()}{reason.text[1:].rstrip('.')} ({', '.join(group)})")


def unseen_reasons(
    images: Sequence[ImageOutputs], bundles: Iterable[Bundle], profile: SiteProfile | None
) -> Iterator[Reason]:
    kinds = sorted({image.info.kind for image in images} - {"unknown"})
    if profile:
        for kind in kinds:
            if any(getattr(profile, head) and kind not in profile.kinds_in(head) for head in LABEL_WORDING):
                yield Reason("unseen_kind", f"The site profile saw no image known to be {_KIND_WORDING[kind]}")
        seen = {manufacturer.casefold() for manufacturer in profile.manufacturers}
        for manufacturer in sorted({image.info.manufacturer or "" for image in images} - {""}):
            if manufacturer.casefold() not in seen:
                text = f"The site profile saw no image known to be from the manufacturer {manufacturer}"
                yield Reason("unseen_manufacturer", text)
        models = {column_key(model) for model in profile.scanner_models}  # None, in profiles before version 3.
        makers = {image.info.scanner_model or "": image.info.manufacturer or "" for image in images}
        for model, maker in sorted(makers.items()):
            if model and models and column_key(model) not in models and maker.casefold() in {"", *seen}:
                yield Reason("unseen_scanner", f"The site profile saw no image from the scanner model {model}")
        if profile.model_hashes:  # One for the areas alone has calibrated no density model.
            return
    for bundle in bundles:
        # Exports without headers may be digital or film, so only the kinds that look different are flagged then.
        trained = {*bundle.training_data.kinds}
        trained |= {"ffdm", "film"} if "unknown" in trained else set()
        for kind in kinds:
            if kind not in trained:
                text = f"The model was trained on no {_KIND_WORDING[kind]} images; calibrate it to your site"
                yield Reason("unseen_kind", text)


def _disagreement(parts: Sequence[BreastResult | ImageResult], categories: float) -> str | None:
    birads = sorted((part.birads for part in parts if part.birads), key=lambda result: result.expected_category)
    if birads:
        low, high = birads[0], birads[-1]
        if low.category != high.category and high.expected_category - low.expected_category >= categories:
            return f"categories {low.category} and {high.category}"
    vas = [part.vas.mean for part in parts if part.vas]
    return f"VAS {min(vas):.0f}% and {max(vas):.0f}%" if vas and max(vas) - min(vas) >= _VAS_GAP else None


def _name(image: ImageOutputs) -> str:
    info = image.info
    return f"{info.laterality} {info.view}" if info.laterality and info.view else PurePath(info.path).name
