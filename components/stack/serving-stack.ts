import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { pluginNamespace } from "../../plan/names.ts";
import type { Plan } from "../../plan/stack/types.ts";
import { label } from "../../release/contract.ts";
import { Component, type ComponentArgs } from "../component.ts";
import { Etcd } from "../discovery/etcd.ts";
import { Nats } from "../discovery/nats.ts";
import type { ApiKeys } from "../graphs/proxy.ts";
import { type GraphOutputs, ServingGraph } from "../graphs/serving-graph.ts";
import { checkNames } from "../live/ownership.ts";
import { planAsDeployed } from "../live/support-taints.ts";
import { createMonitoring } from "../monitoring/index.ts";
import { createReceipt, guardLentPools, mayRecordLoans } from "../pools/lending.ts";
import { createCardQuota, NodePool } from "../pools/node-pool.ts";
import { after, scopeIn } from "../scope.ts";
import { planInputs, type Settled, type StackInputs } from "../settings.ts";
import { createNamespace, createPullSecret, Foundation } from "./foundation.ts";

export interface ServingStackArgs extends Omit<ComponentArgs, "plan"> {
  /** The keys of a stack file. `image`, `env` and `args` take Outputs. The provider decides the cluster. */
  settings?: StackInputs;
  /** Instead of `settings`: a plan that was already made. */
  plan?: Plan;
  /** The values of the secrets that the settings name. Default: none. */
  secrets?: pulumi.Input<Record<string, string>>;
  /** The kubeconfig context to name in each graph's `command`. Default: none. */
  context?: pulumi.Input<string | undefined>;
}

/** Keeps the pods of a graph out of Pulumi's output, and encrypted in its state. */
const hidePods: pulumi.ResourceTransformation = ({ props, opts }) =>
  props.metadata?.labels?.[label.role] ? { props: { ...props, spec: pulumi.secret(props.spec) }, opts } : undefined;

/** Everything that a stack file describes, on the Kubernetes provider in `options`. */
export class ServingStack extends Component {
  /** How to reach each graph, by name. */
  readonly graphs: Record<string, pulumi.Output<GraphOutputs>> = {};
  /** Secret: by graph, then by key name. */
  readonly apiKeys: Record<string, ApiKeys> = {};

  private readonly built: Promise<Map<string, ServingGraph>>;

  constructor(name: string, args: ServingStackArgs, options?: pulumi.ComponentResourceOptions) {
    const { plan, settled } = args.plan ? { plan: args.plan } : planInputs(args.settings ?? {});
    super("tandem:index:ServingStack", name, { plan, inspectCluster: args.inspectCluster }, options);
    const { live } = this;
    const buildLater = async ({ plan, secretGraphs }: Settled) => {
      live.plan = plan;
      await checkNames(live);
      const [deployed, recordsLoans] = await Promise.all([planAsDeployed(live), mayRecordLoans(name, live, this)]);
      live.plan = deployed;
      return this.build(name, { ...args, plan: deployed, secretGraphs, recordsLoans }, options);
    };
    // Under mocks there is no cluster to ask first, and tests expect the resources at once.
    this.built =
      settled || pulumi.runtime.hasEngine()
        ? Promise.resolve(settled ?? { plan, secretGraphs: [] }).then(buildLater)
        : Promise.resolve(this.build(name, { ...args, plan, secretGraphs: [], recordsLoans: false }, options));
    for (const { name: graph, gate, settings: own } of plan.graphs) {
      const serving = this.built.then((graphs) => graphs.get(graph) as ServingGraph);
      const keyOf = (key: string) => pulumi.secret(serving.then(({ apiKeys }) => apiKeys[key]));
      this.graphs[graph] = pulumi.output(serving.then(({ outputs }) => outputs));
      this.apiKeys[graph] = Object.fromEntries((gate ? own.apiKeys : []).map((key) => [key, keyOf(key)])) as ApiKeys;
    }
  }

  /** What depends on the stack waits for this, and so for children that are made late. */
  protected override async initialize(): Promise<void> {
    // Pulumi calls it before the constructor has ended.
    await Promise.resolve();
    await this.built;
  }

  private build(
    name: string,
    { plan, secrets, context, secretGraphs, recordsLoans }: ServingStackArgs & Settled & { recordsLoans: boolean },
    options: pulumi.ComponentResourceOptions | undefined,
  ): Map<string, ServingGraph> {
    const cluster = scopeIn(this, name, plan.namespace, options);
    const foundation = new Foundation(name, { plan, secrets }, cluster.options);
    const scope = { ...cluster, options: after(cluster, foundation.claimed) };

    const forPlugins = { ...cluster, namespace: pluginNamespace(plan.namespace) };
    const pluginHome = plan.pools.some(({ plugins }) => plugins.length > 0)
      ? [createNamespace(forPlugins, "privileged")]
      : [];
    const credentials = pluginHome.flatMap((home) =>
      createPullSecret({ ...forPlugins, options: after(cluster, home) }, plan, secrets),
    );
    const pools = plan.pools.map(
      (pool) =>
        new NodePool(
          `${name}-${pool.name}`,
          { plan, pool, stackName: name },
          after(scope, ...pluginHome, ...credentials),
        ),
    );

    if (recordsLoans) createReceipt(scope, plan);
    if (plan.settings.monitoring) createMonitoring(scope, plan);

    const backing = after(scope, ...foundation.pullSecrets);
    const dynamoNeeds = [
      ...(plan.needs.etcd ? [new Etcd(name, { plan }, backing)] : []),
      ...(plan.needs.nats ? [new Nats(name, { plan }, backing)] : []),
    ];
    const allNeed = [foundation, ...pools, ...createCardQuota(scope, plan)];
    const graphs = plan.graphs.map((graph): [string, ServingGraph] => {
      const workersNeed = [...allNeed, ...(graph.dynamo ? dynamoNeeds : [])];
      const own = { ...backing, transformations: secretGraphs.includes(graph.name) ? [hidePods] : [] };
      return [graph.name, new ServingGraph(`${name}.${graph.name}`, { plan, graph, workersNeed, context }, own)];
    });
    // The last guard waits for the releases, and so is missing after a first one that fails.
    this.guard(
      `${name}-in-${plan.namespace}`,
      this.members.filter((member) => !(member instanceof k8s.batch.v1.Job)),
    );
    guardLentPools(scope, plan, this.members, recordsLoans);
    this.finish(name);
    return new Map(graphs);
  }
}
