import { ServingGraph } from "pulumi-tandem";

export const { outputs, apiKeys } = new ServingGraph("chat", {
  model: "Qwen/Qwen3-8B",
  topology: "1P1D",
  namespace: "dynamo",
  pools: { gaudi: { accelerator: "gaudi3", selector: { "example.com/cards": "gaudi3" }, installPlugins: false } },
  etcd: { existing: { endpoints: ["http://etcd.dynamo.svc:2379"] } },
  nats: { existing: { url: "nats://nats.dynamo.svc:4222" } },
});
