"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..api import Analyzer


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        type=Path,
        action="append",
        metavar="DIR",
        help="a model folder, or a name such as default-1; give two to combine BI-RADS and VAS",
    )
    parser.add_argument("--level", type=float, default=0.9, help="coverage of sets and intervals (default: 0.9)")
    parser.add_argument(
        "--readout",
        choices=("distribution-free", "gamma", "logistic"),
        help="how a VAS head is read: gamma for classification, logistic for ordinal (default: distribution-free)",
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda, cuda:N or mps (default: auto)")
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes that decode images; 0 for none (default: by the cores)"
    )
    parser.add_argument("--force", action="store_true", help="also analyse the images that would be skipped by rule")


def add_profile_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", type=Path, metavar="F", help="a site profile from `mammodensity adapt`")


def analyzer_from(
    options: argparse.Namespace,
) -> "Analyzer":
    from ..api import Analyzer

    return Analyzer(
        options.model,
        getattr(options, "profile", None),
        options.device,
        level=options.level,
        readout=options.readout,
        force=options.force,
        workers=options.workers,
        progress=True,
        scheduler=getattr(options, "scheduler", None),
    )
