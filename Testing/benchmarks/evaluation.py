"""What ``evaluate`` costs beyond the network: python -m Testing.benchmarks.evaluation DIR [--images N].

The outputs are simulated. They have both kinds of label, a profile and two breakdowns.
"""

import argparse
import resource
import time
from pathlib import Path

from MammoDensityLib.reports.evaluation_report import write_report
from MammoDensityLib.storage.documents import write_json
from Testing.evaluation.simulated import evaluation_of, simulated_exams, simulated_profile


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--images", type=int, default=100_000)
    options = parser.parse_args()
    start = time.process_time()
    evaluation = evaluation_of(
        simulated_exams(options.images // 4), profile=simulated_profile(), by=["room name", "view"]
    )
    write_json(options.out / "metrics.json", evaluation.to_dict())
    write_report(evaluation, options.out / "report.html")
    print(f"{evaluation.counts.images:,} images in {time.process_time() - start:.0f} s of CPU time")
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB (on Linux)")
    print(f"report.html {(options.out / 'report.html').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
