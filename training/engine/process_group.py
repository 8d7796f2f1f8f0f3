"""The processes that ``torchrun`` starts, or the only one. An error that one of them meets stops them all with it."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.models.device import choose_device
from MammoDensityLib.progress import progress_bar

T = TypeVar("T")

_CPU = torch.device("cpu")
_LONGEST_WAIT = timedelta(days=1)  # The others wait while one machine decodes its images for the first time.
_SET_BY_TORCHRUN = ("RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")


@dataclass(frozen=True)
class ProcessGroup:
    """``rank`` counts over all machines, and ``local_rank`` on this one. Rank 0, the leader, prints and writes."""

    device: torch.device = _CPU
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def print(self, text: str) -> None:
        if self.is_leader:
            print(text, flush=True)

    def progress(self, description: str) -> AbstractContextManager[Callable[[int, int], None]]:
        return progress_bar(description) if self.is_leader else nullcontext(lambda done, total: None)

    def on_leader(self, work: Callable[[], T]) -> T:
        """Run ``work`` on the leader, and give everyone its result."""
        if self.size == 1:
            return work()
        outcomes = [_attempt(work) if self.is_leader else None]
        distributed.broadcast_object_list(outcomes)
        return _results(outcomes)[0]

    def gather(self, work: Callable[[], T]) -> list[T]:
        """Run ``work`` everywhere, and give everyone all the results, by rank."""
        if self.size == 1:
            return [work()]
        outcomes = [None] * self.size
        distributed.all_gather_object(outcomes, _attempt(work))
        return _results(outcomes)

    def sum(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.size > 1:
            distributed.all_reduce(tensor)
        return tensor


def under_torchrun() -> bool:
    return os.environ.get("WORLD_SIZE", "") not in ("", "1")


@contextmanager
def join_process_group(device_name: str) -> Iterator[ProcessGroup]:
    device = choose_device(device_name)
    if not under_torchrun():
        yield ProcessGroup(device)
        return
    if missing := [name for name in _SET_BY_TORCHRUN if name not in os.environ]:
        raise MammoDensityError(
            f"WORLD_SIZE is set, and {missing[0]} is not. Start several processes with torchrun, or unset WORLD_SIZE."
        )
    local_rank, local_size = int(os.environ["LOCAL_RANK"]), int(os.environ["LOCAL_WORLD_SIZE"])
    if device.type == "cuda":
        if local_size > torch.cuda.device_count():
            raise MammoDensityError(
                f"torchrun started {local_size} processes on a machine with {torch.cuda.device_count()} GPUs. "
                "Start one for each GPU."
            )
        device = torch.device("cuda", local_rank)
        torch.cuda.set_device(device)
    # Gloo carries Python objects, so that they take no memory on a GPU. Windows has no NCCL.
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo"
    distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
    yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size(), local_rank, local_size)
    distributed.destroy_process_group()  # Not after an error: NCCL would wait for the others, which wait for us.


def _attempt(work: Callable[[], T]) -> T | MammoDensityError:
    try:
        return work()
    except MammoDensityError as error:
        return error


def _results(outcomes: list[Any]) -> list[Any]:
    for outcome in outcomes:
        if isinstance(outcome, MammoDensityError):
            raise outcome
    return outcomes
