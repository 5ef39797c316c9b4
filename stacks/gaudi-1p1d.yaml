# yaml-language-server: $schema=../stack.schema.json
# One prefill and one decode worker on a Gaudi card each. The KV cache moves through host memory.
pools:
  gaudi:
    accelerator: gaudi3
    nodes: [gaudi-01]
graphs:
  chat:
    model: Qwen/Qwen3-0.6B
    topology: 1P1D
    kvTransfer: host
    prefixCaching: false
    # As in Intel's own test. The host keeps a copy of each card's KV cache, and this model needs no more.
    memoryUtilization: 0.3
