# yaml-language-server: $schema=../stack.schema.json
# Plain vLLM on the eight cards of one gx3d-160x1792x8gaudi3 server, with nothing to build. See docs/ibm-cloud.md.
pools:
  gaudi:
    accelerator: gaudi3
    nodes: [gaudi-01]
    cardsPerNode: 8
    # The profile's 1792 GiB, less an allowance for the system.
    nodeMemoryGiB: 1700
graphs:
  chat:
    engine: vllm-serve
    model: Qwen/Qwen3-32B
    topology: 8A
    maxModelLen: 8192
    maxNumSeqs: 32
# One download for all eight workers. Mount one of the server's NVMe disks here.
cache:
  hostPath: /mnt/models
