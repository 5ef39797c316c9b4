import * as k8s from "@pulumi/kubernetes";
import { providerDefaults, ServingStack } from "pulumi-tandem";

const provider = new k8s.Provider("lab", providerDefaults);

const settings = {
  pools: { gaudi: { accelerator: "gaudi3" as const, nodes: ["gaudi-01"] } },
  graphs: { chat: { model: "Qwen/Qwen3-8B", topology: "1P1D" } },
};

export const { graphs, apiKeys } = new ServingStack("llm", { settings }, { provider });
