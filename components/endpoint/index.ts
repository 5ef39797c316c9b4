// One address for every model of a stack. A change rolls its pods, which takes seconds and finishes their answers.
import * as k8s from "@pulumi/kubernetes";
import type { Policy } from "../../endpoint/contract.ts";
import { ledgerName, shardNames } from "../../endpoint/usage/record.ts";
import { awaitsServers } from "../../plan/eks/cluster.ts";
import { checkedGraphs } from "../../plan/endpoint/check.ts";
import {
  endpointLabels,
  endpointMetricsName,
  endpointName,
  endpointPorts,
  policyFile,
} from "../../plan/endpoint/contract.ts";
import { weightOf } from "../../plan/endpoint/index.ts";
import { policyOf } from "../../plan/endpoint/policy.ts";
import { digest } from "../../plan/names.ts";
import { endpointCheckPod, endpointPod, siteOf } from "../../plan/pods/endpoint.ts";
import type { EndpointPlan } from "../../plan/types/endpoint.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { createAccount } from "../access.ts";
import { createExposure, createPublicService } from "../graphs/expose.ts";
import { afterProxy, type ApiKeys } from "../graphs/proxy.ts";
import { runsToItsVerdict } from "../graphs/release-job.ts";
import { endpointCheckEntry } from "../graphs/release-program.ts";
import type { Planned } from "../inputs/plan.ts";
import type { EndpointOutputs } from "../inputs/types.ts";
import { admitOnly, evictOneAtATime, scraping } from "../policies.ts";
import { fromAutoscaler } from "../scaling/scaled-objects.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { after, declare, metadata, noWait, type Scope } from "../scope.ts";
import { createKeys } from "./keys.ts";
import { endpointFiles } from "./program.ts";

/** A graph that runs, as the endpoint needs it. */
export interface Upstream {
  graph: GraphPlan;
  job: Dependency;
}

export interface Endpoint {
  outputs: EndpointOutputs;
  teamKeys: Record<string, ApiKeys>;
  deployment?: Dependency;
}

/** The ConfigMap that owns the stored totals, and the right to write those and nothing else. */
function createLedger(scope: Scope, { graphs }: Policy): Dependency[] {
  const owner = declare(scope, k8s.core.v1.ConfigMap, `${scope.name}-${ledgerName}`, {
    metadata: metadata(scope, ledgerName),
  });
  const followsScale = graphs.some(({ capacity }) => capacity?.selector);
  const account = createAccount(scope, endpointName, [
    { apiGroups: [""], resources: ["configmaps"], resourceNames: [ledgerName], verbs: ["get"] },
    { apiGroups: [""], resources: ["configmaps"], resourceNames: shardNames, verbs: ["get", "create", "patch"] },
    ...(followsScale ? [{ apiGroups: ["apps"], resources: ["deployments"], verbs: ["list"] }] : []),
  ]);
  return [owner, ...account];
}

/** A ConfigMap that is named after its files. */
function createFiles(scope: Scope, data: Record<string, string>): { name: string; resource: Dependency } {
  const name = `${endpointName}-${digest(data)}`;
  const inputs = { metadata: metadata(scope, name), data };
  return { name, resource: declare(scope, k8s.core.v1.ConfigMap, `${scope.name}.${name}`, inputs) };
}

function createGuards(scope: Scope, plan: Plan, { settings }: EndpointPlan): Dependency {
  const { http, https, metrics } = endpointPorts;
  if (settings.replicas > 1 && plan.support.nodeCount > 1) evictOneAtATime(scope, endpointName, endpointLabels);
  return admitOnly(scope, endpointName, { matchLabels: endpointLabels }, [
    { ports: [http, https] },
    ...(plan.graphs.some((graph) => graph.settings.scale) ? [fromAutoscaler(plan, metrics)] : []),
    ...scraping(plan.settings.monitoring, [metrics]),
  ]);
}

/** Asks each graph that takes requests the gate's first questions. It runs again whenever the endpoint or a generation changes. */
function createCheck(
  scope: Scope,
  plan: Plan,
  url: string,
  upstreams: Upstream[],
  version: string,
): Promise<k8s.batch.v1.Job> {
  const graphs = checkedGraphs(upstreams.map(({ graph }) => graph));
  const template = endpointCheckPod(plan, { url, patienceSeconds: 60, graphs }, endpointCheckEntry);
  const annotations = {
    "pulumi.com/replaceUnready": "true",
    "pulumi.com/timeoutSeconds": String(900 + 10 * graphs.length),
  };
  return declare(
    scope,
    k8s.batch.v1.Job,
    `${scope.name}-check`,
    {
      metadata: metadata(
        scope,
        `${endpointName}-check-${digest([template, version])}`,
        template.metadata.labels,
        annotations,
      ),
      spec: { template, ...runsToItsVerdict },
    },
    { ...scope.options, deleteBeforeReplace: true, afterReleases: upstreams.map(({ graph }) => graph.name) },
  );
}

export function createEndpoint(
  stack: Scope,
  { plan, secrets }: Planned,
  endpoint: EndpointPlan,
  upstreams: Upstream[],
): Endpoint {
  const scope = { ...stack, name: `${stack.name}-endpoint` };
  const { namespace } = scope;
  const { teamKeys, secret, version } = createKeys(scope, endpoint, secrets);
  const ports = [{ name: "metrics", port: endpointPorts.metrics }];
  declare(scope, k8s.core.v1.Service, `${scope.name}-metrics`, {
    metadata: metadata(scope, endpointMetricsName, endpointLabels, noWait),
    spec: { selector: endpointLabels, ports },
  });
  const front = {
    name: endpointName,
    labels: endpointLabels,
    selector: endpointLabels,
    expose: endpoint.settings.expose,
  };
  const service = createPublicService(scope, front);
  const publicUrl = createExposure(scope, plan, front);

  const url = `http://${endpointName}.${namespace}.svc:${endpointPorts.http}`;
  const outputs = { url, publicUrl, service: endpointName, namespace };
  // The `up` that gives the servers their join script must not wait for pods on them.
  if (awaitsServers(plan)) return { outputs, teamKeys };

  const policy = policyOf(endpoint, siteOf(namespace, endpoint));
  const policyFiles = createFiles(scope, { [policyFile]: JSON.stringify(policy) });
  const programFiles = createFiles(scope, endpointFiles());
  const pod = endpointPod(plan, endpoint, { program: programFiles.name, policy: policyFiles.name });
  // The kubelet takes up to a minute to renew a mounted Secret, and new pods take seconds.
  const annotations = { ...pod.metadata.annotations, "tandem/keys": version };
  const needs = [secret, policyFiles.resource, programFiles.resource, ...createLedger(scope, policy)];
  // The pods wait for no release: a revoked key must stop working even while a graph is unwell.
  const deployment = declare(
    scope,
    k8s.apps.v1.Deployment,
    scope.name,
    {
      metadata: metadata(scope, endpointName, endpointLabels),
      spec: {
        replicas: endpoint.settings.replicas,
        strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: "100%" } },
        selector: { matchLabels: endpointLabels },
        template: { metadata: { labels: pod.metadata.labels, annotations }, spec: pod.spec },
      },
    },
    after(scope, ...needs, createGuards(scope, plan, endpoint)),
  );
  const taking = upstreams.filter(({ graph }) => weightOf(graph) > 0);
  const releases = taking.map(({ job }) => job);
  const settled = afterProxy({ ...scope, options: after(scope, service, deployment, ...releases) }, deployment);
  createCheck(settled, plan, url, taking, digest([policyFiles.name, programFiles.name]));
  return { outputs, teamKeys, deployment };
}
