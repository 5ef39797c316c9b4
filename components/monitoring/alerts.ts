import { canSleep } from "../../plan/roles/sizes.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";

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

/**
 * The workers' restarts on each node, beyond the first of each pod, by the rule of `tandem status`. A worker that dies
 * before it opens its port shows only in kube-state-metrics.
 */
function failingNodes(own: string, { namespace }: Plan): string {
  const workers = `up{${own},component=~"encode|prefill|decode|worker",node!=""}`;
  const counted = `increase(kube_pod_container_status_restarts_total{namespace="${namespace}",container="main"}[6h])`;
  const nodeOf = `(0 * max by (pod, node) (${workers}) + 1)`;
  const restarts = `(${nodeOf} * on (pod) group_left () round(max by (pod) (${counted}))) or max by (pod, node) (resets(${workers}[6h]))`;
  const byNode = `sum by (node) (clamp_min((${restarts}) - 1, 0))`;
  return `${byNode} >= 2 and on () (count(${byNode} < 2) or count(${byNode}) == 1)`;
}

/** By kube-state-metrics, which writes the name of a resource with underscores. */
function missingCards({ accelerator, nodesToLabel }: PoolPlan): string {
  const names = nodesToLabel.map((name) => name.replaceAll(".", "[.]")).join("|") || ".+";
  const cards = `{resource="${accelerator.resource?.replace(/\W/g, "_")}",node=~"${names}"}`;
  return `max by (node) (kube_node_status_allocatable${cards}) < max by (node) (kube_node_status_capacity${cards})`;
}

/** The Prometheus rule groups of one stack. */
export function alertsFor(stack: string, plan: Plan): { groups: object[] } {
  const { graphs } = plan;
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
      "AnswersWrong",
      "critical",
      "0m",
      `count by (graph) (up{${own},failed_round="true"})`,
      "The last round found wrong answers from graph {{ $labels.graph }}. Run tandem status.",
    ),
    alert(
      "NodeKeepsFailing",
      "critical",
      "0m",
      failingNodes(own, plan),
      "Workers keep restarting on node {{ $labels.node }}, whose cards may need a reset. Run tandem status.",
    ),
    ...plan.pools
      .filter(({ accelerator }) => accelerator.resource)
      .map((pool) =>
        alert(
          "NodeLacksCards",
          "warning",
          "10m",
          missingCards(pool),
          "Node {{ $labels.node }} offers fewer cards than it has. See dmesg on the node.",
          { pool: pool.name },
        ),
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
