"""Progress, with the time remaining: a bar on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from time import monotonic

_SECONDS_BETWEEN_LINES = 30
_BAR = "{l_bar}{bar}| {n_fmt} of {total_fmt} {unit}, {remaining} left"

Progress = Callable[[int, int], None]
"""Takes what is done and the total, and cancels the work by raising."""


@dataclass(frozen=True)
class Listener:
    """Who hears of a workflow. ``stage(description, unit)`` gives a long step's progress; ``notify`` shows a remark."""

    stage: Callable[[str, str], AbstractContextManager[Progress]]
    notify: Callable[[str], None]


def counter(progress: Progress | None, total: int, done: int = 0) -> Callable[[], None]:
    """Report where a run starts, and return what reports one more item."""
    if progress is None:
        return lambda: None
    counts = count(done + 1)
    progress(done, total)
    return lambda: progress(next(counts), total)


@contextmanager
def progress_bar(description: str, unit: str = "images") -> Iterator[Progress]:
    """Yield ``progress(done, total)``. What is done at its first call does not count towards the speed."""
    with ExitStack() as stack:
        show: Progress | None = None

        def progress(done: int, total: int) -> None:
            nonlocal show
            if show is None:
                terminal = sys.stderr.isatty()
                show = _bar(description, unit, done, total, stack) if terminal else _lines(description, unit, done)
            show(done, total)

        yield progress


def _bar(description: str, unit: str, initial: int, total: int, stack: ExitStack) -> Progress:
    from tqdm import tqdm

    # Images finish in bursts, so the time remaining comes from the mean speed and not from the latest.
    bar = tqdm(desc=description, unit=unit, initial=initial, total=total, smoothing=0, leave=False, bar_format=_BAR)
    stack.enter_context(bar)

    def show(done: int, total: int) -> None:
        bar.total = total
        bar.update(done - bar.n)

    return show


def _lines(description: str, unit: str, initial: int) -> Progress:
    started = shown = monotonic()

    def show(done: int, total: int) -> None:
        nonlocal shown
        now = monotonic()
        if now - shown >= _SECONDS_BETWEEN_LINES and done > initial:
            shown = now
            left = timedelta(seconds=round((now - started) * (total - done) / (done - initial)))
            print(f"{description}: {done:,} of {total:,} {unit}, {left} left", file=sys.stderr, flush=True)

    return show


SILENT = Listener(lambda description, unit: nullcontext(lambda done, total: None), lambda remark: None)
TERMINAL = Listener(progress_bar, lambda remark: print(remark, file=sys.stderr))
