import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { NodePool, ServingGraph } from "pulumi-tandem";

// Its address is not known until it exists. The `ref` of an image that the program builds works in the same way.
const registry = new k8s.core.v1.Service("registry", { spec: { ports: [{ port: 5000 }] } });

const gaudi = new NodePool("gaudi", { accelerator: "gaudi3", nodes: ["gaudi-01"] });

export const { outputs } = new ServingGraph("chat", {
  model: "Qwen/Qwen3-8B",
  image: pulumi.interpolate`${registry.spec.clusterIP}:5000/dynamo-gaudi:1.4.2`,
  pools: { gaudi },
});
