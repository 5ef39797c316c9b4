import { error, warning } from "../../../settings/finding.ts";
import { onPremises } from "../../eks/cluster.ts";
import { podPrefix, serverRoom } from "../../eks/join.ts";
import { installsAutoscaler } from "../../scaling/scaled-objects.ts";
import { firm } from "../rule.ts";
import { eksRule } from "./eks-rule.ts";

export const eksHybridRules = [
  firm(
    eksRule("hybrid-networks", "Hybrid nodes lack their networks, or room in them.", function* ({ hybrid }, { pools }) {
      const joining = pools.filter(({ settings }) => settings.hybrid);
      if (!hybrid) {
        if (joining.length > 0)
          yield error(
            "cluster.eks.hybrid",
            "The cluster must know your servers' networks. Add hybrid: { nodeCidrs: [10.80.0.0/16], podCidrs: [10.85.0.0/16] }, with your own ranges.",
          );
        return;
      }
      const servers = joining.reduce((sum, { nodeCount }) => sum + nodeCount, 0);
      const room = serverRoom(hybrid.podCidrs);
      if (servers > room) {
        yield error(
          "cluster.eks.hybrid.podCidrs",
          `Each server takes a /${podPrefix} of these, so they hold ${room} of ${servers}. Add a range.`,
        );
      }
    }),
  ),
  eksRule("hybrid-link", "Nothing routes the VPC to the remote networks.", function* ({ hybrid, subnets }) {
    if (hybrid && !hybrid.gateway && !subnets) {
      yield warning(
        "cluster.eks.hybrid.gateway",
        "The new VPC has no route to your servers, and their pods need its DNS. Before they join, set gateway, or add routes to the table in the output hybrid.routeTable.",
      );
    }
  }),
  eksRule(
    "hybrid-scale",
    "KEDA runs on hybrid nodes, where the control plane must reach its pod.",
    function* (_, plan) {
      if (!onPremises(plan.settings) || !installsAutoscaler(plan)) return;
      yield warning(
        "cluster.eks.hybrid.podCidrs",
        "The control plane must dial KEDA's pod on your servers. Otherwise no graph grows, and no namespace can be deleted. Have your network route each server's part of these ranges to it, by BGP or static routes.",
      );
    },
  ),
  eksRule("hybrid-mixed", "A stack serves both from hybrid nodes and from the cloud.", function* (_, plan) {
    if (!onPremises(plan.settings)) return;
    for (const { pool, pathOf } of plan.graphs.flatMap(({ roles }) => roles)) {
      if (pool.name && !pool.settings.hybrid) {
        yield error(
          pathOf("pool"),
          `Pool ${pool.name} is in the cloud, and this stack's etcd, NATS and frontends are on your servers, whose pods the cloud cannot dial. Use a hybrid pool, or serve this from another stack.`,
        );
      }
    }
  }),
];
