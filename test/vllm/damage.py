"""A vLLM plugin that alters each KV cache as it arrives at decode, in the way that the file `chosen` beside it names.

It also makes every logit NaN while the container has a file /tmp/damaged, which a restart takes away.
"""
import itertools
from pathlib import Path

import torch

arrivals = itertools.count()
previous = {}


def stale(blocks, layer, which):
    """The blocks still hold another request's cache, as after a transfer that was late or went to the wrong place."""
    blocks[which] = previous.get(layer, torch.zeros_like(blocks))[-1]


def one_of(count):
    return lambda blocks, layer, turn: turn % count == 0 and stale(blocks, layer, slice(None))


# `blocks` is one layer of one request: [block, head, keys or values, numbers].
alterations = {
    "none": lambda blocks, layer, turn: None,
    "fp8": lambda blocks, layer, turn: blocks.copy_(blocks.to(torch.float8_e4m3fn)),
    "zeros": lambda blocks, layer, turn: blocks.zero_(),
    "nan": lambda blocks, layer, turn: blocks.fill_(torch.nan),
    "stale": one_of(1),
    "stale-in-4": one_of(4),
    "stale-in-8": one_of(8),
    "first-block-only": lambda blocks, layer, turn: stale(blocks, layer, slice(1, None)),
    "middle-blocks": lambda blocks, layer, turn: stale(blocks, layer, slice(1, -1)),
    "heads-rotated": lambda blocks, layer, turn: blocks.copy_(blocks.roll(1, dims=1)),
    "one-head": lambda blocks, layer, turn: blocks[:, 0].zero_(),
    "half-the-layers": lambda blocks, layer, turn: layer % 2 and blocks.zero_(),
    "one-layer": lambda blocks, layer, turn: layer == 15 and blocks.zero_(),
    "half-scale": lambda blocks, layer, turn: blocks.mul_(0.5),
}


def alter(caches, block_ids):
    alteration = alterations[Path(__file__).with_name("chosen").read_text()]
    turn = next(arrivals)
    for layer, cache in enumerate(caches):
        sound = cache[block_ids]
        blocks = sound.clone().view(len(block_ids), sound.shape[1], 2, -1)
        alteration(blocks, layer, turn)
        previous[layer] = sound.view(blocks.shape)[:1]
        cache[block_ids] = blocks.view(sound.shape)


def damage_logits():
    from vllm.model_executor.layers.logits_processor import LogitsProcessor

    original = LogitsProcessor.forward

    def forward(self, *args, **kwargs):
        logits = original(self, *args, **kwargs)
        return logits.fill_(torch.nan) if Path("/tmp/damaged").exists() else logits

    LogitsProcessor.forward = forward


def register():
    damage_logits()
    from vllm.distributed.kv_transfer.kv_connector.v1.nixl.base_worker import NixlBaseConnectorWorker as Worker

    original = Worker.get_transfer_results

    def get_transfer_results(self):
        awaited = dict(self._recving_metadata)
        results = original(self)
        for request in results.finished_recving:
            groups = awaited[request].local_physical_block_ids
            if groups and groups[0]:
                alter(self.device_kv_caches.values(), list(groups[0]))
        return results

    Worker.get_transfer_results = get_transfer_results
