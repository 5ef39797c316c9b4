// What all of Dynamo's workers share, and its frontend.
import { type DynamoProfile, dynamoSince } from "../../catalog/dynamo.ts";
import { httpPort, systemPort } from "../../release/contract.ts";
import { switchIn } from "../args/read.ts";
import type { Launch } from "../types/engines.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import { atLeast } from "../versions.ts";
import { messagesArgs } from "./agent-apis.ts";
import { httpProbe, option, python, pythonProbe, toggle } from "./launch.ts";
import { frontendParserArgs } from "./parsers/args.ts";
import { poolingOf } from "./served-apis.ts";

export function profileOfGraph({ dynamo, name }: GraphShape): DynamoProfile {
  if (!dynamo) throw new Error(`Graph ${name} does not run under Dynamo.`);
  return dynamo.profile;
}

export const roleArgs = (graph: GraphShape, role: RolePlan): readonly string[] =>
  profileOfGraph(graph).roleArgs[role.name] ?? [];

/** The flag that makes a worker embed or score, unless the stack gives one itself. */
export function taskArgs(graph: GraphShape): string[] {
  const pooling = poolingOf(graph);
  const flag = pooling && !pooling.hasWorkerFlag && graph.engine.pooling?.tasks[pooling.task]?.flag;
  return flag ? [flag] : [];
}

const migrationArgs = (graph: GraphShape, on: DynamoProfile["migrationOn"]) =>
  option("--migration-limit", profileOfGraph(graph).migrationOn === on ? graph.settings.migrationLimit : undefined);

export const workerMigrationArgs = (graph: GraphShape): string[] => migrationArgs(graph, "worker");

/** Adds to an engine's launch what makes it a Dynamo worker that reports its health and drains. */
export const asDynamoWorker = (graph: GraphShape, launch: Launch): Launch => ({
  health: httpProbe("/health", systemPort),
  metricsPort: systemPort,
  ...launch,
  env: {
    DYN_SYSTEM_ENABLED: "true",
    DYN_SYSTEM_PORT: String(systemPort),
    // Upstream calls this deprecated, but without it /health never passes.
    DYN_SYSTEM_USE_ENDPOINT_HEALTH_STATUS: '["generate"]',
    // KV events are matched by hash, across workers.
    PYTHONHASHSEED: "0",
    ...launch.env,
  },
  tunables: {
    DYN_RUNTIME_GRACEFUL_SHUTDOWN_TIMEOUT_SECS: String(graph.drainSeconds),
    DYN_WORKER_GRACEFUL_SHUTDOWN_TIMEOUT: String(graph.drainSeconds),
    ...launch.tunables,
  },
});

const listsModel = `
import json, sys, urllib.request
models = json.load(urllib.request.urlopen("http://127.0.0.1:${httpPort}/v1/models"))["data"]
sys.exit(sys.argv[1] not in [model["id"] for model in models])
`;

export function launchFrontend(graph: GraphShape): Launch {
  const { router, frontend } = graph.settings;
  const model = graph.servedName ?? "";
  // The route drops a leading slash, so a model that is named after its folder or its address is looked for in the list.
  const hasReadyRoute = atLeast(graph.dynamo?.version ?? "", dynamoSince.readyRoute) && !model.split("/").includes("");
  return {
    command: python("dynamo.frontend"),
    parser: { title: "frontend", tables: ["frontend"] },
    args: [
      ...option("--http-port", httpPort),
      ...option("--router-mode", router),
      // Always, since the number of frontends may change without a new generation.
      ...toggle("--router-replica-sync", router === "kv" && !switchIn(frontend.args, "--router-replica-sync")),
      ...messagesArgs(graph),
      ...migrationArgs(graph, "frontend"),
      ...frontendParserArgs(graph),
      ...(graph.disaggregated ? profileOfGraph(graph).disaggregatedFrontendArgs : []),
    ],
    env: { DYN_DISABLE_FRONTEND_ADMIN_API: "1" },
    tunables: {
      // That module logs each answer to a probe. Clients' requests have lines of their own.
      DYN_LOG: "info,dynamo_llm::http::service::service_v2=warn",
      // nvext lets a client pick workers and read their ids.
      DYN_DISABLE_FRONTEND_NVEXT: "1",
      DYN_HTTP_GRACEFUL_SHUTDOWN_TIMEOUT_SECS: String(graph.drainSeconds),
    },
    health: httpProbe("/health", httpPort),
    // /health passes with no model, and a frontend without one answers 404.
    started: hasReadyRoute
      ? httpProbe(`/v1/models/${model.split("/").map(encodeURIComponent).join("/")}/ready`, httpPort)
      : pythonProbe(listsModel, model),
    metricsPort: httpPort,
  };
}
