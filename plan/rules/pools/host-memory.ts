import { error, warning } from "../../../settings/finding.ts";
import { podRoles } from "../../pools/capacity.ts";
import {
  defaultMemoryGiB,
  embeddingsGiB,
  fullestNode,
  hostKvGiB,
  mainOf,
  nodeMemoryGiB,
  quantityGiB,
  requestedGiB,
} from "../../pools/host-memory.ts";
import type { GraphPlan, RolePlan } from "../../types/graphs.ts";
import type { Container, PodSpec } from "../../types/pods.ts";
import { graphRule, poolRule } from "../rule.ts";

// Karpenter lists 702 of a DL1's 768 GiB as allocatable.
const allocatableShare = 0.91;

/** The pod of each role that runs a real engine. */
const enginePods = (graph: GraphPlan): { role: RolePlan; pod: PodSpec; main: Container }[] =>
  (graph.engine.simulated ? [] : podRoles(graph)).flatMap((role) => {
    const pod = graph.workloads.find((each) => each.role === role.name)?.template.spec;
    const main = pod && mainOf(pod);
    return main ? [{ role, pod, main }] : [];
  });

export const hostMemoryRules = [
  poolRule("node-memory", "A pool's pods ask more host memory of one node than it has.", function* (pool, path, plan) {
    const size = nodeMemoryGiB(pool);
    const load = size === undefined ? undefined : fullestNode(pool, plan.graphs);
    if (size === undefined || !load) return;
    const { largest, gibibytes } = load;
    const asks = `The pods of pool ${pool.name} ask ${Math.ceil(gibibytes)} GiB of host memory of one node, which has ${size}`;
    const remedy =
      "Add nodes, or use fewer workers or less memory. With kvTransfer: host, a lower memoryUtilization shrinks each worker's host buffer, and kvTransfer: direct needs none.";
    if (gibibytes > size) yield error(largest.pathOf("memory"), `${asks}. ${remedy}`);
    else if (!pool.settings.nodeMemoryGiB && gibibytes > size * allocatableShare)
      yield warning(
        largest.pathOf("memory"),
        `${asks} and keeps about a tenth for itself. If more is allocatable, say so in ${path}.nodeMemoryGiB. ${remedy}`,
      );
  }),
  graphRule("host-buffer", "A worker has less host memory than the KV cache that it keeps there.", function* (graph) {
    for (const { role, pod, main } of enginePods(graph)) {
      const buffer = hostKvGiB(graph, role);
      const limit = quantityGiB(main.resources?.limits?.memory);
      const keeps = `Each ${role.name} pod keeps ${role.memory ? "" : "perhaps "}${Math.round(buffer)} GiB of KV cache in host memory`;
      const enough = `${defaultMemoryGiB(graph, role)}Gi`;
      const request = requestedGiB(pod);
      const patched = role.settings.memory === undefined || quantityGiB(role.settings.memory) !== request;
      if (limit > 0 && limit < buffer)
        yield (role.memory ? error : warning)(
          role.pathOf("pod"),
          `${keeps}, and would be killed at this memory limit. Remove the limit, or raise it to ${enough}.`,
        );
      else if (request < buffer)
        yield warning(
          role.pathOf(patched ? "pod" : "memory"),
          `${keeps}, which is more than this reserves: it can be evicted, or fill its node. Remove this to reserve ${enough}, or shrink the cache with memoryUtilization or kvOffloadGiB.`,
        );
    }
  }),
  graphRule("embedding-buffer", "A worker does not reserve the buffer for an encoder's embeddings.", function* (graph) {
    for (const { role, pod } of enginePods(graph)) {
      const buffer = embeddingsGiB(graph, role);
      // A figure of the user's own need only cover what the pod keeps, without the weights that pass through.
      if (buffer > 0 && requestedGiB(pod) < hostKvGiB(graph, role) + buffer)
        yield warning(
          role.pathOf(role.settings.memory ? "memory" : "pod"),
          `Each ${role.name} pod fills ${buffer} GiB of host memory to receive embeddings, which this leaves out, so it can be evicted. Remove this to reserve ${defaultMemoryGiB(graph, role)}Gi.`,
        );
    }
  }),
];
