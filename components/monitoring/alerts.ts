/** The Prometheus rule groups of one stack. A graph that can sleep is missed only while a request wants it. */
export function alertsFor(stack: string, sleepers: string[] = []): { groups: object[] } {
  const own = `stack="${stack}"`;
  const requests = (more: string) => `sum by (graph) (rate(dynamo_frontend_requests_total{${own}${more}}[5m]))`;
  const alert = (name: string, severity: string, wait: string, expr: string, summary: string) => ({
    alert: `Tandem${name}`,
    expr,
    for: wait,
    labels: { severity, stack },
    annotations: { summary },
  });
  const unlessAsleep =
    sleepers.length > 0 ? ` unless on (graph) max by (graph) (tandem_graph_wanted{${own}}) == 0` : "";
  const rules = [
    alert(
      "GraphNotServing",
      "critical",
      // A graph that wakes has no worker for as long as one takes to start.
      sleepers.length > 0 ? "20m" : "5m",
      `max by (graph) (dynamo_frontend_model_ready{${own}}) == 0${unlessAsleep}`,
      "Graph {{ $labels.graph }} lacks a worker of some role. Run tandem check.",
    ),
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
