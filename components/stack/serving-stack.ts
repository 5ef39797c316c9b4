import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { teamsOf } from "../../plan/endpoint/index.ts";
import { takesRequests } from "../../plan/graphs/gate.ts";
import { planStack } from "../../plan/index.ts";
import { dnsLabel, shortLabel } from "../../plan/names.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { type Settings, stackSchema } from "../../settings/stack/schema.ts";
import { validate } from "../../settings/validate.ts";
import { claim } from "../claims.ts";
import { Component } from "../component.ts";
import { createEndpoint, type Endpoint } from "../endpoint/index.ts";
import { hasEngine } from "../engine.ts";
import { keptValue } from "../first-value.ts";
import { type ApiKeys, lateApiKeys } from "../graphs/proxy.ts";
import { hidingPods, ServingGraph } from "../graphs/serving-graph.ts";
import { type Planned, planResolved, warnOfCluster } from "../inputs/plan.ts";
import { resolveInputs } from "../inputs/resolve.ts";
import type { EndpointOutputs, GraphOutputs, ServingStackInputs } from "../inputs/types.ts";
import { planAsDeployed } from "../live/support-taints.ts";
import { createReceipt, guardLentPools, mayRecordLoans } from "../pools/lending.ts";
import { refusalText, refuse } from "../refuse.ts";
import { waitsForRelease } from "../scaling/scaled-objects.ts";
import type { Scope } from "../scope.ts";
import { checkCluster, createSurroundings, formerNamesIn } from "./surroundings.ts";

export interface ServingStackArgs extends ServingStackInputs {
  /** Instead of `settings`: a plan that was already made. */
  plan?: Plan;
  /** @internal It is the whole program, which has no other stack and no transform. */
  alone?: boolean;
}

/** Goes on at once with a value that is no promise, as tests under Pulumi's mocks expect the resources at once. */
const andThen = <Value, Result>(value: Value | Promise<Value>, next: (value: Value) => Result | Promise<Result>) =>
  value instanceof Promise ? value.then(next) : next(value);

/** The plan, and its settings as far as they are known at once. */
function planOf({ plan, settings = {}, secrets }: ServingStackArgs): [Planned | Promise<Planned>, Settings] {
  if (plan) return [{ plan, secrets }, plan.settings];
  const { outline, resolved } = resolveInputs(settings, stackSchema);
  const planned = andThen(resolved, (settled) => {
    const made = planResolved(settled, { settings: settled.values }, secrets);
    warnOfCluster(made.plan);
    if (made.plan.settings.cluster.eks)
      void pulumi.log.warn(
        "ServingStack creates no cluster. Create one with Cluster from pulumi-tandem/eks, and pass its provider.",
      );
    return made;
  });
  return [planned, validate(outline).settings];
}

/** Everything that a stack file describes, on the Kubernetes provider in `options`. */
export class ServingStack extends Component {
  /** How to reach each graph, by name. */
  readonly graphs: Record<string, pulumi.Output<GraphOutputs>> = {};
  /** Secret: by graph, then by key name. */
  readonly apiKeys: Record<string, ApiKeys> = {};

  /** How to reach the stack's one address, where it has `endpoint`. */
  readonly endpoint?: pulumi.Output<EndpointOutputs>;
  /** Secret: by team, then by key name. */
  readonly teamKeys: Record<string, ApiKeys> = {};

  constructor(name: string, args: ServingStackArgs, options?: pulumi.ComponentResourceOptions) {
    const [planned, outline] = planOf(args);
    super("tandem:index:ServingStack", name, { ...args.settings, inspectCluster: args.inspectCluster }, options);
    if (!args.alone) this.watchTransforms();
    const named = args.plan?.settings.namespace ?? args.settings?.namespace;
    const source = args.alone ? planned : this.inOwnNamespace(name, planned, named !== undefined);
    const built = this.build(source, (scope, made, live) => {
      const create = (plan: Plan, recordsLoans: boolean) =>
        this.createAll(
          scope,
          { ...made, plan },
          { context: args.context, recordsLoans, formerNames: formerNamesIn(options) },
        );
      if (!hasEngine()) return create(made.plan, false);
      return checkCluster(live)
        .then(() => Promise.all([planAsDeployed(live), mayRecordLoans(name, live, this)]))
        .then(([deployed, recordsLoans]) => create((live.plan = deployed), recordsLoans));
    });
    for (const [graph, settings] of Object.entries(outline.graphs)) {
      const serving = built.then(({ graphs }) => graphs.get(graph) as ServingGraph);
      this.graphs[graph] = pulumi.output(serving.then(({ outputs }) => outputs));
      this.apiKeys[graph] = lateApiKeys(takesRequests(settings) ? settings.apiKeys : [], serving);
    }
    if (!outline.endpoint) return;
    const endpoint = built.then((all) => all.endpoint as Endpoint);
    this.endpoint = pulumi.output(endpoint.then(({ outputs }) => outputs));
    for (const [team, { apiKeys }] of Object.entries(teamsOf(outline.endpoint)))
      this.teamKeys[team] = lateApiKeys(
        apiKeys,
        endpoint.then(({ teamKeys }) => ({ apiKeys: teamKeys[team] ?? {} })),
      );
  }

  /** Of the stacks on one cluster that name no namespace, the first has the usual one. Each keeps what it first had. */
  private inOwnNamespace(
    name: string,
    source: Planned | Promise<Planned>,
    isNamed: boolean,
  ): Planned | Promise<Planned> {
    const wanted = isNamed || claim(this, "the usual namespace") ? "usual" : `-${shortLabel(name)}`;
    const suffix = isNamed ? wanted : keptValue(`${name}-namespace`, wanted, this);
    return andThen(suffix, (kept) =>
      andThen(source, (planned) => {
        const { spec } = planned.plan;
        const namespace = kept === "usual" ? planned.plan.namespace : dnsLabel(planned.plan.namespace + kept);
        if (hasEngine() && !claim(this, namespace))
          refuse(
            refusalText(
              "name-clash",
              "namespace",
              `${name} and another ServingStack would share namespace ${namespace}. Give the newer one another.`,
            ),
          );
        return kept === "usual"
          ? planned
          : { ...planned, plan: planStack({ ...spec, settings: { ...spec.settings, namespace } }) };
      }),
    );
  }

  private createAll(
    cluster: Scope,
    planned: Planned,
    {
      context,
      recordsLoans,
      formerNames,
    }: Pick<ServingStackArgs, "context"> & { recordsLoans: boolean; formerNames: string[] },
  ): { graphs: Map<string, ServingGraph>; endpoint?: Endpoint } {
    const { plan } = planned;
    const { scope, forGraphs, workersNeed, autoscaler } = createSurroundings(cluster, planned, formerNames);
    if (recordsLoans) createReceipt(scope, plan);
    // The autoscaler reads the endpoint, which is made after the graphs.
    const autoscalerNeeds = Promise.resolve().then(() => [
      ...autoscaler,
      ...(endpoint?.deployment ? [endpoint.deployment] : []),
    ]);
    const graphs = new Map(
      plan.graphs.map((graph) => {
        const args = { plan, graph, workersNeed: workersNeed(graph), autoscalerNeeds, context };
        return [
          graph.name,
          new ServingGraph(`${scope.name}.${graph.name}`, args, hidingPods(forGraphs, planned, graph).options),
        ];
      }),
    );
    const upstreams = plan.graphs.flatMap((graph) => {
      const { live, job } = graphs.get(graph.name)?.served ?? {};
      return live && job ? [{ graph, live, job }] : [];
    });
    const endpoint: Endpoint | undefined = plan.endpoint && createEndpoint(forGraphs, plan, plan.endpoint, upstreams);
    // The last guard waits for the releases, and so is missing after a first one that fails.
    const early = this.members.filter((member) => !(member instanceof k8s.batch.v1.Job || waitsForRelease.has(member)));
    this.guard(`${scope.name}-in-${plan.namespace}`, early);
    if (endpoint) this.guard(`${scope.name}-endpoint`, early);
    if (plan.endpoint?.settings.expose?.type === "LoadBalancer") this.guard(`${scope.name}-endpoint.public`, early);
    guardLentPools(scope, plan, this.members, recordsLoans);
    this.finish();
    return { graphs, endpoint };
  }
}
