"""Speed and memory of `mammodensity analyze`, beside the script that anyone would write. Prints Markdown.

python -m Testing.benchmarks.cohort DATA [--quick] [--only speed|start|scale]
"""

import argparse
import subprocess
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import torch

from MammoDensityLib import analyze
from MammoDensityLib.cohort.resumable import run_resumably
from MammoDensityLib.io.read import read_info
from MammoDensityLib.pipeline.decode import read_and_prepare
from MammoDensityLib.pipeline.local import use_one_thread
from MammoDensityLib.pipeline.pipeline import Pipeline
from Testing.benchmarks.cohort_baseline import Baseline, Stopwatch, matmul_rate
from Testing.benchmarks.cohort_scale import COMMAND, cohort_run, scan_seconds, write_copies

# The files of each set, and the ratio that it should reach.
SETS = {"rsna-10008": ("rsna-10008/*.dcm", 5), "rsna-10006": ("rsna-10006/*.dcm", 10), "GE": ("ge-*.dcm", 2)}


def speed(dicom, scratch, quick):
    """Both sides start warm, and have all the cores. The baseline's speed does not depend on the number of files."""
    baseline, pipeline, rate = Baseline(), Pipeline(), matmul_rate()
    columns = {}
    for name, (pattern, target) in SETS.items():
        paths = sorted(dicom.glob(pattern))
        folder = write_copies(paths, scratch / name, (48 if quick else 200) // len(paths))
        copies = sorted(folder.glob("*/*.dcm"))
        sample = copies[: 4 if quick else 16]
        operations = [baseline.operations(baseline.inputs(path, Stopwatch(time.time))) for path in paths]
        baseline.probabilities(sample[0], Stopwatch(time.time))
        theirs = Stopwatch(time.perf_counter)
        expected = {str(path): baseline.probabilities(path, theirs) for path in sample}

        pipeline.run(pipeline.scan(copies[:8]))
        started = time.perf_counter()
        result = run_resumably(pipeline, pipeline.scan([folder]), journal=scratch / f"{name}.journal.jsonl")
        ours = (time.perf_counter() - started) / len(copies)

        found = {image.path: [*image.birads.probabilities.values()] for exam in result.exams for image in exam.images}
        assert len(found) == len(copies), result.skipped
        columns[name] = {
            "Baseline, ms an image": _ms(theirs.total() / len(sample)),
            **{f"- {stage}": _ms(seconds / len(sample)) for stage, seconds in theirs.items()},
            "MammoDensity, ms an image": _ms(ours),
            **{f"- {stage}, on one core": _ms(seconds / len(sample)) for stage, seconds in _stages(pipeline, sample)},
            "**Ratio** (target)": f"**{theirs.total() / len(sample) / ours:.1f}** ({target})",
            "Largest move of a probability (0.05)": f"{max(abs(p - found[k]).max() for k, p in expected.items()):.3f}",
            "Network, GFLOP an image": f"{np.mean(operations) / 1e9:.1f}",
            f"Floor at {rate / 1e9:.0f} GFLOP/s in float32, ms an image": _ms(np.mean(operations) / rate),
        }
    _table(["", *columns], [[row, *(column[row] for column in columns.values())] for row in columns["GE"]])


def _stages(pipeline, paths):
    """CPU time, one stage after another."""
    model, watch, threads = pipeline.models["birads"], Stopwatch(time.thread_time), torch.get_num_threads()
    spec = model.bundle.preprocessing
    use_one_thread()
    for path in paths:
        with watch.stage("header"):
            info = read_info(path)
        with watch.stage("decode, window and resize"):
            _, inputs = read_and_prepare(info, [spec])
        with watch.stage("network"):
            model.run([inputs[spec]])
    torch.set_num_threads(threads)
    return watch.items()


def start(dicom, scratch, quick):
    exam = dicom / "rsna-10008"

    def command(*arguments):
        return lambda: subprocess.run([COMMAND, *arguments], check=True, stdout=subprocess.DEVNULL)

    cases = {
        "`mammodensity --help` (0.3)": command("--help"),
        "A four-view exam, warm, by `analyze()` (about 1)": lambda: analyze(exam),
        "The same by the command, from its start": command("analyze", exam),
        "The same with `--workers 0`": command("analyze", exam, "--workers", "0"),
    }
    _table(["(target)", "Seconds"], [[name, f"{_median(case, 3 if quick else 9):.2f}"] for name, case in cases.items()])


def scale(dicom, scratch, quick):
    """The quick form has one image an exam, and a smaller archive. Both include the largest image."""
    views, largest = sorted(dicom.glob("rsna-10008/*.dcm")), sorted(dicom.glob("rsna-10006/*.dcm"))
    exams = [*([view] for view in views), largest] if quick else [*[views] * 9, [*views[1:], *largest]]
    rows = []
    for count in (100, 1000):
        seconds, peak = cohort_run(exams, count, scratch / f"cohort-{count}")
        name = f"Analyse {count:,} exams of {len(exams[0])}, to CSV, JSON and HTML"
        rows.append([name, f"{seconds:.1f}", _ms(seconds / count / len(exams[0])), f"{peak / 1e6:,.0f}"])
    for files in (1000, 10_000 if quick else 100_000):
        seconds = scan_seconds(scratch / f"scan-{files}", files)
        rows.append([f"Scan and group {files:,} files", f"{seconds:.1f}", f"{1000 * seconds / files:.2f}", ""])
    _table(["", "Seconds", "ms a file", "Peak MB, all processes (1,500)"], rows)


def _median(function, repeats):
    function()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return median(times)


def _ms(seconds):
    return f"{1000 * seconds:,.0f}"


def _table(header, rows):
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n", flush=True)


def main():
    parts = {"speed": speed, "start": start, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder that holds dicom/")
    parser.add_argument("--quick", action="store_true", help="fewer files, for a run of a few minutes")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    device = Pipeline().models["birads"].device
    print(f"torch {torch.__version__} on {device}, {torch.get_num_threads()} threads\n")
    with TemporaryDirectory() as scratch:
        for name in [options.only] if options.only else parts:
            parts[name](options.data / "dicom", Path(scratch), options.quick)


if __name__ == "__main__":
    main()
