import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { pasteCommand } from "../../plan/graphs/command.ts";
import type { GraphPlan } from "../../plan/graphs/types.ts";
import { httpPort, label, liveServiceName } from "../../release/contract.ts";
import { Component, type ComponentArgs } from "../component.ts";
import { after, metadata, noWait, type Scope, scopeIn } from "../scope.ts";
import { createExposure, createPublicService } from "./expose.ts";
import { createGeneration } from "./generation.ts";
import { createBudgets, createPolicies } from "./isolation.ts";
import { afterProxy, type ApiKeys, createApiKeys, createProxy } from "./proxy.ts";
import { createReleaseJob } from "./release-job.ts";

export interface ServingGraphArgs extends ComponentArgs {
  /** One of `plan.graphs`. */
  graph: GraphPlan;
  /** What the workers need before they start: the foundation, their pools, etcd and NATS. Default: nothing. */
  workersNeed?: pulumi.Resource[];
  /** The kubeconfig context to name in `command`. Default: none. */
  context?: pulumi.Input<string | undefined>;
}

/** What a user needs in order to reach a graph. None of it is secret. */
export interface GraphOutputs {
  /** Inside the cluster. OpenAI's routes are under `/v1`. */
  url?: string;
  /** From outside, where `expose` has a host. */
  publicUrl?: string;
  service?: string;
  namespace: string;
  model?: string;
  generation: string;
  /** Whether this generation has answered the gate's requests. */
  verified: boolean;
  /** A shell command that asks it a question. */
  command?: string;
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

/** One model's workers, frontend and proxy, released by a Job that moves traffic only to what has answered. */
export class ServingGraph extends Component {
  readonly outputs: pulumi.Output<GraphOutputs>;
  /** Secret, by key name. */
  readonly apiKeys: ApiKeys;

  constructor(name: string, args: ServingGraphArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:ServingGraph", name, args, options);
    const { plan, graph, workersNeed = [], context } = args;
    const { namespace } = plan;
    const scope = scopeIn(this, name, namespace, options);
    const url = `http://${graph.name}.${namespace}.svc:${httpPort}`;
    // A parked graph keeps its address and keys, so that its clients need no change when it returns.
    this.apiKeys = graph.gate ? createApiKeys(scope, graph) : {};
    const live = graph.parked ? undefined : createLiveService(scope, graph);
    const proxy = live && graph.gate && createProxy(scope, plan, graph, this.apiKeys, live);
    const front = afterProxy(scope, proxy);
    const service = graph.gate ? [createPublicService(front, graph)] : [];
    const publicUrl = createExposure(front, graph);
    let job: k8s.batch.v1.Job | undefined;
    if (live) {
      const policies = createPolicies(front, plan, graph);
      createBudgets(scope, plan, graph);
      const generation = createGeneration(
        { ...scope, options: after(scope, live, ...policies, ...workersNeed) },
        plan,
        graph,
      );
      job = createReleaseJob(scope, plan, graph, url, [live, ...service, ...generation]);
    }
    // Without the Job, so that it is in place also after a release that fails.
    const members = this.members.filter((member) => member !== job);
    this.guard(name, members);
    if (graph.settings.expose?.type === "LoadBalancer") this.guard(`${name}.public`, members);
    const succeeded = job?.status.succeeded.apply(async (count) => {
      if (count > 0) await this.live.released(graph.name);
      return count > 0;
    });

    this.outputs = pulumi.all([succeeded, context]).apply(([passed, contextName]) => ({
      ...(graph.gate && { url, publicUrl, service: graph.name }),
      namespace,
      model: graph.servedName,
      generation: graph.generation,
      verified: graph.gate !== undefined && passed === true,
      command: pasteCommand(graph, namespace, contextName),
    }));
    this.finish(name, { outputs: this.outputs });
  }
}
