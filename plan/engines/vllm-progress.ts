// How a worker's liveness probe tells whether vLLM is getting on with its requests.
import { vllmSince } from "../../catalog/vllm/releases.ts";
import { httpPort, systemPort } from "../../release/contract.ts";
import { wordIn } from "../args/read.ts";
import { isAmong, vllmOf } from "../roles/vllm-release.ts";
import type { ProgressSigns } from "../types/engines.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import { option, toggle } from "./launch.ts";

// The gauges change with each step too, as between the chunks of a long prompt, where no token is counted yet.
const engineSeries = [
  "generation_tokens_total",
  "prompt_tokens_total",
  "iteration_tokens_total_count",
  "kv_cache_usage_perc",
  "num_requests_running",
  "num_requests_waiting",
];
const engineProgress = `vllm:(${engineSeries.join("|")})[{ ]`;

const ofGenerate = (name: string) => `dynamo_component_${name}[{].*dynamo_endpoint="generate"`;

export function workerProgress({ name }: RolePlan): ProgressSigns {
  const requests = { port: systemPort, open: ofGenerate("inflight_requests"), arrivals: ofGenerate("requests_total") };
  // An encoder has no engine loop, and waits for no other worker.
  if (name === "encode") return { ...requests, progress: ofGenerate("response_bytes_total"), pings: [] };
  // An engine that is not paused does nothing for this but answer, from its own loop.
  return { ...requests, progress: engineProgress, pings: [{ path: "/engine/resume_generation", body: "{}" }] };
}

/** Makes vLLM's server count its open requests, and keeps the probes out of its log. */
export function probeArgs(graph: GraphShape, role: RolePlan): string[] {
  const counting = "--enable-server-load-tracking";
  const quieting = "--disable-access-log-for-endpoints";
  const isFree = (flag: string) => wordIn(role.settings.args, flag) === undefined;
  const version = vllmOf(graph, role)?.version;
  const canQuiet = version !== undefined && isAmong(version, { since: vllmSince.quietRoutes });
  return [
    ...toggle(counting, isFree(counting)),
    ...option(quieting, canQuiet && isFree(quieting) ? "/health,/metrics,/load" : undefined),
  ];
}

/** The server has no idle call that reaches its engine, so the ping is the smallest request of the model's task. */
export function serverProgress({ servedName: model }: GraphShape): ProgressSigns {
  const requests = {
    "/v1/completions": { prompt: "Hello", max_tokens: 1 },
    "/v1/embeddings": { input: "Hello" },
    "/classify": { input: "Hello" },
    "/pooling": { input: "Hello" },
  };
  return {
    port: httpPort,
    loadPath: "/load",
    arrivals: 'http_requests_total[{].*method="POST"',
    progress: engineProgress,
    pings: Object.entries(requests).map(([path, request]) => ({ path, body: JSON.stringify({ model, ...request }) })),
  };
}
