import { digest } from "../../plan/names.ts";

/** `own` selects the stack's series. Every query is grouped by the labels that the scrape config adds. */
function panelsFor(own: string): [title: string, unit: string, queries: Record<string, string>][] {
  const rate = (metric: string) => `rate(${metric}{${own}}[5m])`;
  const quantile = (share: number, metric: string) =>
    `histogram_quantile(${share}, sum by (graph, le) (${rate(`${metric}_bucket`)}))`;
  // Plain vLLM has no frontend, so its own histogram stands in.
  const latency = (name: string) =>
    Object.fromEntries(
      [50, 95].map((p) => [
        `{{graph}} p${p}`,
        `${quantile(p / 100, `dynamo_frontend_${name}`)} or ${quantile(p / 100, `vllm:${name}`)}`,
      ]),
    );
  const byRole = (expression: string) => `sum by (graph, component) (${expression})`;
  return [
    ["Time to first token", "s", latency("time_to_first_token_seconds")],
    ["Time between tokens", "s", latency("inter_token_latency_seconds")],
    [
      "Requests",
      "reqps",
      { "{{graph}} {{status}}": `sum by (graph, status) (${rate("dynamo_frontend_requests_total")})` },
    ],
    ["Tokens", "cps", { "{{graph}}": `sum by (graph) (${rate("dynamo_frontend_output_tokens_total")})` }],
    [
      "Queues",
      "short",
      {
        "{{graph}} before a first token": `sum by (graph) (dynamo_frontend_queued_requests{${own}})`,
        "{{graph}} waiting in {{component}}": byRole(`vllm:num_requests_waiting{${own}}`),
      },
    ],
    ["KV cache in use", "percentunit", { "{{pod}}": `max by (pod) (vllm:kv_cache_usage_perc{${own}})` }],
    ["KV transfer", "Bps", { "{{graph}} {{component}}": byRole(rate("vllm:nixl_bytes_transferred_sum")) }],
    ["KV transfer time", "s", { "{{graph}} p95": quantile(0.95, "vllm:nixl_xfer_time_seconds") }],
    ["Gaudi cards", "percent", { "{{pod}}": `avg by (pod) (habanalabs_utilization{${own}})` }],
    [
      "etcd and NATS",
      "short",
      {
        "{{pod}} has a leader": `etcd_server_has_leader{${own}}`,
        "{{pod}} connections": `gnatsd_varz_connections{${own}}`,
      },
    ],
  ];
}

/** The endpoint's own counts. */
function usagePanels(own: string): ReturnType<typeof panelsFor> {
  const by = (labels: string, metric: string) => `sum by (${labels}) (rate(tandem_${metric}_total{${own}}[5m]))`;
  return [
    ["Requests by team", "reqps", { "{{team}} {{model}} {{status}}": by("team, model, status", "requests") }],
    ["Requests by graph", "reqps", { "{{model}} {{graph}}": by("model, graph", "requests") }],
    ["Prompt tokens by team", "cps", { "{{team}} {{model}}": by("team, model", "prompt_tokens") }],
    ["Answer tokens by team", "cps", { "{{team}} {{model}}": by("team, model", "completion_tokens") }],
  ];
}

/** The Grafana dashboard of one stack. */
export function dashboardFor(stack: string, hasEndpoint = false): object {
  const own = `stack="${stack}"`;
  const datasource = { type: "prometheus", uid: "${datasource}" };
  return {
    uid: `tandem-${digest(stack)}`,
    title: `Tandem: ${stack}`,
    schemaVersion: 39,
    refresh: "30s",
    time: { from: "now-1h", to: "now" },
    templating: { list: [{ name: "datasource", type: "datasource", query: "prometheus" }] },
    panels: [...panelsFor(own), ...(hasEndpoint ? usagePanels(own) : [])].map(([title, unit, queries], index) => ({
      id: index + 1,
      type: "timeseries",
      title,
      datasource,
      gridPos: { x: (index % 2) * 12, y: Math.floor(index / 2) * 8, w: 12, h: 8 },
      fieldConfig: { defaults: { unit }, overrides: [] },
      targets: Object.entries(queries).map(([legendFormat, expr], at) => ({
        refId: String.fromCharCode(65 + at),
        expr,
        legendFormat,
      })),
    })),
  };
}
