"""What Slicer can ask of its worker. Each job is a few calls to the pipeline, and answers with plain JSON."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..api import Analyzer
from ..errors import MammoDensityError, UnusableImageError
from ..io.mammogram import Mammogram
from ..progress import Listener, Progress
from ..results import Result, Skipped
from .protocol import PREVIEWS_FILE, Reply, Request, pack_previews, unpack_previews, voxels_file

Send = Callable[[Reply], None]
Answer = dict[str, Any]


def run(request: Request, send: Send) -> Answer:
    if request.job == "export":
        return _export(request)
    if request.job not in _WITH_A_MODEL:
        raise MammoDensityError(f"The worker has no job {request.job!r}. Restart Slicer if you have just upgraded.")
    return _on_best_device(_WITH_A_MODEL[request.job], request, send)


def _on_best_device(job: Callable[[Request, Analyzer, Send], Answer], request: Request, send: Send) -> Answer:
    """The device auto is the GPU for as long as that works, and the CPU with a notice otherwise."""
    settings, loading = request.settings, "Loading the model (its first use downloads it)"

    def attempt(device: str, *notices: str) -> Answer:
        send(Reply(loading, notices=notices))
        analyzer = Analyzer(
            settings.models,
            settings.profile,
            device,
            level=settings.level,
            readout=settings.readout,
            workers=0 if request.volumes else None,
            progress=_listener(send),
        )  # Cheap: the networks stay loaded between jobs.
        return job(request, analyzer, send)

    if settings.device != "auto":
        return attempt(settings.device)
    send(Reply("Loading PyTorch"))
    from ..models.device import choose_device

    if choose_device("auto").type == "cpu":
        return attempt("cpu", "Ran on the CPU: PyTorch finds no CUDA GPU.")
    try:
        return attempt("cuda")
    except (RuntimeError, MammoDensityError) as error:
        cause = error if isinstance(error, RuntimeError) else error.__cause__
        if not isinstance(cause, RuntimeError):
            raise
        reason = str(cause).strip().partition("\n")[0]
    return attempt("cpu", f"Ran on the CPU, because the GPU failed: {reason}")


def _analyze(request: Request, analyzer: Analyzer, send: Send) -> Answer:
    sources = list(_mammograms(request))
    result = analyzer.analyze([source for source in sources if isinstance(source, Mammogram)], previews=True)
    result = replace(result, skipped=(*(source for source in sources if isinstance(source, Skipped)), *result.skipped))
    previews = [image.preview for exam in result.exams for image in exam.images if image.preview]
    Path(request.scratch, PREVIEWS_FILE).write_bytes(pack_previews(previews))
    return result.to_dict()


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
    kind, path = request.arguments["kind"], request.arguments["path"]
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
    else:
        from ..reports.structured_report import write_structured_reports

        if refused := write_structured_reports(result, path):
            raise MammoDensityError(f"No structured report was written. {refused[0].reason}")
    return {}


def _run_folder(request: Request, analyzer: Analyzer, send: Send) -> Answer:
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
    return {"summary": summary_text(result)}


def _calibrate(request: Request, analyzer: Analyzer, send: Send) -> Answer:
    from ..adaptation.summary import summarise_fit

    fit = analyzer.adapt(request.arguments["table"], request.arguments["out"], name=request.arguments["name"])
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
