import type { Engine } from "../types/graphs.ts";

/** The user's own Dynamo components. They get discovery, NATS and a generation's namespace, and nothing else is assumed. */
export const custom: Engine = {
  name: "custom",
  dynamo: true,
  userPrograms: true,
  families: ["gaudi", "xpu", "qaic", "cpu"],
  roles: [],
  features: ["components", "multimodal"],
  launch: (_, role) => ({ command: role.settings.command ?? [], args: [] }),
};
