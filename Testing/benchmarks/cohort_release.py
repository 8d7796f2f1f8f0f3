"""This checkout beside an earlier release, in turns: cold start, throughput and memory. Each has all the cores."""

import compileall
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from Testing.benchmarks.cohort_scale import COMMAND, cohort_run

HERE = Path(__file__).parents[2]
_THROUGHPUT = """
import json, sys, time
from pathlib import Path
from MammoDensityLib import analyze

def seconds_an_image(paths):
    started = time.perf_counter()
    result = analyze(paths)
    assert sum(len(exam.images) for exam in result.exams) == len(paths), result.skipped
    return (time.perf_counter() - started) / len(paths)

sets = [sorted(Path(folder).glob("*/*.dcm")) for folder in sys.argv[1:]]
seconds_an_image([path for paths in sets for path in paths[:4]])
print(json.dumps([seconds_an_image(paths) for paths in sets]))
"""


def compare(release, exam, sets, views, scratch, quick):
    """Rows of (what, the release's figure, ours). ``sets`` maps names to folders from ``write_copies``."""
    # Installed code has its bytecode. So these are copies, since a checkout may be read-only.
    sides = [scratch / "release", scratch / "ours"]
    for checkout, side in zip((release, HERE), sides, strict=True):
        compileall.compile_dir(shutil.copytree(checkout / "MammoDensityLib", side / "MammoDensityLib"), quiet=1)
    starts = [[_cold_start(side, exam) for side in sides] for _ in range(6 if quick else 12)][1:]
    yield "One exam from a cold start, ms", *(1000 * median(each) for each in zip(*starts, strict=True))
    rounds = [[_throughput(side, sets.values()) for side in sides] for _ in range(2 if quick else 3)]
    for index, name in enumerate(sets):
        yield f"{name}, ms an image", *(1000 * min(each[side][index] for each in rounds) for side in (0, 1))
    for count in (25, 100) if quick else (100, 1000):
        runs = (cohort_run(views, count, scratch / f"memory-{count}-{n}", side) for n, side in enumerate(sides))
        yield f"Peak MB of all processes, {count:,} exams", *(peak / 1e6 for _, peak in runs)


def _cold_start(checkout, exam):
    started = time.perf_counter()
    subprocess.run([*COMMAND, "analyze", exam], cwd=checkout, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def _throughput(checkout, folders):
    return json.loads(subprocess.check_output([sys.executable, "-c", _THROUGHPUT, *folders], cwd=checkout))
