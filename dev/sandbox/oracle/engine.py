"""Takes a model that is built on the meta device through vLLM's own sizing of the KV cache."""

from types import MethodType, SimpleNamespace
from unittest import mock

import torch
from vllm.config import set_current_vllm_config
from vllm.platforms import current_platform
from vllm.v1.engine.core import EngineCore
from vllm.v1.worker.worker_base import WorkerBase

import cards


def xpu_layers(config):
    """What each layer keeps, as the worker reports it. vLLM renamed that function in 0.33."""
    from vllm.v1.worker.gpu import attn_utils

    describe = getattr(attn_utils, "get_kv_cache_layer_configs", None) or attn_utils.get_kv_cache_spec
    return describe(config)


def gaudi_runner(config):
    """Gaudi's real model runner, which checks the cache's type and the method of speculation as it is made."""
    from vllm_gaudi.v1.worker import hpu_model_runner

    # The proposer of n-grams compiles itself with Numba, and the batch takes pinned memory.
    with mock.patch.multiple(hpu_model_runner, NgramProposer=mock.DEFAULT, InputBatch=mock.DEFAULT), cards.OnMeta():
        return hpu_model_runner.HPUModelRunner(config)


def gaudi_cache_bytes(config, runner, free_bytes):
    """Gaudi's worker takes its shares of the free memory, which is all that its profile finds out."""
    from vllm_gaudi.v1.worker import hpu_worker

    runner.profile_run = mock.Mock()
    worker = SimpleNamespace(
        vllm_config=config, model_config=config.model_config, cache_config=config.cache_config, model_runner=runner
    )
    torch.hpu.mem_get_info.return_value = (free_bytes, free_bytes)
    unprofiled = mock.patch.multiple(
        hpu_worker, HabanaMemoryProfiler=mock.DEFAULT, bind_kv_cache=mock.DEFAULT, gc=mock.DEFAULT, is_fake_hpu=lambda: False
    )
    with unprofiled, cards.OnMeta():
        return hpu_worker.HPUWorker.determine_available_memory(worker)


def describe_stage(config, runner, memory):
    """The layers of the stage that was built last, and the bytes for their cache."""
    current_platform.update_block_size_for_backend(config)
    if runner is None:
        return xpu_layers(config), memory["cacheBytes"]
    return runner.get_kv_cache_spec(), gaudi_cache_bytes(config, runner, memory["freeBytes"])


def cache_tokens(config, stages):
    """Runs the engine's start up to the warm-up, and returns the size of the cache that it logs."""
    layers, sizes = map(list, zip(*stages))
    executor = mock.MagicMock()
    executor.get_kv_cache_specs.return_value = executor.get_kv_cache_layer_configs.return_value = layers
    executor.determine_available_memory.return_value = sizes
    worker = SimpleNamespace(vllm_config=config)
    if hasattr(WorkerBase, "set_kv_cache_layout"):
        executor.set_kv_cache_layout = MethodType(WorkerBase.set_kv_cache_layout, worker)
        executor.get_supported_kv_cache_layouts = lambda: [WorkerBase.get_supported_kv_cache_layouts(worker)]
    with set_current_vllm_config(config):
        EngineCore._initialize_kv_caches(mock.MagicMock(model_executor=executor, vllm_config=config), config)
    return config.cache_config.kv_cache_size_tokens or 0
