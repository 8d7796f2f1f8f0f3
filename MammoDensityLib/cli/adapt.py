"""Fit a site profile to your own labelled exams."""

import argparse
from pathlib import Path

from .options import add_model_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, required=True, metavar="TABLE", help="images with density or vas")
    parser.add_argument("--out", type=Path, required=True, metavar="F", help="the profile to write, such as site.json")
    parser.add_argument(
        "--method",
        choices=("auto", "vector", "matrix", "finetune"),
        default="auto",
        help="how to adapt BI-RADS (default: auto, which changes the model only on cross-validated evidence)",
    )
    add_model_options(parser)


def run(options: argparse.Namespace) -> int:
    raise NotImplementedError
