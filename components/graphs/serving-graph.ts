import * as pulumi from "@pulumi/pulumi";
import { takesRequests } from "../../plan/graphs/gate.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { GraphSettings } from "../../settings/graphs/schema.ts";
import { Component } from "../component.ts";
import { planStandalone } from "../inputs/standalone.ts";
import type { GraphOutputs, ServingGraphInputs } from "../inputs/types.ts";
import { createScaledObjects } from "../scaling/scaled-objects.ts";
import { createSharedInfrastructure, formerNamesIn } from "../stack/infrastructure.ts";
import { createGraph } from "./graph.ts";
import { type ApiKeys, lateApiKeys } from "./proxy.ts";

/** One model's workers, frontend and proxy, released by a Job that moves traffic only to what has answered. */
export class ServingGraph extends Component {
  readonly outputs: pulumi.Output<GraphOutputs>;
  /** Secret, by key name. */
  readonly apiKeys: ApiKeys;

  constructor(name: string, args: ServingGraphInputs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:ServingGraph", name, args, options);
    const how = { component: "ServingGraph", at: (own: string) => `graphs.${own}` } as const;
    const built = this.build(planStandalone(this, name, args, how), async (scope, planned) => {
      const { plan } = planned;
      const [graph] = plan.graphs as [GraphPlan];
      const { forGraphs, workersNeed, autoscaler } = await createSharedInfrastructure(
        scope,
        planned,
        formerNamesIn(options),
      );
      const declared = createGraph(forGraphs, planned, graph, {
        workersNeed: workersNeed(graph),
        context: args.context,
      });
      if (declared.job) createScaledObjects(forGraphs, plan, graph, [declared.job, ...autoscaler]);
      return declared;
    });
    const { apiKeys = ["default"], ...settings } = args;
    this.outputs = pulumi.output(built.then(({ outputs }) => outputs()));
    this.apiKeys = lateApiKeys(takesRequests(settings as Partial<GraphSettings>) ? apiKeys : [], built);
  }
}
