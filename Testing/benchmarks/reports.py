"""What the reports of a simulated cohort cost: python -m Testing.benchmarks.reports DIR [--exams N]."""

import argparse
import resource
import time
from functools import partial
from pathlib import Path

from MammoDensityLib.reports.csv_report import write_csv
from MammoDensityLib.reports.gallery import write_gallery, write_outlines
from MammoDensityLib.reports.html_report import write_html
from MammoDensityLib.reports.json_report import write_json
from MammoDensityLib.results import Result, Skipped
from Testing.reports import browser
from Testing.reports.examples import MODEL, SimulatedCohort, exam, preview, result, stored_image

STRUCTURED_REPORTS = 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--exams", type=int, default=10_000)
    options = parser.parse_args()
    skipped = [Skipped(f"archive/{number}.dcm", "is a biopsy image") for number in range(options.exams // 20)]
    cohort = Result(MODEL, SimulatedCohort(options.exams, distinct=300), skipped)
    writers = {
        "result.json": write_json,
        "exams.csv": write_csv,
        "images.csv": partial(write_csv, per_image=True),
        "report.html": partial(write_html, illustrate=previews),
    }
    for name, write in writers.items():
        path, start = options.out / name, time.process_time()
        write(cohort, path)
        print(f"{name:<12} {time.process_time() - start:5.1f} s of CPU time, {path.stat().st_size / 1e6:5.1f} MB")
    start = time.process_time()
    write_gallery(cohort, options.out, partial(outlines, options.out))
    print(f"The gallery's pages take {time.process_time() - start:.1f} s of CPU time")
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB (on Linux)")
    time_structured_reports(options.out)
    if browser.CHROMIUM:
        write_html(result(exam()), options.out / "one.html")
        for name in ("one.html", "report.html", "index.html", "by-id.gallery.html"):
            start = time.perf_counter()
            browser.screenshot(options.out / name, (options.out / name).with_suffix(".png"))
            print(f"Chromium starts, loads and draws {name} in {time.perf_counter() - start:.1f} s")


def outlines(folder, shown, image):
    """One picture for each view, where a run has one for each image."""
    path = folder / f"{image.laterality}-{image.view}.jpg"
    if not path.exists():
        write_outlines(image, preview(image.laterality == "R", rows=768), path)
    return path


def previews(shown):
    return {image.path: preview(image.laterality == "R") for image in shown.images}


def time_structured_reports(folder):
    from MammoDensityLib.reports.structured_report import write_structured_reports

    images = [stored_image(folder / "source", side, view) for side in "RL" for view in ("CC", "MLO")]
    exams = [exam(*images, id=str(number)) for number in range(STRUCTURED_REPORTS + 1)]
    write_structured_reports(result(exams.pop()), folder / "sr")  # The first one loads the standard's tables.
    start = time.process_time()
    write_structured_reports(result(*exams), folder / "sr")
    print(f"A structured report takes {1000 * (time.process_time() - start) / len(exams):.0f} ms of CPU time")


if __name__ == "__main__":
    main()
