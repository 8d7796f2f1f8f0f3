"""What a script can lean on: flags, signatures and attributes, described in the same way for any version."""

import argparse
import dataclasses
import inspect
import runpy
from contextlib import suppress
from unittest import mock

import MammoDensityLib
from MammoDensityLib import cli

_BY_THE_MACHINE = "--workers"


def flags(train_script):
    """By command, and then by flag."""
    commands = next(action.choices for action in _parser_of(cli.main)._actions if action.choices)
    parsers = {**commands, "train.py": _parser_of(runpy.run_path(str(train_script))["main"])}
    return {command: _flags_of(parser) for command, parser in parsers.items()}


def _parser_of(main):
    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True, side_effect=SystemExit) as parse,
        suppress(SystemExit),
    ):
        main([])
    return parse.call_args.args[0]


def _flags_of(parser):
    return {
        flag: {
            "values": action.nargs,
            "repeats": isinstance(action, argparse._AppendAction),
            "required": action.required,
            "choices": list(action.choices or ()),
            "default": None if flag == _BY_THE_MACHINE else action.default,
        }
        for action in parser._actions
        for flag in action.option_strings or [action.metavar]
    }


def signature(function):
    """``defaults`` leaves out those that are not plain values."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.kind != each.VAR_KEYWORD]
    return {
        "positional": [each.name for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD],
        "names": [each.name for each in parameters],
        "required": [each.name for each in parameters if each.default is each.empty],
        "defaults": {
            each.name: each.default for each in parameters if isinstance(each.default, str | float | int | None)
        },
    }


def signatures():
    public = {name: getattr(MammoDensityLib, name) for name in MammoDensityLib.__all__ if not name.endswith("Error")}
    public |= {f"Result.{name}": getattr(MammoDensityLib.Result, name) for name in ("from_dict", "to_dict")}
    return {name: signature(function) for name, function in public.items()}


def attributes(value, path="result"):
    """Every way down from a result, such as ``result.exams.birads.dense``."""
    if isinstance(value, tuple | list):
        return {found for item in value for found in attributes(item, path)}
    names = [name for name in dir(value) if not name.startswith("_")] if dataclasses.is_dataclass(value) else []
    return {path}.union(*(attributes(getattr(value, name), f"{path}.{name}") for name in names))
