import { laterGaudiImages, vllmImages } from "../../catalog/dynamo.ts";
import { httpPort } from "../../release/contract.ts";
import { sortedEntries } from "../names.ts";
import { featuresBut, type Launch } from "../types/engines.ts";
import type { Engine, GraphShape, RolePlan } from "../types/graphs.ts";
import type { PoolPlan } from "../types/pools.ts";
import { vllmDrains, withoutBuild } from "../versions.ts";
import { httpProbe, option } from "./launch.ts";
import { serverParserArgs } from "./parsers/args.ts";
import { offloadConnector, vllmArgs, vllmEnv } from "./vllm-options.ts";
import { probeArgs, serverProgress } from "./vllm-progress.ts";
import { loadPathOf } from "./weights.ts";

/** A Gaudi image works only with the Gaudi software that it was built on. */
export function serverImageFor({ accelerator: { family }, settings }: PoolPlan): string | undefined {
  const later = family === "gaudi" ? laterGaudiImages[withoutBuild(settings.gaudiSoftware) ?? ""] : undefined;
  return later ?? vllmImages[family];
}

/** What any of vLLM's own HTTP servers takes. */
export function asVllmServer(graph: GraphShape, role: RolePlan, command: string[], args: string[]): Launch {
  return {
    command,
    parser: { title: "server", tables: ["server", "engine"], positionals: Number(command.at(-1) === "serve") },
    args: [
      ...args,
      ...option("--port", httpPort),
      // Without it, a stopping server cuts its streams.
      ...option("--shutdown-timeout", vllmDrains(role.image) ? graph.drainSeconds : undefined),
      ...serverParserArgs(graph, role),
    ],
    ...vllmEnv(graph, role),
    health: httpProbe("/health", httpPort),
    metricsPort: httpPort,
  };
}

/** Aggregated vLLM on a published image, with no Dynamo, etcd or NATS. */
export const vllmServe: Engine = {
  name: "vllm-serve",
  dynamo: false,
  runsVllm: true,
  families: ["gaudi", "xpu", "cpu"],
  roles: ["worker"],
  features: featuresBut("swapModels", "components"),
  pooling: { tasks: { embed: {}, rerank: {}, classify: {}, pool: {} } },
  compiles: true,
  defaultImage: serverImageFor,
  launch(graph, role) {
    const adapters = sortedEntries(graph.settings.lora).map(([name, path]) => `${name}=${path}`);
    const server = asVllmServer(
      graph,
      role,
      ["vllm", "serve"],
      [
        loadPathOf(graph),
        ...vllmArgs(graph, role),
        ...option("--kv-transfer-config", offloadConnector(role)),
        ...probeArgs(graph, role),
        ...(adapters.length > 0 ? ["--lora-modules", ...adapters] : []),
      ],
    );
    return { ...server, progress: serverProgress(graph) };
  },
};
