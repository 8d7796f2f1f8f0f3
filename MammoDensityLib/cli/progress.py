"""Progress, with the time remaining: a bar on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from time import monotonic

_SECONDS_BETWEEN_LINES = 30

Show = Callable[[int, int], None]


@contextmanager
def progress_bar(description: str, unit: str = "images") -> Iterator[Show]:
    """Yield ``progress(done, total)``. What is done at its first call does not count towards the speed."""
    with ExitStack() as stack:
        show: Show | None = None

        def progress(done: int, total: int) -> None:
            nonlocal show
            if show is None:
                show = _bar(description, unit, done, stack) if sys.stderr.isatty() else _lines(description, unit, done)
            show(done, total)

        yield progress


def _bar(description: str, unit: str, initial: int, stack: ExitStack) -> Show:
    from tqdm import tqdm

    # Images finish in bursts, so the time remaining comes from the mean speed and not from the latest.
    bar = stack.enter_context(tqdm(desc=description, unit=f" {unit}", initial=initial, smoothing=0, leave=False))

    def show(done: int, total: int) -> None:
        if bar.total != total:
            bar.total = total
            bar.refresh()
        bar.update(done - bar.n)

    return show


def _lines(description: str, unit: str, initial: int) -> Show:
    started = shown = monotonic()

    def show(done: int, total: int) -> None:
        nonlocal shown
        now = monotonic()
        if now - shown >= _SECONDS_BETWEEN_LINES and done > initial:
            shown = now
            left = timedelta(seconds=round((now - started) * (total - done) / (done - initial)))
            print(f"{description}: {done:,} of {total:,} {unit}, {left} left", file=sys.stderr, flush=True)

    return show
