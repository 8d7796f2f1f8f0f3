"""From raw outputs to results: calibrate each image, average within a view and across views, then form the set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..categories import CATEGORIES
from ..errors import MammoDensityError
from ..models.bundle import Bundle
from ..models.outputs import ExamOutputs, ImageOutputs, image_weights
from ..profile.corrections import dense_intervals, softmax
from ..profile.site_profile import SiteProfile
from ..reasons import Reason
from ..results import Area, BiradsResult, BreastResult, ExamResult, ImageResult, VasResult
from ..tissue.areas import mean_area
from ..uncertainty.conformal import Calibration, check_level, patients_needed
from ..uncertainty.readouts import check_readout, read_out, readouts_of
from ..uncertainty.sets import prediction_sets
from ..uncertainty.site_spread import widened
from ..uncertainty.vas_estimates import VasEstimates, intervals, mix
from .review import (
    image_reasons,
    lost_reasons,
    result_reasons,
    unfamiliar_head_reasons,
    unfamiliar_reasons,
    unseen_reasons,
    with_reasons,
)

_DERIVED_KINDS = {"raw", "projection"}  # We make their pictures ourselves, so other images' labels say nothing of them.


class Scorer:
    """``bundles`` holds the model of each head. Only an exam's set and interval are conformal."""

    def __init__(
        self, bundles: Mapping[str, Bundle], profile: SiteProfile | None, level: float, readout: str | None = None
    ) -> None:
        check_level(level)
        self.bundles, self.profile, self.level = bundles, profile, level
        self.readout = self._choose_readout(readout)
        self._calibrations = {head: self._calibration(head) for head in bundles}
        self._thresholds = {head: c.threshold(level) if c else None for head, c in self._calibrations.items()}

    def logits(self, head: str, images: Sequence[ImageOutputs]) -> np.ndarray:
        """Widened by the spread between sites, unless the profile knows this one."""
        logits = np.array([image.logits[head] for image in images], dtype=float)
        return (
            logits
            if self.profile and self.profile.knows_site(head)
            else widened(logits, self.bundles[head].heads[head])
        )

    def probabilities(self, images: Sequence[ImageOutputs]) -> np.ndarray:
        """Each image's, (N, 4)."""
        logits = self.logits("birads", images)
        if self.profile and self.profile.birads:
            return self.profile.birads.probabilities(np.array([image.features["birads"] for image in images]), logits)
        return softmax(logits)

    def vas_estimates(self, images: Sequence[ImageOutputs]) -> VasEstimates:
        estimates = read_out(self.logits("vas", images), self.bundles["vas"].heads["vas"], self.readout)
        return self.profile.vas.correct(estimates) if self.profile and self.profile.vas else estimates

    def recognise(self, exam: ExamOutputs) -> ExamOutputs:
        """The exam in which images like the site profile's are familiar."""
        return self.profile.look.recognise(exam) if self.profile and self.profile.look else exam

    def as_seen_by(self, head: str, exam: ExamOutputs) -> ExamOutputs:
        """A profile makes its site's images familiar only in the heads that it has labels for."""
        return self.recognise(exam) if getattr(self.profile, head, None) else exam

    def score(self, exam: ExamOutputs) -> ExamResult:
        images = self.recognise(exam).images
        weights = image_weights(images)
        counted = [image for image, weight in zip(images, weights, strict=True) if weight]
        sides = [side for side in "RL" if any(image.info.laterality == side for image in counted)]
        blind = all(image.unfamiliar for image in images)
        seen = {head: self.as_seen_by(head, exam).images for head in self.bundles}
        birads = self._birads(seen["birads"], sides) if "birads" in seen else None
        vas, fell_back = self._vas(seen["vas"], sides) if "vas" in seen else (None, [False] * len(images))

        areas = [mean_area([image.area for image in images], shares) for shares in _mixtures(images, sides)]

        def row(index: int) -> tuple[BiradsResult | None, VasResult | None]:
            """The rows are the exam, its breasts, and its images."""
            return birads[index] if birads else None, vas[index] if vas else None

        result = ExamResult(
            exam.id,
            exam.patient_id,
            *row(0),
            review=(),
            images=tuple(
                _image_result(image, *row(1 + len(sides) + index), weights[index], fell_back[index])
                for index, image in enumerate(images)
            ),
            breasts=tuple(BreastResult(side, *row(index), areas[index]) for index, side in enumerate(sides, 1)),
            study_date=next((image.info.study_date for image in images if image.info.study_date), None),
            age_years=next((image.info.age_years for image in images if image.info.age_years is not None), None),
            area=self._with_interval(areas[0], counted),
            accession_number=next(filter(None, (image.info.accession_number for image in images)), None),
        )
        reasons = (
            *unfamiliar_reasons(images),
            *([] if blind else [*unfamiliar_head_reasons(seen), *result_reasons(result)]),
            *lost_reasons(exam),
            *image_reasons(counted),
            *unseen_reasons(counted, self.bundles.values(), self.profile),
            *self._level_reasons(),
        )
        return with_reasons(result, reasons)

    def _birads(self, images: Sequence[ImageOutputs], sides: Sequence[str]) -> list[BiradsResult]:
        mixtures = _mixtures(images, sides)
        own = self.probabilities(images)
        probabilities = np.vstack([mixtures @ own, own])
        members = prediction_sets(probabilities, self.level, None)
        members[0] = prediction_sets(probabilities[:1], self.level, self._thresholds["birads"])[0]
        members[_without_basis(images, mixtures)] = True
        return [
            BiradsResult(
                CATEGORIES[row.argmax()],
                dict(zip(CATEGORIES, row.round(7).tolist(), strict=True)),
                tuple(category for category, member in zip(CATEGORIES, members[index], strict=True) if member),
                self.level,
                None if index else self._calibrated_on("birads", images),
            )
            for index, row in enumerate(probabilities)
        ]

    def _vas(self, images: Sequence[ImageOutputs], sides: Sequence[str]) -> tuple[list[VasResult], list[bool]]:
        mixtures = _mixtures(images, sides)
        own = self.vas_estimates(images)
        estimates = mix(own, np.vstack([mixtures, np.eye(len(images))]))
        limits = intervals(estimates, self.level, None)
        limits[0] = intervals(estimates, self.level, self._thresholds["vas"])[0]
        limits[_without_basis(images, mixtures)] = 0, 100
        results = [
            VasResult(
                mean=round(float(estimates.mean[index]), 3),
                sd=round(float(estimates.sd[index]), 3),
                interval=(round(low, 3), round(high, 3)),
                level=self.level,
                calibrated_on=None if index else self._calibrated_on("vas", images),
                source=self._vas_source(),
                readout=self.readout,
                distribution=None if index else tuple(estimates.distribution[0].round(6).tolist()),
                uncertainty=None if index < len(mixtures) else round(float(own.uncertainty[index - len(mixtures)]), 3),
            )
            for index, (low, high) in enumerate(limits.tolist())
        ]
        return results, own.fell_back.tolist()

    def _with_interval(self, area: Area | None, counted: Sequence[ImageOutputs]) -> Area | None:
        """An edited mask is the reader's own, and needs none."""
        fitted = self.profile.area if self.profile else None
        if not (fitted and area and area.source == "model") or any(image.unfamiliar for image in counted):
            return area
        threshold = fitted.calibration.threshold(self.level)
        if threshold is None or {image.info.kind for image in counted} & _DERIVED_KINDS - {*fitted.kinds}:
            return area
        low, high = dense_intervals(np.array(area.percent_dense), threshold).round(2).tolist()
        return replace(area, interval=(low, high), level=self.level, calibrated_on=fitted.calibration.calibrated_on)

    def _vas_source(self) -> str:
        if self.profile and self.profile.knows_site("vas"):
            return "readers"
        return self.bundles["vas"].heads["vas"].source or "categories"

    def _choose_readout(self, wanted: str | None) -> str:
        if "vas" not in self.bundles:
            return ""
        kind = self.bundles["vas"].heads["vas"].kind
        fitted = self.profile.vas.readout if self.profile and self.profile.vas else None
        for readout in filter(None, (wanted, fitted)):
            check_readout(kind, readout)
        if wanted and fitted and wanted != fitted:
            raise MammoDensityError(
                f"The site profile calibrates the {fitted} read-out, and not {wanted}. Use that one, or adapt again."
            )
        return wanted or fitted or readouts_of(kind)[0]

    def _calibration(self, head: str) -> Calibration | None:
        if adaptation := getattr(self.profile, head, None):
            return adaptation.calibration
        own = self.bundles[head].heads[head]
        return own.calibrations.get(self.readout if head == "vas" else own.kind)

    def _calibrated_on(self, head: str, images: Sequence[ImageOutputs]) -> str | None:
        calibration = self._calibrations[head]
        if not calibration or self._thresholds[head] is None or all(image.unfamiliar for image in images):
            return None
        known = {*self.bundles[head].training_data.kinds, *(self.profile.kinds_in(head) if self.profile else ())}
        kinds = {image.info.kind for image in images if not image.unfamiliar}
        return None if kinds & _DERIVED_KINDS - known else calibration.calibrated_on or None

    def _level_reasons(self) -> Iterator[Reason]:
        for head, calibration in self._calibrations.items():
            if calibration and self._thresholds[head] is None:
                yield Reason(
                    "uncalibrated_level",
                    f"The {'BI-RADS set' if head == 'birads' else 'VAS interval'} is uncalibrated: the level "
                    f"{self.level:g} needs {patients_needed(self.level)} labelled patients, and the calibration has "
                    f"{len(calibration.scores)}",
                )


def _mixtures(images: Sequence[ImageOutputs], sides: Sequence[str]) -> np.ndarray:
    """The images' weights in the exam, and in each breast. A breast of unfamiliar images alone rests on those."""
    mixtures = np.zeros((1 + len(sides), len(images)))
    mixtures[0] = image_weights(images)
    for row, side in enumerate(sides, 1):
        own = [index for index, image in enumerate(images) if image.info.laterality == side]
        mixtures[row, own] = image_weights([images[index] for index in own])
    return mixtures


def _without_basis(images: Sequence[ImageOutputs], mixtures: np.ndarray) -> np.ndarray:
    """The rows that rest on unfamiliar images alone, and so rule nothing out."""
    familiar = np.array([not image.unfamiliar for image in images])
    return np.append(mixtures @ familiar == 0, ~familiar)


def _image_result(
    image: ImageOutputs, birads: BiradsResult | None, vas: VasResult | None, weight: float, fell_back: bool
) -> ImageResult:
    info = image.info
    fallback = ("the read-out's fit failed, so the VAS is the distribution-free one",) if fell_back else ()
    return ImageResult(
        info.path,
        info.laterality,
        info.view,
        image.unfamiliar,
        birads,
        vas,
        weight=float(weight),
        kind=info.kind,
        manufacturer=info.manufacturer,
        sop_instance_uid=info.sop_instance_uid,
        window=image.window,
        notes=(*image.ood_reasons, *image.notes, *fallback),
        columns=info.columns,
        preview=image.preview,
        area=image.area,
        inferred_view=None if info.view or image.unfamiliar else image.shown_view,
        shape=info.shape,
        spacing_mm=info.spacing_mm,
        scanner_model=info.scanner_model,
        thickness_mm=info.thickness_mm,
        force_n=info.force_n,
        kvp=info.kvp,
        pixel_hash=image.pixel_hash or None,
        station_name=info.station_name,
        serial_number=info.serial_number,
        software_version=info.software_version,
        distance_percentile=image.distance_percentile,
    )
