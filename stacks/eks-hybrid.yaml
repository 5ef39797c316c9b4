# yaml-language-server: $schema=../stack.schema.json
# An EKS control plane for your own Gaudi 3 servers. The graph, etcd and NATS all run on those servers.
cluster:
  eks:
    region: us-west-2
    hybrid:
      nodeCidrs: [10.80.0.0/16]
      podCidrs: [10.85.0.0/16]
pools:
  gaudi:
    accelerator: gaudi3
    hybrid: true
    vcpusPerNode: 160
    # The first up prints how to join a server. Once some have joined, write their number here.
    nodes: 0
graphs:
  chat:
    model: Qwen/Qwen3-0.6B
    topology: 1P1D
