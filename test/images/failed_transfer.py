"""Fails a KV transfer in a step that computes tokens, and prints what vLLM's real scheduler makes of that step.

It does so with the worker's output as it is, and through the wrapper that a plugin may have changed. With GAUDI_PLUGIN,
a checkout of vllm-gaudi, the output is that of Intel's own runner. Without it, a few lines stand in for that runner.
"""

import json
import os
import queue
import sys
from collections import defaultdict
from types import SimpleNamespace
from unittest import mock

import cards

has_intels_code = bool(os.environ["GAUDI_PLUGIN"])
cards.fakes["gaudi" if has_intels_code else "xpu"]()

import torch
from vllm import SamplingParams
from vllm.distributed.kv_transfer import kv_transfer_state
from vllm.distributed.kv_transfer.kv_connector.v1.nixl import NixlConnector, NixlConnectorWorker
from vllm.distributed.kv_transfer.kv_connector.v1.nixl.stats import NixlKVConnectorStats
from vllm.config import KVTransferConfig
from vllm.engine.arg_utils import EngineArgs
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.kv_cache_interface import FullAttentionSpec, KVCacheConfig, KVCacheGroupSpec
from vllm.v1.outputs import KVConnectorOutput, ModelRunnerOutput
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager
from vllm.v1.worker.worker_base import WorkerWrapperBase

model, transfer = sys.argv[1:]
# This loads the plugins, as it does in a pod.
config = EngineArgs(
    model=model,
    skip_tokenizer_init=True,
    block_size=128,
    enable_prefix_caching=False,
    kv_transfer_config=KVTransferConfig(**json.loads(transfer)),
).create_engine_config()
config.cache_config.num_gpu_blocks = 100


def scheduler_awaiting_transfer():
    layer = FullAttentionSpec(block_size=128, num_kv_heads=1, head_size=64, dtype=torch.bfloat16)
    cache = KVCacheConfig(num_blocks=100, kv_cache_tensors=[], kv_cache_groups=[KVCacheGroupSpec(["layer"], layer)])
    scheduler = Scheduler(config, cache, StructuredOutputManager(config), block_size=128)
    request = Request("asked", list(range(200)), SamplingParams(max_tokens=8), None)
    remote = {"block_ids": [[1, 2]], "engine_id": "prefill", "request_id": "asked", "host": "127.0.0.1", "port": 5600}
    request.kv_transfer_params = {"do_remote_prefill": True, **{f"remote_{key}": value for key, value in remote.items()}}
    scheduler.add_request(request)
    return scheduler, request


def connector_that_failed(step):
    """vLLM's own connector, with no NIXL behind it."""
    worker = object.__new__(NixlConnectorWorker)
    vars(worker).update(
        transfer_topo=True,
        tp_rank=0,
        xfer_stats=NixlKVConnectorStats(),
        _recving_metadata=dict(step.kv_connector_metadata.reqs_to_recv),
        _recving_transfers=defaultdict(list),
        _reqs_to_send={},
        _failed_recv_reqs=queue.Queue(),
        _invalid_block_ids=queue.Queue(),
        _is_hma_required=False,
        _get_new_notifs=set,
        shutdown=lambda: None,
    )
    worker._handle_failed_transfer("asked", None)
    connector = object.__new__(NixlConnector)
    connector.connector_worker = worker
    return connector


def intels_worker(step, connector, asynchronous):
    from vllm_gaudi.v1.worker.hpu_model_runner import HPUModelRunner

    runner = mock.MagicMock(scheduler_output=step, warmup_mode=False, speculative_config=None)
    runner.configure_mock(vllm_config=config, device="cpu", use_async_scheduling=asynchronous)
    runner.get_finished_kv_transfers = HPUModelRunner.get_finished_kv_transfers
    runner._get_prompts_and_decodes.return_value = SimpleNamespace(decode_req_ids=[], prompt_req_ids=[])
    runner._prepare_inputs.return_value = (None, None), (None, None)
    runner._build_logprobs_output.return_value = None
    runner._get_prompt_logprobs_dict.return_value = {}
    runner.input_batch.req_id_to_index = {"other": 0}
    runner.input_batch.req_ids = ["other"]
    runner.input_batch.num_reqs = 0
    return SimpleNamespace(sample_tokens=lambda grammar: HPUModelRunner.sample_tokens(runner, grammar))


def stand_in_worker(step, connector, asynchronous):
    def sample_tokens(grammar):
        sent, received = connector.get_finished(step.finished_req_ids)
        report = KVConnectorOutput(finished_sending=sent, finished_recving=received)
        output = ModelRunnerOutput(req_ids=[], req_id_to_index={}, kv_connector_output=report)
        return SimpleNamespace(_model_runner_output=output, get_output=lambda: output) if asynchronous else output

    return SimpleNamespace(sample_tokens=sample_tokens)


def outcome(wrapped, asynchronous):
    scheduler, request = scheduler_awaiting_transfer()
    step = scheduler.schedule()
    connector = kv_transfer_state._KV_CONNECTOR_AGENT = connector_that_failed(step)
    worker = (intels_worker if has_intels_code else stand_in_worker)(step, connector, asynchronous)
    if wrapped:
        wrapper = WorkerWrapperBase()
        wrapper.worker = worker
        worker = wrapper
    output = worker.sample_tokens(None)
    output = output.get_output() if asynchronous else output
    statistics = output.kv_connector_output.kv_connector_stats
    scheduler.update_from_output(step, output)
    scheduler.schedule()
    return f"{request.status.name}, {sum(statistics.data['num_failed_transfers']) if statistics else 0} counted"


results = {name: [outcome(name == "corrected", each) for each in (False, True)] for name in ("plain", "corrected")}
print("\n" + json.dumps(results))
