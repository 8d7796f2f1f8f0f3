"""Speed and memory of `mammodensity analyze`, beside an earlier release and beside a plain script. Prints Markdown.

python -m Testing.benchmarks.cohort DATA [--release CHECKOUT] [--quick] [--only release|script|start|scale]
"""

import argparse
import subprocess
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from MammoDensityLib import analyze
from Testing.benchmarks.cohort_release import compare
from Testing.benchmarks.cohort_scale import COMMAND, cohort_run, scan_seconds, write_copies

SETS = {"JPEG 2000": "rsna-10008/*.dcm", "JPEG 2000, large": "rsna-10006/*.dcm", "JPEG Lossless": "ge-*.dcm"}


def beside_release(release, dicom, scratch, quick):
    views = [[path] for path in sorted(dicom.glob("rsna-*/*.dcm"))]
    rows = compare(release, dicom / "rsna-10008", _copies(dicom, scratch, quick), views, scratch, quick)
    lines = [[what, f"{theirs:,.0f}", f"{ours:,.0f}", f"{theirs / ours:.2f}"] for what, theirs, ours in rows]
    _table(["", "Release", "This checkout", "Ratio"], lines)


def beside_script(dicom, scratch, quick):
    """Both sides start warm, and have all the cores. The script's speed does not depend on the number of files."""
    from Testing.benchmarks.cohort_baseline import Baseline, Stopwatch

    baseline, rows = Baseline(), []
    for name, folder in _copies(dicom, scratch, quick).items():
        copies = sorted(folder.glob("*/*.dcm"))
        sample = copies[: 4 if quick else 16]
        baseline.probabilities(sample[0], Stopwatch(time.time))
        watch = Stopwatch(time.perf_counter)
        expected = {str(path): baseline.probabilities(path, watch) for path in sample}
        images = [image for exam in analyze(sample, "default-1").exams for image in exam.images]
        move = max(abs(expected[image.path] - [*image.birads.probabilities.values()]).max() for image in images)

        analyze(copies[:8])
        started = time.perf_counter()
        result = analyze(folder)
        theirs, ours = watch.total() / len(sample), (time.perf_counter() - started) / len(copies)
        assert sum(len(exam.images) for exam in result.exams) == len(copies), result.skipped
        rows.append([name, _ms(theirs), _ms(ours), f"{theirs / ours:.1f}", f"{move:.3f}"])
    _table(["ms an image", "Plain script", "MammoDensity", "Ratio", "Largest move of a probability"], rows)


def _copies(dicom, scratch, quick):
    sets = {name: sorted(dicom.glob(pattern)) for name, pattern in SETS.items()}
    count = 48 if quick else 200
    return {name: write_copies(paths, scratch / name, count // len(paths)) for name, paths in sets.items()}


def start(dicom, scratch, quick):
    exam = dicom / "rsna-10008"

    def command(*arguments):
        return lambda: subprocess.run([*COMMAND, *arguments], check=True, stdout=subprocess.DEVNULL)

    cases = {
        "`mammodensity --help`": command("--help"),
        "A four-view exam, warm, by `analyze()`": lambda: analyze(exam),
        "The same by the command, from its start": command("analyze", exam),
        "The same with `--workers 0`": command("analyze", exam, "--workers", "0"),
    }
    _table(["", "Seconds"], [[name, f"{_median(case, 3 if quick else 9):.2f}"] for name, case in cases.items()])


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
    _table(["", "Seconds", "ms a file", "Peak MB, all processes"], rows)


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder that holds dicom/")
    parser.add_argument("--release", type=Path, metavar="CHECKOUT", help="a checkout of the release to compare with")
    parser.add_argument("--quick", action="store_true", help="fewer files: about two minutes for each part")
    parser.add_argument("--only", choices=("release", "script", "start", "scale"))
    options = parser.parse_args()
    parts = {"release": partial(beside_release, options.release)} if options.release else {}
    parts |= {"script": beside_script, "start": start, "scale": scale}
    if options.only and options.only not in parts:
        parser.error("--only release needs --release")
    print(", ".join(f"{name} {version(name)}" for name in ("onnxruntime", "torch")), end="\n\n")
    with TemporaryDirectory() as scratch:
        for name in [options.only] if options.only else parts:
            parts[name](options.data.absolute() / "dicom", Path(scratch), options.quick)


if __name__ == "__main__":
    main()
