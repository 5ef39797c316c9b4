# yaml-language-server: $schema=../stack.schema.json
# Two prefill and two decode workers on Arc Pro cards, with KV-aware routing. The KV cache moves by RDMA.
pools:
  xpu:
    accelerator: b60
    nodes: [xpu-01]
    cardsPerNode: 4
    # Enough for InfiniBand. RoCE also needs a Multus network: rdma: { networks: [NAME] }
    rdma: {}
    # The host's video and render groups: stat -c %g /dev/dri/*
    groups: [44, 991]
graphs:
  chat:
    model: Qwen/Qwen3-0.6B
    topology: 2P2D
    router: kv
    kvTransfer: direct
