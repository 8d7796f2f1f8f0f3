"""``mammodensity train`` as a script of the checkout, which torchrun can start."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

if not __package__:  # Run as a script, from any folder.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from MammoDensityLib.cli import train as command
from MammoDensityLib.extras import MissingExtraError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="train.py", description=command.__doc__)
    command.add_arguments(parser)
    try:
        return command.run(parser.parse_args(arguments))
    except MissingExtraError as error:
        print(f"mammodensity: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
