import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { Planned } from "../inputs/plan.ts";
import { groupServiceName } from "../../plan/names.ts";
import type { GraphPlan, Workload } from "../../plan/types/graphs.ts";
import { label, systemPort } from "../../release/contract.ts";
import { discoveryLabels } from "../discovery/kubernetes.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { declare, metadata, noWait, type Scope } from "../scope.ts";

/** The workload has no `replicas`, and Pulumi does not wait for it: the release Job decides how much of it runs. */
function createWorkload(
  scope: Scope,
  { plan: { owner }, hasSecretPods }: Planned,
  graph: GraphPlan,
  { name, kind, template, cards }: Workload,
): Dependency {
  const { labels } = template.metadata;
  const cardLabels = cards && { [label.pool]: cards.pool.name, [label.cards]: String(cards.count) };
  const named = {
    metadata: metadata(scope, name, { ...labels, ...cardLabels, ...(owner && { [label.owner]: owner }) }, noWait),
  };
  const spec = { selector: { matchLabels: labels }, template };
  const id = `${scope.name}.${name}`;
  // A pod that holds a secret Output stays out of Pulumi's output, and is encrypted in its state.
  const hidden = <Spec>(full: Spec) =>
    hasSecretPods?.(graph.name) ? (pulumi.secret(full) as pulumi.Output<Spec>) : full;
  // For `kubectl rollout restart`. On a full pool, a pod that starts first would wait for its card for ever.
  const stopsFirst = cards && graph.update !== "seamless";
  const strategy = {
    rollingUpdate: stopsFirst ? { maxSurge: 0, maxUnavailable: 1 } : { maxSurge: 1, maxUnavailable: 0 },
  };
  if (kind === "Deployment")
    return declare(scope, k8s.apps.v1.Deployment, id, {
      ...named,
      spec: hidden({ ...spec, strategy, progressDeadlineSeconds: graph.startupSeconds }),
    });
  const serviceName = groupServiceName(graph.name, graph.generation);
  return declare(scope, k8s.apps.v1.StatefulSet, id, {
    ...named,
    spec: hidden({ ...spec, serviceName, podManagementPolicy: "Parallel" }),
  });
}

/** The graph's workers and its frontend. Every name holds the generation, so a release replaces them all. */
export function createGeneration(scope: Scope, planned: Planned, graph: GraphPlan): Dependency[] {
  const { plan } = planned;
  const selector = { [label.graph]: graph.name, [label.generation]: graph.generation };
  const headless = (name: string, labels: Record<string, string>, publishNotReadyAddresses: boolean) =>
    declare(scope, k8s.core.v1.Service, `${scope.name}.${name}`, {
      metadata: metadata(scope, name, { ...selector, ...labels }, noWait),
      spec: { clusterIP: "None", selector, publishNotReadyAddresses, ports: [{ port: systemPort }] },
    });
  const group = groupServiceName(graph.name, graph.generation);
  return [
    ...graph.workloads.map((workload) => createWorkload(scope, planned, graph, workload)),
    ...(graph.workloads.some(({ kind }) => kind === "StatefulSet") ? [headless(group, {}, true)] : []),
    ...(graph.dynamo && plan.needs.kubernetesDiscovery ? [headless(`${group}-discovery`, discoveryLabels, false)] : []),
  ];
}
