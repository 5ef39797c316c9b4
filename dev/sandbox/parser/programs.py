"""Dynamo's and vLLM's own parsers, with nothing started."""

import importlib
import json
import os
import sys

# The libraries print to standard output, also from native code.
results = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

PARSERS = {"dynamo.vllm": "dynamo.vllm.args", "dynamo.frontend": "dynamo.frontend.main", "dynamo.mocker": "dynamo.mocker.args"}


def use_cpu_platform():
    """The wheel is built for CUDA and finds no device here. Dynamo's frontend gets round that in the same way."""
    import vllm.platforms
    from vllm.platforms.cpu import CpuPlatform

    vllm.platforms.current_platform = CpuPlatform()


def vllm_parser():
    from vllm.engine.arg_utils import AsyncEngineArgs
    from vllm.entrypoints.cli.serve import FlexibleArgumentParser, ServeSubcommand

    def parse():
        serve = ServeSubcommand()
        parser = FlexibleArgumentParser()
        serve.subparser_init(parser.add_subparsers(dest="subparser", required=True))
        args = parser.parse_args()
        serve.validate(args)
        AsyncEngineArgs.from_cli_args(args)

    return parse


def parser_for(command):
    """Returns a function that parses sys.argv, and that sys.argv. A failure here is ours, and no refusal."""
    match command:
        case ["vllm", "serve", *_]:
            return vllm_parser(), command
        case ["python3", "-m", module, *args] if module in PARSERS:
            return importlib.import_module(PARSERS[module]).parse_args, [module, *args]
    sys.exit(f"There is no parser for {command}")


def answer_all(answers):
    """Reads a JSON list from standard input, and writes the list of answers."""
    use_cpu_platform()
    with results:
        json.dump(answers(json.load(sys.stdin)), results)


def answer_each(answer):
    answer_all(lambda questions: [answer(each) for each in questions])
