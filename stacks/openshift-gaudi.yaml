# yaml-language-server: $schema=../stack.schema.json
# One prefill and one decode worker on Gaudi 3, as pods that OpenShift admits with no grant. See docs/openshift.md.
openShift: true
pools:
  gaudi:
    accelerator: gaudi3
    # Node Feature Discovery sets this on every node with a card of Habana's.
    selector: { feature.node.kubernetes.io/pci-1da3.present: "true" }
    nodes: 1
    # The Intel Gaudi Base Operator runs them.
    installPlugins: false
graphs:
  chat:
    model: Qwen/Qwen3-8B
    topology: 1P1D
    kvTransfer: host
    maxModelLen: 8192
