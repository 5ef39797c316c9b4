import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { pasteCommand } from "../../plan/graphs/command.ts";
import { takesRequests } from "../../plan/graphs/gate.ts";
import { releaseSpecOf } from "../../plan/graphs/release-spec.ts";
import { componentLabels } from "../../plan/labels.ts";
import { isParkedByHand } from "../../plan/roles/sizes.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import { httpPort, label, liveServiceName, pinsComponent, pinsName } from "../../release/contract.ts";
import type { GraphSettings } from "../../settings/graphs/schema.ts";
import { Component, type ComponentArgs } from "../component.ts";
import type { Planned } from "../inputs/plan.ts";
import { planStandalone } from "../inputs/standalone.ts";
import type { GraphOutputs, ServingGraphInputs } from "../inputs/types.ts";
import type { LiveCluster } from "../live/live-cluster.ts";
import { createScaledObjects, letReleasePause } from "../scaling/scaled-objects.ts";
import { after, metadata, noWait, type Scope } from "../scope.ts";
import { checkCluster, createSurroundings, formerNamesIn } from "../stack/surroundings.ts";
import { createExposure, createPublicService, frontOf } from "./expose.ts";
import { createGeneration } from "./generation.ts";
import { createBudgets, createPolicies } from "./isolation.ts";
import { afterProxy, type ApiKeys, createApiKeys, createProxy, lateApiKeys } from "./proxy.ts";
import { createReleaseJob } from "./release-job.ts";

export interface ServingGraphArgs extends ComponentArgs {
  /** One of `plan.graphs`. */
  graph: GraphPlan;
  /** What the workers need before they start: the foundation, their pools, etcd and NATS. Default: nothing. */
  workersNeed?: pulumi.Resource[];
  /** @internal What its autoscaler reads, and what runs that. */
  autoscalerNeeds?: pulumi.Input<pulumi.Resource[]>;
  /** The kubeconfig context to name in `command`. Default: none. */
  context?: pulumi.Input<string | undefined>;
}

// No selector: the release Job points it at the generation that has passed the gate.
const createLiveService = (scope: Scope, { name }: GraphPlan) =>
  new k8s.core.v1.Service(
    `${scope.name}.live`,
    {
      metadata: metadata(scope, liveServiceName(name), { [label.graph]: name }, noWait),
      spec: { ports: [{ name: "http", port: httpPort }] },
    },
    scope.options,
  );

// No data: the release Job records in it what each generation runs.
const createPins = (scope: Scope, { name }: GraphPlan) =>
  new k8s.core.v1.ConfigMap(
    `${scope.name}.pins`,
    { metadata: metadata(scope, pinsName(name), componentLabels(pinsComponent, name)) },
    scope.options,
  );

/** Keeps the pods of a graph that has a secret Output out of Pulumi's output, and encrypted in its state. */
export function hidingPods(scope: Scope, { hasSecretPods }: Planned, graph: GraphPlan): Scope {
  const hide: pulumi.ResourceTransformation = ({ props, opts }) =>
    props.metadata?.labels?.[label.role] ? { props: { ...props, spec: pulumi.secret(props.spec) }, opts } : undefined;
  const { transformations = [] } = scope.options;
  return hasSecretPods?.(graph.name)
    ? { ...scope, options: { ...scope.options, transformations: [...transformations, hide] } }
    : scope;
}

interface Served {
  outputs: pulumi.Output<GraphOutputs>;
  apiKeys: ApiKeys;
  live?: k8s.core.v1.Service;
  job?: pulumi.Resource;
}

/** One model's workers, frontend and proxy, released by a Job that moves traffic only to what has answered. */
export class ServingGraph extends Component {
  readonly outputs: pulumi.Output<GraphOutputs>;
  /** Secret, by key name. */
  readonly apiKeys: ApiKeys;
  /** @internal For the stack's endpoint. A part of a plan has it at once. */
  served?: Served;

  constructor(name: string, args: ServingGraphInputs | ServingGraphArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:ServingGraph", name, args, options);
    this.watchTransforms();
    const how = { component: "ServingGraph", at: (own: string) => `graphs.${own}` } as const;
    const built = this.build("plan" in args ? args : planStandalone(this, name, args, how), (scope, planned, live) => {
      if ("plan" in args) return this.serve(scope, args, live);
      return checkCluster(live).then(() => {
        const [graph] = planned.plan.graphs as [GraphPlan];
        const { forGraphs, workersNeed, autoscaler } = createSurroundings(scope, planned, formerNamesIn(options));
        const own = {
          plan: planned.plan,
          graph,
          workersNeed: workersNeed(graph),
          autoscalerNeeds: autoscaler,
          context: args.context,
        };
        return this.serve(hidingPods(forGraphs, planned, graph), own, live);
      });
    });
    const { apiKeys = ["default"], ...settings } = "plan" in args ? args.graph.settings : args;
    this.outputs = pulumi.output(built.then(({ outputs }) => outputs));
    this.apiKeys = lateApiKeys(takesRequests(settings as Partial<GraphSettings>) ? apiKeys : [], built);
  }

  private serve(
    scope: Scope,
    { plan, graph, workersNeed = [], autoscalerNeeds = [], context }: ServingGraphArgs,
    cluster: LiveCluster,
  ): Served {
    const { name, namespace } = scope;
    const { url } = releaseSpecOf(plan, graph);
    // A parked graph keeps its address and keys, so that its clients need no change when it returns.
    const apiKeys = graph.gate ? createApiKeys(scope, graph.settings.apiKeys) : {};
    const live = graph.parked ? undefined : createLiveService(scope, graph);
    const hasProxy = graph.gate && (live || isParkedByHand(graph));
    const proxy = hasProxy ? createProxy(scope, plan, graph, apiKeys, live) : undefined;
    const front = afterProxy(scope, proxy);
    const service = graph.gate ? [createPublicService(front, frontOf(graph))] : [];
    const publicUrl = createExposure(front, plan, frontOf(graph));
    let job: k8s.batch.v1.Job | undefined;
    const policies = live || proxy ? createPolicies(front, plan, graph) : [];
    if (live) {
      createBudgets(scope, plan, graph);
      const generation = createGeneration(
        { ...scope, options: after(scope, live, createPins(scope, graph), ...policies, ...workersNeed) },
        plan,
        graph,
      );
      job = createReleaseJob(scope, plan, graph, [
        live,
        ...service,
        ...generation,
        ...letReleasePause(scope, plan, graph),
      ]);
    }
    // Without the Job, so that it is in place also after a release that fails.
    const members = this.members.filter((member) => member !== job);
    this.guard(name, members);
    if (graph.settings.expose?.type === "LoadBalancer") this.guard(`${name}.public`, members);

    if (job) createScaledObjects({ ...scope, options: after(scope, job) }, plan, graph, autoscalerNeeds);

    const succeeded = job?.status.succeeded.apply(async (count) => {
      if (count > 0) await cluster.released(graph.name);
      return count > 0;
    });
    const outputs = pulumi.all([succeeded, context]).apply(([passed, contextName]) => ({
      ...(graph.gate && { url, publicUrl, service: graph.name }),
      namespace,
      model: graph.servedName,
      generation: graph.generation,
      verified: graph.gate !== undefined && passed === true,
      command: pasteCommand(graph, namespace, contextName),
    }));
    this.finish({ outputs });
    return (this.served = { outputs, apiKeys, live, job });
  }
}
