"""The pipeline on this machine: processes decode, a bounded way ahead of the threads that run the networks.

On a CPU each core runs the networks on its own image. That is faster than sharing one batch among the cores, which
would wait for each other whenever a decoder interrupts one, and it makes every number independent of the run.
"""

import os
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from math import ceil
from typing import TypeVar

from ..io.mammogram import Exam
from ..models.outputs import ImageOutputs
from ..results import Skipped
from .decode import Decoded, Decoder
from .infer import GPU_BATCH, infer, on_gpu
from .model_cache import Models
from .process_pool import Workers

T = TypeVar("T")
Notify = Callable[[str], None] | None
"""Who is told that the GPU failed. With nobody, it is a ``RuntimeWarning``."""

MOST_WORKERS = 64
_MOST_THREADS = 16
_IMAGES_THAT_REPAY_A_WORKER = 4


def run_locally(
    exams: Sequence[Exam], decoder: Decoder, load: Callable[[], Models], workers: int | None, notify: Notify = None
) -> Generator[ImageOutputs | Skipped, None, None]:
    """One outcome for each image, in order. ``load`` is called once the first images are on their way."""
    sources = [source for exam in exams for source in exam.images]
    count = _worker_count(len(sources), workers, load)
    with ExitStack() as stack:
        decoders, processes = ThreadPoolExecutor(count or 1), Workers()
        stack.callback(_stop, decoders, processes)
        isolation = processes if count else None
        decoding = ahead((decoders.submit(decoder.decode_in, isolation, source) for source in sources), 2 * count + 8)

        models = load()
        # Threads take turns on a GPU, and are there for the CPU should the GPU fail.
        threads, size = _network_threads(), GPU_BATCH if on_gpu(models) else 1
        networks, tell = ThreadPoolExecutor(threads), once_each(notify)
        stack.callback(_stop, networks, processes)

        def finish(batch: list[Future[Decoded | Skipped]]) -> list[ImageOutputs | Skipped]:
            return infer(models, [future.result() for future in batch])

        # A batch never spans exams, so that half precision rounds an exam the same way in a resumed run.
        sizes = (min(size, left) for exam in exams for left in range(len(exam.images), 0, -size))
        for future in ahead((networks.submit(finish, list(islice(decoding, each))) for each in sizes), 2 * threads + 2):
            outcomes = future.result()
            tell(model.notice for model in models.values())
            yield from outcomes


def ahead(items: Iterator[T], count: int) -> Iterator[T]:
    """Draw ``count`` items now, and from then on stay that far ahead of the caller."""
    drawn = deque(islice(items, count))

    def drain() -> Iterator[T]:
        while drawn:
            drawn.extend(islice(items, 1))
            yield drawn.popleft()

    return drain()


def once_each(notify: Notify) -> Callable[[Iterable[str | None]], None]:
    """What passes on the models' notices, each once in a run."""
    told: set[str] = set()

    def tell(notices: Iterable[str | None]) -> None:
        for notice in notices:
            if notice and notice not in told:
                told.add(notice)
                if notify:
                    notify(notice)
                else:
                    warnings.warn(notice, RuntimeWarning, stacklevel=1)

    return tell


def _network_threads() -> int:
    """Clusters limit a job's threads with OMP_NUM_THREADS."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(max(int(limit), 1) if limit.isdecimal() else _MOST_THREADS, _cores(), _MOST_THREADS)


def _worker_count(images: int, asked: int | None, load: Callable[[], Models]) -> int:
    """Beside networks on the CPU, decoding is about half of the work. Beside a GPU, it is nearly all of it."""
    useful, cores = ceil(images / _IMAGES_THAT_REPAY_A_WORKER), _cores()
    if asked is not None:
        return min(useful, asked)
    for_cpu, for_gpu = min(useful, cores, max(2, cores // 2), 8), min(useful, cores, 32)
    return for_gpu if for_gpu > for_cpu and on_gpu(load()) else for_cpu


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _stop(executor: ThreadPoolExecutor, processes: Workers) -> None:
    """After an error or Ctrl-C, wait neither for queued images nor for a decoder that hangs."""
    executor.shutdown(wait=False, cancel_futures=True)
    processes.close()
    executor.shutdown()
