// One address for every model of a stack. A change rolls its pods, which takes seconds and finishes their answers.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { awaitsServers } from "../../plan/eks/cluster.ts";
import { inCluster } from "../../plan/endpoint/config.ts";
import {
  endpointKeysName,
  endpointLabels,
  endpointMetricsName,
  endpointName,
  endpointPorts,
  teamKeyEntry,
} from "../../plan/endpoint/contract.ts";
import { weightOf } from "../../plan/endpoint/index.ts";
import { keyMaps } from "../../plan/endpoint/keys.ts";
import { digest } from "../../plan/names.ts";
import { endpointCheckPod, endpointPod } from "../../plan/pods/endpoint.ts";
import type { EndpointPlan } from "../../plan/types/endpoint.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { createExposure, createPublicService } from "../graphs/expose.ts";
import { addressOf, afterProxy, type ApiKeys, createApiKeys } from "../graphs/proxy.ts";
import { runsToItsVerdict } from "../graphs/release-job.ts";
import { endpointCheckEntry } from "../graphs/release-program.ts";
import type { EndpointOutputs } from "../inputs/types.ts";
import { admitOnly, evictOneAtATime, podsWith, scraping } from "../policies.ts";
import { fromAutoscaler } from "../scaling/scaled-objects.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { after, declare, metadata, noWait, type Scope } from "../scope.ts";
import { endpointFiles } from "./program.ts";

/** A graph that runs, as the endpoint needs it. */
export interface Upstream {
  graph: GraphPlan;
  live: Promise<k8s.core.v1.Service>;
  job: Dependency;
}

export interface Endpoint {
  outputs: EndpointOutputs;
  teamKeys: Record<string, ApiKeys>;
  deployment?: Dependency;
}

function createKeys(scope: Scope, endpoint: EndpointPlan) {
  const teamKeys = Object.fromEntries(
    Object.entries(endpoint.teams).map(([team, { apiKeys }]) => [
      team,
      createApiKeys({ ...scope, name: `${scope.name}.${team}` }, apiKeys),
    ]),
  );
  const { gate = pulumi.output("") } = createApiKeys(scope, ["gate"]);
  const maps = pulumi.all([teamKeys, gate]).apply(([keys, secret]) => keyMaps(endpoint, keys, secret));
  const entries = Object.entries(teamKeys).flatMap(([team, keys]) =>
    Object.entries(keys).map(([key, value]) => [teamKeyEntry(team, key), value]),
  );
  const stringData = {
    "teams.map": maps["teams.map"],
    "gate.map": maps["gate.map"],
    gate,
    ...Object.fromEntries(entries),
  };
  const secret = declare(scope, k8s.core.v1.Secret, `${scope.name}-keys`, {
    metadata: metadata(scope, endpointKeysName),
    stringData,
  });
  // The keys are long and random, so their digest gives nothing away.
  return { teamKeys, secret, version: pulumi.unsecret(maps.apply(digest)) };
}

function createGuards(scope: Scope, plan: Plan, { settings }: EndpointPlan): Dependency {
  const { http, https, metrics } = endpointPorts;
  if (settings.replicas > 1 && plan.support.nodeCount > 1) evictOneAtATime(scope, endpointName, endpointLabels);
  return admitOnly(scope, endpointName, { matchLabels: endpointLabels }, [
    { ports: [http, https] },
    { from: [podsWith(endpointLabels)], ports: [metrics] },
    ...(plan.graphs.some((graph) => graph.settings.scale?.idleAfter) ? [fromAutoscaler(plan, metrics)] : []),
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
  const graphs = upstreams.flatMap(({ graph: { name, generation, gate, servedName } }) =>
    gate && servedName
      ? [
          {
            name,
            generation,
            gate: gate.kind === "model" ? { ...gate, questions: undefined, comparison: undefined } : gate,
          },
        ]
      : [],
  );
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

export function createEndpoint(stack: Scope, plan: Plan, endpoint: EndpointPlan, upstreams: Upstream[]): Endpoint {
  const scope = { ...stack, name: `${stack.name}-endpoint` };
  const { namespace } = scope;
  const { teamKeys, secret, version } = createKeys(scope, endpoint);
  const data = endpointFiles(endpoint, inCluster(namespace));
  const configName = `${endpointName}-${digest(data)}`;
  const config = declare(scope, k8s.core.v1.ConfigMap, `${scope.name}.${configName}`, {
    metadata: metadata(scope, configName),
    data,
  });
  const ports = [{ name: "metrics", port: endpointPorts.metrics }];
  const metrics = declare(scope, k8s.core.v1.Service, `${scope.name}-metrics`, {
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

  const pod = endpointPod(plan, endpoint, configName);
  // HAProxy reads its keys and looks its Services up only at start, and one that was deleted returns with another address.
  const addresses = pulumi.all([metrics, ...upstreams.map(({ live }) => live)].map(addressOf));
  const latePodAnnotations = { "tandem/upstream": addresses.apply(digest) };
  const annotations = { ...pod.metadata.annotations, "tandem/keys": version };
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
    { ...after(scope, secret, config, createGuards(scope, plan, endpoint)), latePodAnnotations },
  );
  const taking = upstreams.filter(({ graph }) => weightOf(graph) > 0);
  const releases = taking.map(({ job }) => job);
  const settled = afterProxy({ ...scope, options: after(scope, service, deployment, ...releases) }, deployment);
  createCheck(settled, plan, url, taking, digest([configName, endpoint.teams]));
  return { outputs, teamKeys, deployment };
}
