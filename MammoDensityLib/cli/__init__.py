"""The terminal front end. A command's module imports the library inside ``run``, so that --help is instant."""

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from ..categories import RESEARCH_ONLY
from ..errors import MammoDensityError
from . import adapt, analyze, demo, evaluate, export_model

_COMMANDS = {"analyze": analyze, "adapt": adapt, "evaluate": evaluate, "demo": demo, "export-model": export_model}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="mammodensity", description=f"Mammographic density with calibrated uncertainty. {RESEARCH_ONLY}"
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    try:
        return options.run(options)
    except MammoDensityError as error:
        print(f"mammodensity: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mammodensity: interrupted", file=sys.stderr)
        return 130
