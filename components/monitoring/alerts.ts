import { canSleep } from "../../plan/roles/sizes.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";

/**
 * Dynamo's frontend says whether its model is ready only from 1.6, and other engines have no frontend. So each role must
 * also have a worker that answers Prometheus. A graph that can sleep is missed only while a request wants it.
 */
function notServing(own: string, graph: GraphPlan): string {
  const ofGraph = `${own},graph="${graph.name}"`;
  const scraped = graph.workloads.filter(({ template }) => template.metadata.annotations?.["prometheus.io/scrape"]);
  const components = new Set(scraped.map(({ component }) => component));
  const signs = [
    `dynamo_frontend_model_ready{${ofGraph}} == 0`,
    ...[...components].map((component) => `absent(up{${ofGraph},component="${component}"} == 1)`),
  ];
  const anySign = `count(${signs.join(" or ")})`;
  return canSleep(graph) ? `${anySign} unless max(tandem_graph_wanted{${ofGraph}}) == 0` : anySign;
}

/** The Prometheus rule groups of one stack. */
export function alertsFor(stack: string, graphs: GraphPlan[]): { groups: object[] } {
  const own = `stack="${stack}"`;
  const requests = (more: string) => `sum by (graph) (rate(dynamo_frontend_requests_total{${own}${more}}[5m]))`;
  const alert = (name: string, severity: string, wait: string, expr: string, summary: string, labels = {}) => ({
    alert: `Tandem${name}`,
    expr,
    for: wait,
    labels: { severity, stack, ...labels },
    annotations: { summary },
  });
  const notServingAlert = (graph: GraphPlan) =>
    alert(
      "GraphNotServing",
      "critical",
      // A graph that wakes has no worker for as long as one takes to start.
      canSleep(graph) ? "20m" : "5m",
      notServing(own, graph),
      `Graph ${graph.name} lacks a worker of some role. Run tandem status.`,
      { graph: graph.name },
    );
  const rules = [
    ...graphs.filter(({ parked }) => !parked).map(notServingAlert),
    alert(
      "RequestsFailing",
      "critical",
      "5m",
      `${requests(',status="error",error_type!~"validation|not_found|cancelled"')} / ${requests("")} > 0.05`,
      "More than 5% of the requests to graph {{ $labels.graph }} fail. Run tandem check.",
    ),
    alert(
      "KvCacheFull",
      "warning",
      "15m",
      `vllm:kv_cache_usage_perc{${own}} > 0.95`,
      "The KV cache of {{ $labels.pod }} is full, so requests wait. Add workers, or lower maxModelLen.",
    ),
    alert(
      "KvTransferFailing",
      "warning",
      "5m",
      `rate(vllm:nixl_num_failed_transfers_total{${own}}[5m]) > 0`,
      "{{ $labels.pod }} fails to take KV caches from prefill. Check the network between the nodes.",
    ),
    alert(
      "KvLeaseExpired",
      "warning",
      "0m",
      `increase(vllm:nixl_num_kv_expired_reqs_total{${own}}[15m]) > 0`,
      "{{ $labels.pod }} freed a KV cache that decode had not taken. Look for a decode worker that died or stalled.",
    ),
    alert(
      "EtcdWithoutLeader",
      "critical",
      "1m",
      `max(etcd_server_has_leader{${own}}) == 0`,
      "etcd has no leader, so the workers will restart.",
    ),
    // A worker that is loading its model is not down, so only the others are watched this way.
    alert(
      "PartDown",
      "warning",
      "10m",
      `up{${own},component=~"frontend|etcd|nats|endpoint"} == 0`,
      "{{ $labels.pod }} does not answer Prometheus.",
    ),
  ];
  return { groups: [{ name: `tandem-${stack}`, rules }] };
}
