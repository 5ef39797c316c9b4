import * as pulumi from "@pulumi/pulumi";
import { asBorrowed } from "../../plan/pools/borrowed.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import { Component } from "../component.ts";
import type { Offer, Part } from "../inputs/part.ts";
import { planStandalone, type Standalone } from "../inputs/standalone.ts";
import type { NodePoolInputs } from "../inputs/types.ts";
import { refusalText, refuse } from "../refuse.ts";
import { scopeAfter } from "../scope.ts";
import { createPluginNamespace } from "../stack/namespaces.ts";
import { equipNodes } from "./nodes.ts";

/** A group of nodes with the same cards: nodes that exist, an EKS node group, or hybrid nodes. It installs their plugins. */
export class NodePool extends Component implements Part<"NodePool"> {
  readonly kind = "NodePool";
  readonly offer: Promise<Offer>;
  /** The labels of its nodes. */
  readonly selector: pulumi.Output<Record<string, string>>;
  /** Secret, for `hybrid`: a script to run as root on each server. */
  readonly joinScript: pulumi.Output<string | undefined>;

  constructor(name: string, args: NodePoolInputs, options?: pulumi.ComponentResourceOptions) {
    const { cluster } = args;
    if (cluster && cluster.kind !== "Cluster")
      refuse(
        refusalText(
          "type",
          "cluster",
          "This is not an EKS cluster of Tandem's. Give a Cluster from pulumi-tandem/eks.",
        ),
      );
    super(
      "tandem:index:NodePool",
      name,
      args,
      cluster ? pulumi.mergeOptions({ providers: [cluster.provider] }, options) : options,
    );
    const how: Standalone = {
      component: "NodePool",
      kind: "pool",
      at: (own) => `pools.${own}`,
      stackSettings: cluster?.settings,
      // The cluster has given these warnings.
      allow: ["open-endpoint", "hybrid-link", "eks-version"],
    };
    const built = this.build(planStandalone(this, name, args, how), async (scope, planned) => {
      const { plan } = planned;
      const [pool] = plan.pools as [PoolPlan];
      const nodes = await cluster?.createNodes(name, plan, scope.options);
      for (const group of nodes?.groups ?? []) scope.declarations.addMember(group);
      equipNodes(scopeAfter(scope, ...createPluginNamespace(scope, planned)), plan, pool, { name, formerNames: [] });
      return { plan, pool, nodes };
    });
    this.offer = built.then(({ plan, pool }) => ({
      setting: asBorrowed(plan, pool),
      support: cluster && { selector: plan.support.placement.nodeSelector },
    }));
    this.selector = this.whenReady(built.then(({ pool }) => pool.placement.nodeSelector ?? {}));
    this.joinScript = pulumi.output(built.then(({ nodes }) => nodes?.joinScript));
  }
}
