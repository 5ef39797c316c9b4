import * as k8s from "@pulumi/kubernetes";
import { securityLabel } from "../../plan/reconcile/holds.ts";
import { mark } from "../../plan/reconcile/marks.ts";
import { reference } from "../../plan/reconcile/objects.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Dependency } from "../deployment/declarations.ts";
import type { Planned } from "../inputs/plan.ts";
import { clusterWide, declare, metadata, type Scope, scopeAfter, stackName } from "../scope.ts";
import { handOver } from "./hand-over.ts";
import { createPullSecret } from "./secrets.ts";

const namespaceId = (scope: Scope) => `${scope.name}-${scope.namespace}`;

/** On what shows a stack's presence even where the program cannot see the cluster, and so marks nothing else. */
export const ownerMark = (): Record<string, string> => ({ [mark.owner]: stackName() });

function createNamespace(scope: Scope, level: Plan["podSecurity"]): Dependency {
  const inputs = { metadata: metadata(clusterWide, scope.namespace, { [securityLabel]: level }, ownerMark()) };
  // Deleting a namespace would also delete the claims, Secrets and workloads that others have put in it.
  return declare(scope, k8s.core.v1.Namespace, namespaceId(scope), inputs, { ...scope.options, retainOnDelete: true });
}

/** The plan's namespace; or nothing, where it is somebody else's. */
export function ownNamespace(scope: Scope, { settings, namespace, owner, podSecurity }: Plan): Dependency[] {
  if (!settings.existingNamespace) return [createNamespace(scope, podSecurity)];
  const read = () => k8s.core.v1.Namespace.get(namespaceId(scope), namespace, scope.options);
  // A component by itself may be a guest in the namespace of another in the same program.
  const keepsMarks = owner !== undefined && !namespace.endsWith(owner);
  void handOver(scope, reference("v1", "Namespace", namespace), read, { keepsMarks });
  return [];
}

function withPullSecret(scope: Scope, planned: Planned, namespace: Dependency[]): Dependency[] {
  return [...namespace, ...createPullSecret(scopeAfter(scope, ...namespace), planned)];
}

/** The scope for a component that needs no more than its namespace, and the secret that pulls its images. */
export const inNamespace = (scope: Scope, planned: Planned): Scope =>
  scopeAfter(scope, ...withPullSecret(scope, planned, ownNamespace(scope, planned.plan)));

/** What the pools' plugins need, where there are any: a namespace that admits privileged pods. */
export function createPluginNamespace(cluster: Scope, planned: Planned): Dependency[] {
  const { pools, names } = planned.plan;
  if (pools.every(({ plugins }) => plugins.length === 0)) return [];
  const scope = { ...cluster, namespace: names.pluginNamespace };
  return withPullSecret(scope, planned, [createNamespace(scope, "privileged")]);
}
