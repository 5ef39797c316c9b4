"""Has vLLM configure each command line and build its model on the meta device, with no card and no weights.

Takes the family of cards. Reads a JSON list of questions, and writes a JSON list of verdicts. index.ts has their types.
"""

import argparse
import collections
import gc
import json
import os
import re
import sys
import tempfile
import traceback
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

# The libraries print to standard output, also from native code.
results = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import cards
import torch

cards.fakes[sys.argv[1]]()

from vllm.plugins import load_general_plugins

# A plugin replaces some of vLLM's functions, so it goes before the modules that import them by name.
load_general_plugins()

from vllm.config import set_current_vllm_config
from vllm.distributed import parallel_state
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.model_executor.layers import rotary_embedding
from vllm.model_executor.model_loader import utils as loader
from vllm.model_executor.models import registry
from vllm.usage.usage_lib import UsageContext
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.utils.torch_utils import set_default_torch_dtype

import engine

# vLLM inspects each model class in a new process, which would lack the fakes.
registry._run_in_subprocess = lambda inspect: inspect()
# It only serves reloading weights, and takes half of the time.
loader.record_metadata_for_reloading = lambda model: None
parser = AsyncEngineArgs.add_cli_args(FlexibleArgumentParser())
# The flags of the server are left over, and the parsers' own tests judge those. Only parse_args reads dotted keys.
argparse.ArgumentParser.parse_args = lambda self, args, namespace: self.parse_known_args(args, namespace)[0]


def group(size, rank=0):
    return mock.MagicMock(
        world_size=size,
        rank=rank,
        rank_in_group=rank,
        local_rank=rank,
        is_first_rank=rank == 0,
        is_last_rank=rank == size - 1,
        device_group=SimpleNamespace(size=lambda: size, rank=lambda: rank),
    )


def as_stage(parallel, stage):
    """Stands in for the process groups of one stage's first card."""
    tensor, data = parallel.tensor_parallel_size, parallel.data_parallel_size
    return mock.patch.multiple(
        parallel_state,
        _WORLD=group(parallel.world_size),
        _TP=group(tensor),
        _PP=group(parallel.pipeline_parallel_size, stage),
        _DP=group(data),
        _EP=group(tensor * data),
        _DCP=group(1),
        _PCP=group(1),
    )


def build(config):
    """The bytes on the card, by the name of the tensor without layer numbers."""
    config.compilation_config.static_forward_context.clear()
    rotary_embedding._ROPE_DICT.clear()
    with set_default_torch_dtype(config.model_config.dtype), torch.device("meta"), cards.OnMeta():
        model = loader.initialize_model(config)
    sizes = collections.Counter()
    for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
        sizes[re.sub(r"\.\d+\.", ".N.", name)] += tensor.numel() * tensor.element_size()
    return sizes


def start(config, memory):
    weights, caches = [], []
    for stage in range(config.parallel_config.pipeline_parallel_size):
        with as_stage(config.parallel_config, stage), set_current_vllm_config(config):
            runner = engine.gaudi_runner(config) if sys.argv[1] == "gaudi" else None
            weights.append(build(config))
            caches.append(engine.describe_stage(config, runner, memory))
    return {"stages": weights, "kvTokens": engine.cache_tokens(config, caches)}


def judge(file, changes, args, env, memory):
    cards.card.total_memory = memory["cardBytes"]
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, env):
        Path(folder, "config.json").write_text(json.dumps(json.loads(Path(file).read_text()) | changes))
        known = parser.parse_args([*args, "--model", folder, "--skip-tokenizer-init"])
        # A reasoning parser needs the tokenizer, and test/parser/markup.test.ts judges it with one.
        known.reasoning_parser = ""
        try:
            return start(AsyncEngineArgs.from_cli_args(known).create_engine_config(UsageContext.OPENAI_API_SERVER), memory)
        except Exception as error:
            traceback.print_exc()
            place = traceback.extract_tb(error.__traceback__)[-1]
            return {"refusal": f"{type(error).__name__}: {error} ({os.path.basename(place.filename)}:{place.lineno})"}


# Otherwise each collection walks all of vLLM again.
gc.freeze()
if __name__ == "__main__":
    with results:
        json.dump([judge(**line) for line in json.load(sys.stdin)], results)
