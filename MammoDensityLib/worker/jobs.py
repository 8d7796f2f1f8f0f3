"""What Slicer can ask of its worker. Each job is a few calls to the pipeline, and answers with plain JSON."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import MammoDensityError, UnusableImageError
from ..io.mammogram import Mammogram
from ..models.published import DINOV2_SMALL, put_in_cache
from ..progress import Listener, Progress
from ..results import Result, Skipped
from .loading import decode_image, find_images, identity, preview_of, sketch
from .protocol import PREVIEWS_FILE, Reply, Request, Volume, pack_previews, unpack_previews, voxels_file

if TYPE_CHECKING:
    from ..api import Analyzer

Send = Callable[[Reply], None]
Answer = dict[str, Any]

_NO_GPU = "Ran on the CPU. The Settings tab says how to use a GPU."


def run(request: Request, send: Send) -> Answer:
    if request.job == "load":
        return _load(request, send)
    if request.job == "export":
        return _export(request)
    if request.job == "tissue":
        return _segment(request)
    if request.job == "weights":
        put_in_cache(Path(request.arguments["path"]), DINOV2_SMALL)
        return {}
    if request.job not in _WITH_A_MODEL:
        raise MammoDensityError(f"The worker has no job {request.job!r}. Restart Slicer if you have just upgraded.")
    return _with_a_model(_WITH_A_MODEL[request.job], request, send)


def _with_a_model(job: Callable[[Request, "Analyzer", Send], Answer], request: Request, send: Send) -> Answer:
    from ..api import Analyzer
    from ..models.device import gpu_is_possible

    settings = request.settings
    send(Reply("Loading the model"))
    analyzer = Analyzer(
        settings.models,
        settings.profile,
        settings.device,
        level=settings.level,
        readout=settings.readout,
        workers=0 if request.volumes else None,
        progress=_listener(send),
    )  # Cheap: the networks stay loaded between jobs.
    if settings.device == "auto" and not gpu_is_possible():
        send(Reply(notices=(_NO_GPU,)))
    return job(request, analyzer, send)


def _load(request: Request, send: Send) -> Answer:
    """Hands over each image when it is ready, but for those that are ``present`` in the scene."""

    def hand_over(number: int, volume: Volume, voxels: np.ndarray) -> None:
        np.save(voxels_file(request.scratch, number), voxels)
        send(Reply("Loading", number, len(new), volume=volume))

    found = find_images(request.arguments["paths"])
    new = [info for info in found.images if identity(info) not in request.arguments["present"]]
    skipped = found.skipped
    send(Reply("Loading", 0, len(new)))
    if new and request.arguments["sketch"] and (first := sketch(new[0])):
        hand_over(0, *first)
    for number, info in enumerate(new, 1):
        try:
            hand_over(number, *decode_image(info))
        except UnusableImageError as error:
            skipped.append(Skipped(info.path, str(error)))
    return {"images": [identity(info) for info in found.images], "skipped": skipped}


def _analyze(request: Request, analyzer: "Analyzer", send: Send) -> Answer:
    sources = list(_mammograms(request))
    result = analyzer.analyze([source for source in sources if isinstance(source, Mammogram)], previews=True)
    result = replace(result, skipped=(*(source for source in sources if isinstance(source, Skipped)), *result.skipped))
    previews = [image.preview for exam in result.exams for image in exam.images if image.preview]
    Path(request.scratch, PREVIEWS_FILE).write_bytes(pack_previews(previews))
    return result.to_dict()


def _segment(request: Request) -> Answer:
    """Only the masks, for images whose numbers a cohort's run has already given.

    They come from that run's tissue model, if it is at hand. Under a site profile, each takes its stored percent dense.
    """
    from ..pipeline.model_cache import split_off_tissue
    from ..tissue.field import frame_tissue

    model, previews = split_off_tissue([*map(Path, request.settings.models)], request.arguments["tissue_hash"])[1], []
    for index, (volume, percent) in enumerate(zip(request.volumes, request.arguments["percents"], strict=True)):
        mammogram = volume.mammogram(np.load(voxels_file(request.scratch, index)))
        tissue = model.load().measure(frame_tissue(mammogram, model.spec), partial(_stored_share, percent))
        previews.append(replace(preview_of(mammogram), tissue=tissue.labels, denseness=tissue.denseness))
    Path(request.scratch, PREVIEWS_FILE).write_bytes(pack_previews(previews))
    return {"tissue_hash": model.hash}


def _stored_share(percent: float | None, share: float) -> float:
    return share if percent is None else percent / 100


def _mammograms(request: Request) -> Iterator[Mammogram | Skipped]:
    for index, volume in enumerate(request.volumes):
        try:
            if not volume.used:
                raise UnusableImageError(volume.info.exclusion or "is not ticked in the table of images")
            yield volume.mammogram(np.load(voxels_file(request.scratch, index)))
        except UnusableImageError as error:
            yield Skipped(volume.info.path, str(error))


def _export(request: Request) -> Answer:
    """Writes the result that is on screen, whatever the settings are by now."""
    result = Result.from_dict(request.arguments["result"])
    kind, path = request.arguments["kind"], request.arguments.get("path", request.scratch)
    if kind == "json":
        from ..reports.json_report import write_json

        write_json(result, path)
    elif kind == "csv":
        from ..reports.csv_report import write_csv

        write_csv(result, path)
    elif kind == "html":
        from ..reports.html_report import write_html

        previews = unpack_previews(Path(request.scratch, PREVIEWS_FILE).read_bytes())
        write_html(result, path, lambda exam: {image.path: previews[i] for i, image in enumerate(exam.images)})
    elif kind in ("capture", "seg"):
        from ..cohort.dicom_folders import CaptureFolder, SegmentationFolder

        [exam], previews = result.exams, unpack_previews(Path(request.scratch, PREVIEWS_FILE).read_bytes())
        images = (replace(image, preview=preview) for image, preview in zip(exam.images, previews, strict=True))
        folder = (CaptureFolder if kind == "capture" else SegmentationFolder)(Path(path), result.model)
        folder.write(replace(exam, images=tuple(images)))
        if lost := folder.failures + folder.refused:
            raise MammoDensityError(f"Nothing was written for {Path(lost[0].path).name}. {lost[0].reason}")
    else:
        from ..reports.structured_report import write_structured_reports

        if refused := write_structured_reports(result, path):
            raise MammoDensityError(f"No structured report was written. {refused[0].reason}")
    return {}


def _run_folder(request: Request, analyzer: "Analyzer", send: Send) -> Answer:
    from ..cohort.to_files import require_exams
    from ..reports.text_report import summary_text

    out = Path(request.arguments["out"])
    result = analyzer.analyze(
        request.arguments["folder"],
        csv=out / "density.csv",
        json=out / "density.json",
        html=out / "density.html",
        sr=out / "structured-reports" if request.arguments["structured_reports"] else None,
    )
    require_exams(result)
    return {"summary": summary_text(result, most_listed=0)}


def _calibrate(request: Request, analyzer: "Analyzer", send: Send) -> Answer:
    from ..adaptation.summary import summarise_fit

    table, out, name = (request.arguments[key] for key in ("table", "out", "name"))
    fit = analyzer.adapt(table, out, name=name, mix=request.arguments.get("mix"))
    return {**summarise_fit(fit), "skipped": fit.skipped}


def _listener(send: Send) -> Listener:
    def stage(description: str, unit: str) -> AbstractContextManager[Progress]:
        send(Reply(description))
        return nullcontext(_progress(send, description))

    return Listener(stage, lambda remark: send(Reply(notices=(remark,))))


def _progress(send: Send, stage: str) -> Progress:
    """At most a few hundred replies, however many files there are."""

    def report(done: int, total: int) -> None:
        if done == total or done % (total // 500 + 1) == 0:
            send(Reply(stage, done, total))

    return report


_WITH_A_MODEL = {"analyze": _analyze, "folder": _run_folder, "calibrate": _calibrate}
