"""The pipeline on a Dask cluster: a task decodes one exam and runs the networks on it."""

import logging
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING
from uuid import uuid4

from ..errors import MammoDensityError
from ..extras import require
from ..io.mammogram import Exam, info_of
from ..models.outputs import ImageOutputs
from ..results import Skipped
from ..storage.digests import code_digest
from .decode import Decoder
from .infer import GPU_BATCH, infer, on_gpu
from .local import Notify, ahead, once_each
from .model_cache import ModelChoice
from .process_pool import Workers

if TYPE_CHECKING:
    from distributed import Client

_EXAMS_AHEAD = 256
_CONNECT_SECONDS = 10


def connect(address: str) -> "Client":
    require("distributed", "A scheduler, like each of its workers,")
    from distributed import Client

    for name in ("distributed", "distributed.client"):  # They log a traceback for each failure that is reported here.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise MammoDensityError(f"Cannot reach the Dask scheduler at {address}: {error}") from error


def run_on_cluster(
    exams: Sequence[Exam], decoder: Decoder, choice: ModelChoice, address: str, notify: Notify = None
) -> Generator[ImageOutputs | Skipped, None, None]:
    """One outcome for each image, in order. Dask gives the exams of a lost worker to the others."""
    tell = once_each(notify)
    with closing(connect(address)) as client:
        from distributed import KilledWorker

        # A task's key is shown on the dashboard and in logs, so it says nothing of the patient.
        futures = (
            client.submit(_analyse, exam, decoder, choice, code_digest(), key=f"mammodensity-{uuid4().hex}")
            for exam in exams
        )
        for exam, future in zip(exams, ahead(futures, _EXAMS_AHEAD), strict=True):
            try:
                outcomes, notices = future.result()
            except KilledWorker:
                reason = "was not analysed: every Dask worker that tried its exam died"
                outcomes, notices = [Skipped(info_of(source).path, reason) for source in exam.images], []
            except MammoDensityError:
                raise
            except Exception as error:  # The scheduler is gone, or a worker cannot import the package.
                raise MammoDensityError(
                    f"The Dask cluster at {address} failed ({error!r}). Put it right and run the same command again."
                ) from error
            tell(notices)
            yield from outcomes


def _analyse(
    exam: Exam, decoder: Decoder, choice: ModelChoice, code: str
) -> tuple[list[ImageOutputs | Skipped], list[str | None]]:
    """Decoding stays in a process of its own, so that a file cannot take a worker and its other exams down."""
    if code != code_digest():
        raise MammoDensityError("A Dask worker has another version of MammoDensity. Install the same one everywhere.")
    models = choice.load()
    size = GPU_BATCH if on_gpu(models) else 1
    outcomes = []
    with closing(Workers()) as workers:
        for start in range(0, len(exam.images), size):
            outcomes += infer(models, [decoder.decode_in(workers, each) for each in exam.images[start : start + size]])
    return outcomes, [model.notice for model in models.values()]
