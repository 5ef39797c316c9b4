import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { groupServiceName } from "../../plan/names.ts";
import type { GraphPlan, Workload } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { label, systemPort } from "../../release/contract.ts";
import { discoveryLabels } from "../discovery/kubernetes.ts";
import { metadata, noWait, type Scope } from "../scope.ts";
import { sealPod } from "./sealed-pods.ts";

/** It has no `replicas`, and Pulumi does not wait for it: the release Job decides how much of it runs. */
function createWorkload(
  scope: Scope,
  { owner }: Plan,
  graph: GraphPlan,
  { name, kind, template, cards }: Workload,
): pulumi.Resource {
  const { labels } = template.metadata;
  const held = cards && { [label.pool]: cards.pool.name, [label.cards]: String(cards.count) };
  const named = {
    metadata: metadata(scope, name, { ...labels, ...held, ...(owner && { [label.owner]: owner }) }, noWait),
  };
  const spec = { selector: { matchLabels: labels }, template };
  const id = `${scope.name}.${name}`;
  sealPod(id, template, graph.path);
  if (kind === "Deployment")
    return new k8s.apps.v1.Deployment(
      id,
      { ...named, spec: { ...spec, progressDeadlineSeconds: graph.startupSeconds } },
      scope.options,
    );
  const serviceName = groupServiceName(graph.name, graph.generation);
  return new k8s.apps.v1.StatefulSet(
    id,
    { ...named, spec: { ...spec, serviceName, podManagementPolicy: "Parallel" } },
    scope.options,
  );
}

/** The graph's workers and its frontend. Every name holds the generation, so a release replaces them all. */
export function createGeneration(scope: Scope, plan: Plan, graph: GraphPlan): pulumi.Resource[] {
  const selector = { [label.graph]: graph.name, [label.generation]: graph.generation };
  const headless = (name: string, labels: Record<string, string>, publishNotReadyAddresses: boolean) =>
    new k8s.core.v1.Service(
      `${scope.name}.${name}`,
      {
        metadata: metadata(scope, name, { ...selector, ...labels }, noWait),
        spec: { clusterIP: "None", selector, publishNotReadyAddresses, ports: [{ port: systemPort }] },
      },
      scope.options,
    );
  const group = groupServiceName(graph.name, graph.generation);
  return [
    ...graph.workloads.map((workload) => createWorkload(scope, plan, graph, workload)),
    ...(graph.workloads.some(({ kind }) => kind === "StatefulSet") ? [headless(group, {}, true)] : []),
    ...(graph.dynamo && plan.needs.kubernetesDiscovery ? [headless(`${group}-discovery`, discoveryLabels, false)] : []),
  ];
}
