"""How often an unchanged woman lies within the limit of change, and a change from c to a beyond it.

    python -m experiments.repeat_exams TABLE... [--model DIR] [--retaken 30]

No public set has two exams of a woman taken days apart, so there are two stand-ins: her other breast, and her own
images retaken in simulation. A change from c to a is a woman labelled c followed by another labelled a.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from scipy.ndimage import affine_transform

from MammoDensityLib import Analyzer, Mammogram
from MammoDensityLib.cohort.change import linked
from MammoDensityLib.cohort.repeatability import Agreement
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.io.read import read_mammogram
from MammoDensityLib.io.tables.manifest import read_manifest
from MammoDensityLib.results import ExamResult, ImageResult, Result

from .common import parser_of

Images = Sequence[ImageResult]

_VIEWS = {*product("LR", ("CC", "MLO"))}
_MOST_PAIRS = 500
_GAMMA_SD, _TURN_SD_DEGREES, _SCALE_SD, _SHIFT_SD = 0.1, 3, 0.04, 0.02


def main() -> None:
    parser = parser_of(__doc__, data=False)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--retaken", type=int, default=30, help="how many women to retake in simulation")
    options = parser.parse_args()
    analyzer = Analyzer(options.model, workers=0)
    everyone = []
    for table in options.tables:
        result = analyzer.analyze(manifest=table)
        exams = [exam for exam in result.exams if not exam.unfamiliar]
        everyone += exams
        print(f"{table}: {len(exams)} familiar exams")
        _print_noise(exams)
        for name, views in ("CC and MLO", ("CC", "MLO")), ("CC", ("CC",)), ("MLO", ("MLO",)):
            _print_share(f"The other breast, {name}", result, [*_other_breasts(exams, views)])
        whole = [exam for exam in exams if {(image.laterality, image.view) for image in exam.images} == _VIEWS]
        generator = np.random.default_rng(0)
        retaken = [(exam.images, _retaken(exam, analyzer, generator)) for exam in whole[: options.retaken]]
        _print_share("Retaken, four views", result, retaken)
        labels = {info.path: info.labels.density for info in read_manifest(table).images}
        c, a = ([exam.images for exam in whole if labels[exam.images[0].path] == index] for index in (2, 0))
        _print_share(f"From c ({len(c)} women) to a ({len(a)})", result, [*product(c, a)][:_MOST_PAIRS])
    print("All tables")
    _print_noise(everyone)


def _print_noise(exams: Sequence[ExamResult]) -> None:
    vas, dense = Agreement(), Agreement()
    for exam in exams:
        vas.add({(image.laterality, image.view): image.vas.mean for image in exam.images if image.vas})
        dense.add({(image.laterality, image.view): image.area.percent_dense for image in exam.images if image.area})
    print(f"  VAS: {vas.measured()}\n  Percent dense: {dense.measured()}")


def _other_breasts(exams: Sequence[ExamResult], views: Sequence[str]) -> Iterator[tuple[Images, Images]]:
    for exam in exams:
        left, right = (
            [
                replace(image, laterality="L")
                for image in exam.images
                if image.laterality == side and image.view in views
            ]
            for side in "LR"
        )
        if {image.view for image in left} == {image.view for image in right} == {*views}:
            yield left, right


def _retaken(exam: ExamResult, analyzer: Analyzer, generator: np.random.Generator) -> Images:
    """One contrast for the whole visit, and a position and size for each image."""
    gamma, images = np.exp(generator.normal(0, _GAMMA_SD)), []
    for image in exam.images:
        pixels = read_mammogram(image.path).pixels
        turn = np.radians(generator.normal(0, _TURN_SD_DEGREES))
        matrix = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        matrix *= np.exp(generator.normal(0, _SCALE_SD))
        centre = np.array(pixels.shape) / 2
        offset = centre - matrix @ centre + generator.normal(0, _SHIFT_SD, 2) * pixels.shape
        moved = affine_transform(pixels, matrix, offset, order=1, mode="nearest") ** gamma
        images.append(Mammogram(moved, ImageInfo(image.path, "P", "retaken", image.laterality, image.view)))
    return analyzer.analyze(images).exams[0].images


def _print_share(name: str, result: Result, pairs: Sequence[tuple[Images, Images]]) -> None:
    """Each pair is one woman's two exams. The limit learns from the pairs alone, as it would in a cohort of them."""
    any_exam = result.exams[0]
    visits = [
        replace(any_exam, patient_id=str(number), study_date=day, images=tuple(replace(i, columns={}) for i in images))
        for number, pair in enumerate(pairs)
        for day, images in zip(("2020-01-01", "2021-01-01"), pair, strict=True)
    ]
    cohort = linked(visits)
    cohort.history.judge_by(result.model)
    changes = [exam.change for exam in cohort if exam.change]
    for measure in "vas", "percent_dense":
        found = [(getattr(change, measure), getattr(change, f"{measure}_limit")) for change in changes]
        if judged := [pair for pair in found if None not in pair]:
            sizes, limits = np.abs(judged).T
            share = f"{np.mean(sizes <= limits):.1%} of {len(judged)} within the limit"
            print(f"  {name}, {measure}: {share}, whose median is {np.median(limits):.1f}")


if __name__ == "__main__":
    main()
