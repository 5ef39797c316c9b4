import * as k8s from "@pulumi/kubernetes";
import { stringify } from "yaml";
import { endpointLabel } from "../../plan/endpoint/contract.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { failedRoundAnnotation, label } from "../../release/contract.ts";
import { declare, metadata, type Scope } from "../scope.ts";
import { alertsFor } from "./alerts.ts";
import { dashboardFor } from "./dashboard.ts";

const meta = (kind: string, key: string) => `__meta_kubernetes_pod_${kind}_${key.replace(/\W/g, "_")}`;

interface Relabeling {
  action?: string;
  sourceLabels?: string[];
  regex?: string;
  targetLabel?: string;
  replacement?: string;
}

// A graph's pods, etcd and NATS, the plugins and the endpoint. They share no label that a stranger's pod would lack.
const ownLabels = [label.generation, label.memberOf, label.pool, endpointLabel];

/** Keeps the stack's pods that have metrics, and gives their series the labels that the dashboard and alerts use. */
const relabelingsFor = (stack: string): Relabeling[] => [
  { action: "keep", sourceLabels: ownLabels.map((key) => meta("labelpresent", key)), regex: ".*true.*" },
  {
    action: "keep",
    sourceLabels: [meta("annotation", "prometheus.io/scrape"), "__meta_kubernetes_pod_container_port_name"],
    regex: "true;(http|metrics)",
  },
  { targetLabel: "stack", replacement: stack },
  { targetLabel: "graph", sourceLabels: [meta("label", label.graph)] },
  { targetLabel: "component", sourceLabels: [meta("label", label.component)] },
  { targetLabel: "pod", sourceLabels: ["__meta_kubernetes_pod_name"] },
  { targetLabel: "node", sourceLabels: ["__meta_kubernetes_pod_node_name"] },
  { targetLabel: "failed_round", sourceLabels: [meta("annotation", failedRoundAnnotation)] },
];

/** The dashboard, and the scrape targets and alerts: as files for a plain Prometheus, and as objects for its operator. */
export function createMonitoring(scope: Scope, plan: Plan): void {
  const { namespace, owner, names: shared, endpoint } = plan;
  const { monitoring } = plan.settings;
  const name = shared.monitoring;
  const names = [namespace, shared.pluginNamespace];
  const stack = owner ? `${namespace}-${owner}` : namespace;
  const relabelings = relabelingsFor(stack);
  const alerts = alertsFor(stack, plan);
  const configMap = (objectName: string, labels: Record<string, string>, data: Record<string, string>) =>
    declare(scope, k8s.core.v1.ConfigMap, `${scope.name}-${objectName}`, {
      metadata: metadata(scope, objectName, labels),
      data,
    });
  const custom = (kind: string, spec: object) =>
    declare(scope, k8s.apiextensions.CustomResource, `${scope.name}-${name}`, {
      apiVersion: "monitoring.coreos.com/v1",
      kind,
      metadata: metadata(scope, name, monitoring?.labels),
      spec,
    });

  // Grafana's sidecar loads every ConfigMap with this label.
  configMap(
    shared.dashboard,
    { grafana_dashboard: "1" },
    { [`tandem-${stack}.json`]: JSON.stringify(dashboardFor(stack, endpoint !== undefined)) },
  );
  if (monitoring?.operator) {
    const podMetricsEndpoints = ["http", "metrics"].map((port) => ({ port, relabelings }));
    const selector = { matchExpressions: [{ key: label.component, operator: "Exists" }] };
    custom("PodMonitor", { namespaceSelector: { matchNames: names }, selector, podMetricsEndpoints });
    custom("PrometheusRule", alerts);
    return;
  }
  const job = {
    job_name: `tandem-${stack}`,
    kubernetes_sd_configs: [{ role: "pod", namespaces: { names } }],
    relabel_configs: relabelings.map(({ sourceLabels, targetLabel, ...rest }) => ({
      ...rest,
      source_labels: sourceLabels,
      target_label: targetLabel,
    })),
  };
  configMap(name, {}, { "scrape.yaml": stringify({ scrape_configs: [job] }), "alerts.yaml": stringify(alerts) });
}
