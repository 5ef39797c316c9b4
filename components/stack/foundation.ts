// The namespace, and what all the graphs in it share: secrets, the cache and the release Job's program.
import * as k8s from "@pulumi/kubernetes";
import { runningGraphs } from "../../plan/graphs/release-spec.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { createRecord } from "../deployment/record.ts";
import { createKubernetesDiscovery } from "../discovery/kubernetes.ts";
import { releaseFiles } from "../graphs/release-program.ts";
import type { Planned } from "../inputs/plan.ts";
import { guard } from "../protection.ts";
import { declare, metadata, type Scope, scopeAfter } from "../scope.ts";
import { createCache } from "./cache.ts";
import { ownerMark, ownNamespace } from "./namespaces.ts";
import { createPodSecrets, createPullSecret } from "./secrets.ts";

export interface Foundation {
  /** Exists once objects can be put in the namespace. */
  claimed: Dependency;
  pullSecrets: Dependency[];
  all: Dependency[];
}

function createCaBundle(scope: Scope, { names, authorities: { httpProxy, s3 } }: Plan): Dependency[] {
  if (!httpProxy && !s3) return [];
  // The way to the store may lead through the proxy.
  const data = { ...(httpProxy && { "ca.crt": httpProxy }), ...(s3 && { "s3.crt": `${s3}\n${httpProxy ?? ""}` }) };
  const inputs = { metadata: metadata(scope, names.caBundle), data };
  return [declare(scope, k8s.core.v1.ConfigMap, `${scope.name}-${names.caBundle}`, inputs)];
}

export async function createFoundation(cluster: Scope, planned: Planned): Promise<Foundation> {
  const { plan } = planned;
  const { name } = cluster;
  const namespace = ownNamespace(cluster, plan);
  const program = declare(scopeAfter(cluster, ...namespace), k8s.core.v1.ConfigMap, `${name}-${plan.names.release}`, {
    metadata: metadata(cluster, plan.names.release, {}, ownerMark()),
    data: { ...releaseFiles(), "graphs.json": JSON.stringify(runningGraphs(plan)) },
  });
  guard(cluster, `${name}-namespace-${plan.namespace}`, [program]);

  const claimed = namespace[0] ?? program;
  const scope = scopeAfter(cluster, claimed);
  if (plan.graphs.length > 0) scope.declarations.record = createRecord(scope, plan);
  const pullSecrets = createPullSecret(scope, planned);
  const all = [
    program,
    ...pullSecrets,
    ...createPodSecrets(scope, planned),
    ...(await createCache(scope, plan)),
    ...createCaBundle(scope, plan),
    ...(plan.needs.kubernetesDiscovery ? createKubernetesDiscovery(scope, plan) : []),
  ];
  return { claimed, pullSecrets, all };
}
