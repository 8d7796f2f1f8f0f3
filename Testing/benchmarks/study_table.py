"""What the study table of a simulated cohort costs: python -m Testing.benchmarks.study_table DIR [--women N].

The exams lie on disk, as after a long run. Every fifth woman has two, and every twentieth has none.
"""

import argparse
import resource
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl

from MammoDensityLib.cohort.change import linked
from MammoDensityLib.cohort.study import StudyOptions, open_study
from MammoDensityLib.reports.csv_report import write_rows
from MammoDensityLib.reports.result_rows import Rows
from MammoDensityLib.results import Result
from Testing.cohort.visits import visit
from Testing.reports.examples import MODEL

COLUMNS = {"Study No": str, "Age": int, "BMI": float, "Diagnosis": str, "Side": str}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--women", type=int, default=100_000)
    parser.add_argument("--excel", action="store_true", help="keep the sheet as a workbook")
    parser.add_argument("--case-control", action="store_true", help="choose by date and side")
    options = parser.parse_args()
    sheet = write_sheet(options.out, options.women, options.excel)
    choices = {"before": "Diagnosis", "opposite": "Side", "exam": "last"} if options.case_control else {}
    print(f"{options.women:,} women; {peak_mb():.0f} MB before the join")
    with timed("Read the sheet"):
        study = open_study(StudyOptions(join=sheet, join_on="Study No", **choices))
    with timed("Simulate the run"):
        result = Result(MODEL, linked(exams(options.women)), ())
    with timed("Join and write"):
        study.finish(result).write_patients(options.out / "patients.csv")
    print(f"The table has {(options.out / 'patients.csv').stat().st_size / 1e6:.0f} MB")


def write_sheet(folder, women, excel):
    cases = [("2021-06-30", "L"), ("2023-06-30", "R"), *[("", "")] * 2]
    rows = ([f"{number:07}", 50 + number % 20, 20 + number % 100 / 10, *cases[number % 4]] for number in range(women))
    if not excel:
        write_rows(Rows(COLUMNS, rows), folder / "women.csv")
        return folder / "women.csv"
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append([*COLUMNS])
    for row in rows:
        sheet.append(row)
    folder.mkdir(parents=True, exist_ok=True)
    book.save(folder / "women.xlsx")
    return folder / "women.xlsx"


def exams(women):
    generator = np.random.default_rng(0)
    header = {"manufacturer": "Maker", "kind": "ffdm", "thickness_mm": 55.0, "kvp": 29.0, "spacing_mm": (0.07, 0.07)}
    kinds = [visit(values=generator.uniform(20, 60) + generator.normal(0, 3, 4), **header) for _ in range(100)]
    for number in range(women):
        for year in [] if number % 20 == 1 else [2020] if number % 5 else [2020, 2022]:
            identity = {"id": f"1.2.826.0.1.3680043.8.498.{year}.{number}", "patient_id": f"{number:07}"}
            yield replace(kinds[number % len(kinds)], study_date=f"{year}-03-01", **identity)


@contextmanager
def timed(step):
    start = time.process_time()
    yield
    print(f"{step:<16} {time.process_time() - start:5.1f} s of CPU time, peak {peak_mb():.0f} MB")


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # on Linux


if __name__ == "__main__":
    main()
