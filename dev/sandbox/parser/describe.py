"""Lists the flags of the parsers that a command line passes through.

Reads a JSON list of commands, where null stands for the flags of vLLM's engine alone.
Writes for each a list of {style, flags}, in the order in which they parse.
"""

import argparse
import inspect
import json
import sys
from unittest import mock

from programs import answer_each, parser_for

KINDS = {"int": "integer", "float": "number", "loads": "json", "parse_dataclass": "json"}
KINDS |= {"human_readable_int": "size", "human_readable_int_or_auto": "length"}


def unwrapped(convert):
    """The function inside vLLM's wrappers, and whether they let None and the empty word pass."""
    optional = False
    while getattr(convert, "__name__", "") in ("_optional_type", "_parse_type"):
        optional |= convert.__name__ == "_optional_type"
        convert = inspect.getclosurevars(convert).nonlocals["return_type"]
    return convert, optional


def keys_of(convert):
    """The keys of a JSON value, where the parser refuses any other."""
    if getattr(convert, "__name__", "") != "parse_dataclass":
        return []
    (config,) = convert.__defaults__
    try:
        convert(json.dumps({"no such key": 1}))
        return []
    except Exception as error:
        closed = "no such key" in str(error)
    validators = getattr(getattr(config, "__pydantic_decorators__", None), "model_validators", {})
    # Such a validator may take keys that are no fields.
    rewritten = any(each.info.mode != "after" for each in validators.values())
    fields = getattr(config, "__pydantic_fields__", {}).values()
    aliased = any(field.alias or field.validation_alias for field in fields)
    return list(config.__dataclass_fields__) if closed and not rewritten and not aliased else []


def flag_of(action):
    convert, optional = unwrapped(action.type)
    exits = isinstance(action, (argparse._HelpAction, argparse._VersionAction))
    # Choices are compared after the conversion, and another conversion could turn any word into one.
    choices = action.choices if convert in (None, str, int) else None
    # A list of devices would hold the card's name on another platform.
    if "cpu" in (choices or []):
        choices = None
    return {
        "names": action.option_strings,
        "values": str(1 if action.nargs is None else action.nargs),
        "kind": "exit" if exits else KINDS.get(getattr(convert, "__name__", ""), "text"),
        "optional": optional,
        "choices": sorted({str(choice) for choice in choices or keys_of(convert)}),
    }


def described(parser):
    flexible = type(parser).__name__ == "FlexibleArgumentParser"
    assert not parser.fromfile_prefix_chars and (parser.allow_abbrev or not flexible)
    return {
        "style": "flexible" if flexible else "abbreviating" if parser.allow_abbrev else "exact",
        "flags": [flag_of(action) for action in dict.fromkeys(parser._option_string_actions.values())],
    }


def engine_parser():
    from vllm.engine.arg_utils import AsyncEngineArgs
    from vllm.entrypoints.cli.serve import FlexibleArgumentParser

    return AsyncEngineArgs.add_cli_args(FlexibleArgumentParser(add_help=False))


def parsers_of(command):
    if command is None:
        return [described(engine_parser())]
    parse, argv = parser_for(command)
    real = argparse.ArgumentParser.parse_known_args
    with mock.patch.object(sys, "argv", argv):
        with mock.patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=real) as watched:
            parse()
    parsers = dict.fromkeys(call.args[0] for call in watched.call_args_list)
    return [described(parser) for parser in parsers if parser._subparsers is None]


answer_each(parsers_of)
