// What a worker meets on a real node: other GPUs, the cards' own ports, and the RDMA network.
import { xpuSkipsCollectivesSince } from "../../../catalog/dynamo.ts";
import { warning } from "../../../settings/finding.ts";
import { networksAnnotation, rdmaOf } from "../../pods/cards.ts";
import { needsPtrace } from "../../pods/collectives.ts";
import { cardsPerPod } from "../../pools/capacity.ts";
import { listed, mainOf } from "../../pools/host-memory.ts";
import { graphRule, roleRule } from "../rule.ts";

export const hostRules = [
  roleRule(
    "xpu-other-gpus",
    "An XPU worker would stop at start beside a GPU that is not its own, so its pod is corrected; or it might.",
    function* (role, graph) {
      const { pool, cardsPerReplica } = role;
      if (pool.settings.otherGpus !== undefined) return;
      const path = `pools.${pool.name}.otherGpus`;
      const needs = needsPtrace(graph, role);
      const cause = "oneCCL stops at start on a node with a GPU that its pod was not given, even an integrated one.";
      const later =
        cardsPerReplica > 1 ? "" : ` On one card, vLLM ${xpuSkipsCollectivesSince} or later needs no privilege.`;
      const settle = "Set otherGpus: true to accept that, or false if the graph runs without it.";
      if (needs)
        yield warning(
          path,
          `${cause} So graph ${graph.name} runs as root with SYS_PTRACE, which needs Pod Security level privileged.${later} ${settle}`,
        );
      else if (needs === undefined)
        yield warning(
          path,
          `${cause} If the pods of graph ${graph.name} see one in /dev/dri/by-path, set otherGpus: true, which mends that; otherwise false.`,
        );
    },
  ),
  graphRule(
    "gaudi-ports",
    "A container without cards can take the network ports of a node's Gaudi cards.",
    function* (graph, { support }) {
      const frontend = graph.workloads.find(({ role }) => role === "frontend");
      const cause =
        "Habana's runtime gives a container without cards every external port of its node, and the next worker there cannot start.";
      for (const role of graph.engine.simulated ? [] : graph.roles) {
        const { name, accelerator, settings, cardsPerNode } = role.pool;
        if (accelerator.family !== "gaudi" || role.cardsPerReplica === 0) continue;
        const pod = graph.workloads.find((each) => each.role === role.name)?.template.spec;
        const hasCardlessStep = listed(pod?.initContainers).some(
          ({ resources }) => !resources?.claims && !resources?.limits?.[accelerator.resource ?? ""],
        );
        const stepsTake = hasCardlessStep && cardsPerPod(role) < cardsPerNode;
        const frontendTakes =
          frontend && mainOf(frontend.template.spec)?.image === role.image && !settings.runtimeClass;
        const apart = support.placement.nodeSelector ?? graph.settings.frontend.pod;
        // A pool with a fast network, or a worker across nodes, is likely to have the ports up.
        const likely =
          settings.scaleOutPorts === undefined && (settings.rdma !== undefined || role.nodesPerReplica > 1);
        if (likely && (stepsTake || (frontendTakes && !apart)))
          yield warning(
            `pools.${name}.scaleOutPorts`,
            `${cause} If the ports are up, set scaleOutPorts: true, and download steps hold their worker's cards; otherwise false.`,
          );
        else if (settings.scaleOutPorts && frontendTakes && !apart)
          yield warning(
            `${graph.path}.frontend.image`,
            `${cause} The frontend is one. Give it an image that is not built on Intel's, or other nodes with support.selector; or make runc the default and set pools.${name}.runtimeClass.`,
          );
      }
    },
  ),
  roleRule("roce-network", "RDMA over Ethernet has no interface in the pod.", function* (role, graph) {
    const { rdma, instanceType } = role.pool.settings;
    const template = graph.workloads.find((each) => each.role === role.name)?.template;
    // Linux names an Ethernet interface en… or eth…, and an InfiniBand one ib….
    const ethernet = rdma?.interfaces?.find((name) => /^(en|eth)/.test(name));
    const attached = template?.metadata.annotations?.[networksAnnotation] ?? template?.spec.hostNetwork;
    if (ethernet && !instanceType && !attached && rdmaOf(graph, role))
      yield warning(
        `pools.${role.pool.name}.rdma.networks`,
        `${ethernet} is Ethernet, and RoCE needs an interface of the adapter in the pod. Name a Multus network on it here.`,
      );
  }),
];
