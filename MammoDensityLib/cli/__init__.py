"""The terminal front end. A command's module imports the library inside ``run``, so that --help is instant."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from ..categories import RESEARCH_ONLY
from ..errors import MammoDensityError
from ..pipeline.process_pool import start_decoder_early
from ..version import __version__
from . import adapt, analyze, demo, evaluate, export_model, report, retrieve, serve, train

_COMMANDS = {
    "analyze": analyze,
    "adapt": adapt,
    "evaluate": evaluate,
    "report": report,
    "serve": serve,
    "retrieve": retrieve,
    "demo": demo,
    "export-model": export_model,
    "train": train,
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="mammodensity", description=f"Mammographic density with calibrated uncertainty. {RESEARCH_ONLY}"
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A patient's name need not fit the terminal's encoding.
    if options.run in (analyze.run, adapt.run, evaluate.run, serve.run) and options.workers != 0:
        start_decoder_early()
    gc.set_threshold(20_000)  # The imports would otherwise be searched for garbage many times over.
    atexit.register(gc.freeze)  # Collecting the libraries' objects would delay the exit noticeably.
    try:
        status = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has gone. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (MammoDensityError, OSError) as error:
        return _fail(str(error), 1)
    except MemoryError:
        return _fail("Out of memory. Try fewer --workers.", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return status


def _fail(message: str, status: int) -> int:
    print(f"mammodensity: {message}", file=sys.stderr)
    return status
