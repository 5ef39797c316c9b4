name: yaml
description: A graph on an etcd and a NATS of their own. It needs no card. First run pulumi package add.
runtime: yaml
config:
  kubernetes:upsertExistingObjects: true
  model: { type: string, default: Qwen/Qwen3-0.6B }
resources:
  etcd:
    type: tandem:Etcd
  nats:
    type: tandem:Nats
  nodes:
    type: tandem:NodePool
    properties: { accelerator: cpu }
  chat:
    type: tandem:ServingGraph
    properties:
      engine: mocker
      model: ${model}
      etcd: ${etcd}
      nats: ${nats}
      pools:
        any: ${nodes}
outputs:
  chat: ${chat.outputs}
  apiKeys: ${chat.apiKeys}
