"""Progress, with the time remaining: a bar on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from time import monotonic

_SECONDS_BETWEEN_LINES = 30
_BAR = "{l_bar}{bar}| {n_fmt} of {total_fmt} {unit}, {remaining} left"

Show = Callable[[int, int], None]


@contextmanager
def progress_bar(description: str, unit: str = "images") -> Iterator[Show]:
    """Yield ``progress(done, total)``. What is done at its first call does not count towards the speed."""
    with ExitStack() as stack:
        show: Show | None = None

        def progress(done: int, total: int) -> None:
            nonlocal show
            if show is None:
                terminal = sys.stderr.isatty()
                show = _bar(description, unit, done, total, stack) if terminal else _lines(description, unit, done)
            show(done, total)

        yield progress


def _bar(description: str, unit: str, initial: int, total: int, stack: ExitStack) -> Show:
    from tqdm import tqdm

    # Images finish in bursts, so the time remaining comes from the mean speed and not from the latest.
    bar = tqdm(desc=description, unit=unit, initial=initial, total=total, smoothing=0, leave=False, bar_format=_BAR)
    stack.enter_context(bar)

    def show(done: int, total: int) -> None:
        bar.total = total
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
