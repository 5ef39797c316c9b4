// One graph's objects: its way in, its generation and its release Job.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { pasteCommand } from "../../plan/graphs/command.ts";
import { releaseSpecOf } from "../../plan/graphs/release-spec.ts";
import { componentLabels } from "../../plan/labels.ts";
import type { GraphOutcome } from "../../plan/reconcile/outcome.ts";
import { isParkedByHand } from "../../plan/roles/sizes.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import { httpPort, label, liveServiceName, pinsComponent, pinsName } from "../../release/contract.ts";
import type { Dependency } from "../deployment/declarations.ts";
import type { Planned } from "../inputs/plan.ts";
import type { GraphOutputs } from "../inputs/types.ts";
import { guard } from "../protection.ts";
import { letReleasePause } from "../scaling/scaled-objects.ts";
import { declare, metadata, noWait, type Scope, scopeAfter } from "../scope.ts";
import { createExposure, createPublicService, frontOf } from "./expose.ts";
import { createGeneration } from "./generation.ts";
import { createBudgets, createPolicies } from "./isolation.ts";
import { afterProxy, type ApiKeys, createApiKeys, createProxy } from "./proxy.ts";
import { createReleaseJob } from "./release-job.ts";
import { createRounds } from "./rounds.ts";

export interface DeclaredGraph {
  graph: GraphPlan;
  scope: Scope;
  apiKeys: ApiKeys;
  /** Both are absent where the graph is parked. */
  live?: Promise<k8s.core.v1.Service>;
  job?: Promise<k8s.batch.v1.Job>;
  /** What is true of it once every release has ended. */
  outputs(): pulumi.Output<GraphOutputs>;
}

interface GraphOptions {
  /** What the workers need before they start: the foundation, their pools, etcd and NATS. */
  workersNeed: Dependency[];
  /** The kubeconfig context to name in `command`. */
  context?: pulumi.Input<string | undefined>;
}

/** It has no selector: the release Job points it at the generation that has passed the gate. */
const createLiveService = (scope: Scope, { name }: GraphPlan) =>
  declare(scope, k8s.core.v1.Service, `${scope.name}.live`, {
    metadata: metadata(scope, liveServiceName(name), { [label.graph]: name }, noWait),
    spec: { ports: [{ name: "http", port: httpPort }] },
  });

/** It has no data: the release Job records in it what each generation runs. */
const createPins = (scope: Scope, { name }: GraphPlan) =>
  declare(scope, k8s.core.v1.ConfigMap, `${scope.name}.pins`, {
    metadata: metadata(scope, pinsName(name), componentLabels(pinsComponent, name)),
  });

export function createGraph(
  scope: Scope,
  planned: Planned,
  graph: GraphPlan,
  { workersNeed, context }: GraphOptions,
): DeclaredGraph {
  const { plan } = planned;
  const { name, namespace, declarations } = scope;
  const firstMember = declarations.earlyMembers.length;

  // A parked graph keeps its address and keys, so that its clients need no change when it returns.
  const apiKeys = graph.gate ? createApiKeys(scope, graph.settings.apiKeys) : {};
  const live = graph.parked ? undefined : createLiveService(scope, graph);
  const hasProxy = graph.gate && (live || isParkedByHand(graph));
  const proxy = hasProxy ? createProxy(scope, plan, graph, apiKeys, live) : undefined;
  const front = afterProxy(scope, proxy);
  const service = graph.gate ? [createPublicService(front, frontOf(graph))] : [];
  const publicUrl = createExposure(front, plan, frontOf(graph));
  const policies = live || proxy ? createPolicies(front, plan, graph) : [];

  let job: DeclaredGraph["job"];
  if (live) {
    createBudgets(scope, plan, graph);
    const forWorkloads = scopeAfter(scope, live, createPins(scope, graph), ...policies, ...workersNeed);
    const generation = createGeneration(forWorkloads, planned, graph);
    const mayPause = letReleasePause(scope, plan, graph);
    job = createReleaseJob(scope, plan, graph, [live, ...service, ...generation, ...mayPause]);
    createRounds(scope, plan, graph);
  }

  // The guards leave the Job out, so that they are in place also after a release that fails.
  const members = declarations.earlyMembers.slice(firstMember);
  guard(scope, name, members);
  if (graph.settings.expose?.type === "LoadBalancer") guard(scope, `${name}.public`, members);

  function outputs(): pulumi.Output<GraphOutputs> {
    const outcome = declarations.outcome.promise.then(({ graphs }) => graphs.get(graph.name) as GraphOutcome);
    // In a preview, the id of a Job that is yet to run is unknown, and so then is all of this.
    const jobId = pulumi.output(job?.then(({ id }) => id));
    const ran = declarations.outcome.promise.then(({ proofs }) => proofs.get(graph.name));
    return pulumi.all([outcome, ran, context, jobId]).apply(([{ generation, verified }, proof, contextName]) => ({
      ...(graph.gate && { url: releaseSpecOf(plan, graph).url, publicUrl, service: graph.name }),
      namespace,
      model: graph.servedName,
      generation,
      verified,
      ...(proof && { proof }),
      command: pasteCommand(graph, namespace, contextName),
    }));
  }
  return { graph, scope, apiKeys, live, job, outputs };
}
