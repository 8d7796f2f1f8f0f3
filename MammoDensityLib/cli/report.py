"""Turn a store or a result into tables and a page, and watch each scanner for drift."""

import argparse
from pathlib import Path

from .options import add_table_outputs, output_file, table_outputs
from .study_options import add_study_options, study_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="STORE|RESULT.json", help="a store of serve, or JSON of analyze")
    outputs = parser.add_argument_group("outputs")
    add_table_outputs(outputs)
    outputs.add_argument("--drift", type=output_file, metavar="F", help="the alarms, as JSON")
    add_study_options(parser)


def run(options: argparse.Namespace) -> int:
    from ..api import report
    from ..reports.names import printable
    from ..reports.text_report import summary_text

    keywords = table_outputs(options) | study_keywords(options)
    result = report(options.source, drift=options.drift, progress=True, **keywords)
    alarms = [printable(f"ALARM {each.date}, {each.scanner}: {each.text}") for each in result.alarms]
    print("\n".join([summary_text(result), "", *(alarms or ["No scanner has drifted."])]))
    return 0
