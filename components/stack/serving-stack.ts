import * as pulumi from "@pulumi/pulumi";
import { teamsOf } from "../../plan/endpoint/index.ts";
import { takesRequests } from "../../plan/graphs/gate.ts";
import { planStack } from "../../plan/index.ts";
import { dnsLabel, shortLabel } from "../../plan/names.ts";
import { stackSchema } from "../../settings/stack/schema.ts";
import { validate } from "../../settings/validate.ts";
import { claim } from "../claims.ts";
import { Component } from "../component.ts";
import type { Endpoint } from "../endpoint/index.ts";
import { firstValue } from "../first-value.ts";
import { type ApiKeys, lateApiKeys } from "../graphs/proxy.ts";
import { type Planned, planResolved, type Secrets, warnOfCluster } from "../inputs/plan.ts";
import { type Resolved, resolveInputs } from "../inputs/resolve.ts";
import { refuseUnknownArguments } from "../inputs/standalone.ts";
import type { EndpointOutputs, GraphOutputs, ServingStackInputs } from "../inputs/types.ts";
import { refusalText, refuse } from "../refuse.ts";
import { formerNamesIn } from "./infrastructure.ts";
import { guardRehearsal } from "./rehearsal.ts";
import { createStack } from "./stack.ts";

const usualNamespace = "usual";

function planOf(resolved: Resolved, secrets: Secrets | undefined): Planned {
  const planned = planResolved(resolved, { settings: resolved.values }, secrets);
  warnOfCluster(planned.plan);
  return planned;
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

  constructor(name: string, args: ServingStackInputs, options?: pulumi.ComponentResourceOptions) {
    refuseUnknownArguments("ServingStack", name, args);
    const { settings = {}, secrets, context, inspectCluster } = args;
    const { outline, resolved } = resolveInputs(settings, stackSchema);
    // Plain settings are refused at once, before the component is registered.
    const planned =
      resolved instanceof Promise ? resolved.then((all) => planOf(all, secrets)) : planOf(resolved, secrets);
    super("tandem:index:ServingStack", name, { ...settings, inspectCluster }, options);
    if (settings.cluster?.eks && !options?.provider && !options?.providers)
      void pulumi.log.warn(
        "ServingStack creates no cluster. Create one with Cluster from pulumi-tandem/eks, and pass its provider.",
      );

    const placed = this.inOwnNamespace(name, planned, settings.namespace !== undefined);
    const formerNames = formerNamesIn(options);
    const built = this.build(placed, (scope, known) => createStack(scope, known, { context, formerNames }));

    // Which outputs exist follows from the settings that are known at once.
    const known = validate(outline).settings;
    for (const [graphName, graph] of Object.entries(known.graphs)) {
      // A rehearsal leaves out a graph that the mocker cannot play.
      const declared = built.then(({ graphs }) => graphs.get(graphName));
      const absent = placed.then(({ plan }) => ({ namespace: plan.namespace, generation: "", verified: false }));
      this.graphs[graphName] = pulumi.output(declared.then((found) => found?.outputs() ?? pulumi.output(absent)));
      const keys = declared.then((found) => found ?? { apiKeys: {} });
      this.apiKeys[graphName] = lateApiKeys(takesRequests(graph) ? graph.apiKeys : [], keys);
    }
    if (!known.endpoint) return;
    const endpoint = built.then((stack) => stack.endpoint as Endpoint);
    this.endpoint = this.whenReady(endpoint.then(({ outputs }) => outputs));
    for (const [team, { apiKeys }] of Object.entries(teamsOf(known.endpoint))) {
      const keys = endpoint.then(({ teamKeys }) => ({ apiKeys: teamKeys[team] ?? {} }));
      this.teamKeys[team] = lateApiKeys(apiKeys, keys);
    }
  }

  /** Of the stacks on one cluster that name no namespace, the first has the usual one. Each keeps what it first had. */
  private async inOwnNamespace(name: string, source: Planned | Promise<Planned>, isNamed: boolean): Promise<Planned> {
    const wanted = isNamed || claim(this, "the usual namespace") ? usualNamespace : `-${shortLabel(name)}`;
    const [planned, suffix] = await Promise.all([
      source,
      isNamed ? wanted : firstValue(`${name}-namespace`, wanted, this),
    ]);
    await guardRehearsal(name, planned.plan, this);
    const { spec, namespace: usual } = planned.plan;
    const namespace = suffix === usualNamespace ? usual : dnsLabel(usual + suffix);
    if (!claim(this, namespace)) {
      const message = `${name} and another ServingStack would share namespace ${namespace}. Give the newer one another.`;
      refuse(refusalText("name-clash", "namespace", message));
    }
    if (namespace === usual) return planned;
    return { ...planned, plan: planStack({ ...spec, settings: { ...spec.settings, namespace } }) };
  }
}
