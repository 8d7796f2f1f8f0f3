"""Small cohorts, decoders that fail, and other processes to watch."""

import os
import signal
import sysconfig
import time
from contextlib import suppress
from pathlib import Path

import psutil

from MammoDensityLib.phantom.cohort import write_cohort
from MammoDensityLib.pipeline.decode import Decoder

COMMAND = Path(sysconfig.get_path("scripts"), "mammodensity")


def write_pictures(folder, count):
    """Phantom PNGs, called 0.png, 1.png and so on. Without a table, each is an exam."""
    made = write_cohort(folder, -(-count // 4))
    sources = sorted(folder.rglob("*.png"))
    paths = [source.rename(folder / f"{number}.png") for number, source in enumerate(sources[:count])]
    for unwanted in (made, *sources[count:]):
        unwanted.unlink()
    return paths


class FaultyDecoder(Decoder):
    """Does to its process what the name of the file says."""

    def decode(self, source):
        if "crash" in Path(source.path).name:
            os.kill(os.getpid(), signal.SIGTERM)
        if "hang" in Path(source.path).name:
            time.sleep(600)
        return super().decode(source)


class Counter:
    """A progress callback that remembers its calls."""

    def __init__(self):
        self.calls = []

    def __call__(self, done, total):
        self.calls.append((done, total))

    @property
    def computed(self):
        return len(self.calls) - 1


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True
