import { NodePool, ServingGraph } from "pulumi-tandem";
import { Cluster } from "pulumi-tandem/eks";

const cluster = new Cluster("lab", { region: "us-west-2" });
const dl1 = new NodePool("dl1", { cluster, instanceType: "dl1.24xlarge", nodes: 1 });

export const { outputs } = new ServingGraph(
  "chat",
  { engine: "mocker", model: "Qwen/Qwen3-0.6B", topology: "1P1D", pools: { dl1 } },
  { provider: cluster.provider },
);
export const connect = cluster.connect;
