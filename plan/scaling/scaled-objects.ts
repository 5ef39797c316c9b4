// What KEDA is told of each role of a graph.
import { pollSeconds } from "../../endpoint/contract.ts";
import { httpPort, liveServiceName } from "../../release/contract.ts";
import { seconds } from "../../settings/values.ts";
import { awaitsServers } from "../eks/cluster.ts";
import { capacityOf } from "../endpoint/capacity.ts";
import { endpointMetricsName, endpointPorts } from "../endpoint/contract.ts";
import { atLargest, isScaled, sizesIn } from "../roles/sizes.ts";
import type { GraphPlan, RolePlan } from "../types/graphs.ts";
import type { StackShape } from "../types/stack.ts";
import { cronOf } from "./schedule.ts";

// What vLLM's server runs at once on a card of less than 70 GiB, unless it is told (vllm/engine/arg_utils.py).
const usualBatch = 256;
// A trigger with this target wakes a role, and never makes it grow.
const onlyWakes = 1_000_000;

/** Room is left for the requests that come while another worker starts. A prefill worker takes few prompts at once. */
function requestsPerWorker({ name, settings }: RolePlan, given: number | undefined): number {
  const batch = Math.min(settings.maxNumSeqs ?? usualBatch / 4, usualBatch);
  const decodes = name === "decode" || name === "worker";
  return decodes ? (given ?? Math.ceil(0.7 * batch)) : Math.min(given ?? batch, Math.ceil(batch / 8));
}

/** How long a worker usually takes to start, which its time limit bounds. Gaudi compiles for some ten minutes. */
function usualStartSeconds({ engine, startupSeconds }: GraphPlan, { pool, settings }: RolePlan): number {
  const warmsUp = pool.accelerator.family === "gaudi" && settings.warmup !== false;
  return Math.min(startupSeconds, engine.simulated ? 10 : warmsUp ? 600 : 180);
}

/** The gauges of a role's load. The last is also a sign that the graph is in use. */
function gaugesOf({ dynamo, servedName }: GraphPlan, { name }: RolePlan): string[] {
  if (!dynamo) return ["vllm:num_requests_waiting", "vllm:num_requests_running"];
  if (name === "prefill") return ['dynamo_frontend_stage_requests{phase="prefill",stage="dispatch"}'];
  return [`dynamo_frontend_active_requests{model=${JSON.stringify(servedName)}}`];
}

function specOf(
  { namespace, settings }: StackShape,
  graph: GraphPlan,
  role: RolePlan,
  most: number,
  target: string,
): object {
  const { requestsPerWorker: given, idleAfter, schedule = [], shrinkAfter } = graph.settings.scale ?? {};
  const summed = (service: string, port: number, path: string, valueLocation: string, targetValue: number) => ({
    type: "metrics-api",
    metadata: {
      url: `http://${service}.${namespace}.svc:${port}${path}`,
      format: "prometheus",
      valueLocation,
      targetValue: String(targetValue),
      aggregateFromKubeServiceEndpoints: "true",
      aggregationType: "sum",
    },
  });
  const load = (gauge: string, target: number) =>
    summed(liveServiceName(graph.name), httpPort, "/metrics", gauge, target);
  const atEndpoint = (gauge: string, target: number) =>
    summed(endpointMetricsName, endpointPorts.metrics, "/gauges", `${gauge}{graph="${graph.name}"}`, target);
  // The graph's own gauges do not show the requests that the endpoint holds while it is full.
  const isQueuedFor = settings.endpoint && capacityOf(graph) && (role.name === "decode" || role.name === "worker");
  const own = gaugesOf(graph, role);
  // Every role gets every sign of use, so that all wake and sleep together.
  const others = [...new Set(graph.roles.flatMap((each) => gaugesOf(graph, each)))].filter(
    (gauge) => !own.includes(gauge),
  );
  const waking = [...others.map((gauge) => load(gauge, onlyWakes)), atEndpoint("tandem_graph_wanted", onlyWakes)];
  const hours = schedule.map((period) => ({
    type: "cron",
    metadata: {
      timezone: period.timezone,
      ...cronOf(period),
      desiredReplicas: String(sizesIn(period.topology)[role.name]),
    },
  }));
  const start = usualStartSeconds(graph, role);
  const window = (length: number) => ({ stabilizationWindowSeconds: Math.floor(length) });
  return {
    scaleTargetRef: { name: target },
    minReplicaCount: role.replicas,
    maxReplicaCount: most,
    // A request that wakes a graph waits for the next look.
    pollingInterval: idleAfter ? 2 : pollSeconds,
    ...(idleAfter && {
      idleReplicaCount: 0,
      cooldownPeriod: seconds(idleAfter),
      initialCooldownPeriod: seconds(idleAfter),
    }),
    advanced: {
      horizontalPodAutoscalerConfig: {
        // A burst that is over long before a worker could start is not worth one.
        behavior: { scaleUp: window(start / 20), scaleDown: window(shrinkAfter ? seconds(shrinkAfter) : 3 * start) },
      },
    },
    triggers: [
      ...own.map((gauge) => load(gauge, requestsPerWorker(role, given))),
      ...(isQueuedFor ? [atEndpoint("tandem_graph_requests", requestsPerWorker(role, given))] : []),
      ...(idleAfter ? waking : []),
      ...hours,
    ],
  };
}

/** One for each role that can change its size, named like its Deployment. */
export function scaledObjectsOf(
  stack: StackShape,
  graph: GraphPlan,
): { name: string; role: string; most: number; spec: object }[] {
  if (!isScaled(graph)) return [];
  const largest = atLargest(graph).roles;
  return graph.roles.flatMap((role, index) => {
    const most = largest[index]?.replicas ?? role.replicas;
    const name = graph.workloads.find((each) => each.role === role.name)?.name;
    const varies = most > role.replicas || graph.settings.scale?.idleAfter;
    return name && varies ? [{ name, role: role.name, most, spec: specOf(stack, graph, role, most, name) }] : [];
  });
}

/** Whether the stack installs KEDA. */
export function installsAutoscaler(stack: StackShape): boolean {
  const { autoscaler, cluster, graphs } = stack.settings;
  const wanted = autoscaler.install ?? (cluster.eks !== undefined && Object.values(graphs).some(({ scale }) => scale));
  return wanted && !awaitsServers(stack);
}
