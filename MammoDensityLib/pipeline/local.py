"""The pipeline on this machine: processes decode, a bounded way ahead of the threads that run the networks.

On a CPU each core runs the networks on its own image. That is faster than sharing one batch among the cores, which
would wait for each other whenever a decoder interrupts one, and it makes every number independent of the run.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from math import ceil
from typing import TYPE_CHECKING, TypeVar

from ..io.mammogram import Exam
from ..models.outputs import ImageOutputs
from ..results import Skipped
from .decode import Decoded, Decoder
from .infer import GPU_BATCH, infer, on_gpu
from .process_pool import Workers

if TYPE_CHECKING:
    from .infer import Models

T = TypeVar("T")

MOST_WORKERS = 64
_IMAGES_THAT_REPAY_A_WORKER = 4


def run_locally(
    exams: Sequence[Exam], decoder: Decoder, load: Callable[[], "Models"], workers: int | None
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
        cpu_threads = _network_threads(stack)
        threads, size = (1, GPU_BATCH) if on_gpu(models) else (cpu_threads, 1)
        networks = ThreadPoolExecutor(threads, initializer=use_one_thread)
        stack.callback(_stop, networks, processes)

        def finish(batch: list[Future[Decoded | Skipped]]) -> list[ImageOutputs | Skipped]:
            return infer(models, [future.result() for future in batch])

        # A batch never spans exams, so that half precision rounds an exam the same way in a resumed run.
        sizes = (min(size, left) for exam in exams for left in range(len(exam.images), 0, -size))
        for future in ahead((networks.submit(finish, list(islice(decoding, each))) for each in sizes), 2 * threads + 2):
            yield from future.result()


def ahead(items: Iterator[T], count: int) -> Iterator[T]:
    """Draw ``count`` items now, and from then on stay that far ahead of the caller."""
    drawn = deque(islice(items, count))

    def drain() -> Iterator[T]:
        while drawn:
            drawn.extend(islice(items, 1))
            yield drawn.popleft()

    return drain()


def use_one_thread() -> None:
    import torch

    torch.get_num_threads()  # A thread's first use of torch resets its count, so get that over with.
    torch.set_num_threads(1)


def _network_threads(stack: ExitStack) -> int:
    """As many as torch itself would use. Its setting belongs to the caller, so it is put back afterwards."""
    import torch

    threads = torch.get_num_threads()
    stack.callback(torch.set_num_threads, threads)
    return min(threads, _cores(), 16)


def _worker_count(images: int, asked: int | None, load: Callable[[], "Models"]) -> int:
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
