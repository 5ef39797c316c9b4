// Says what is wrong with a pod in the terms of a stack's settings.
import { stripVTControlCharacters } from "node:util";
import type { Cluster, Observation, Pod, Workload } from "./cluster.ts";

/** Whether the refusal would end if other pods gave up what they hold. */
export function isShortage(refusal: string): boolean {
  if (/exceeded quota|cannot allocate all claims/.test(refusal)) return true;
  // The scheduler says that preemption cannot help where no node could hold the pod even when empty.
  const hopeless = refusal.includes("Preemption is not helpful") && !refusal.includes("No preemption victims");
  return /Insufficient|Too many pods/.test(refusal) && !hopeless;
}

/** The other graphs that hold cards in a workload's pool, with how many each. */
function neighboursOf({ workloads, pods }: Observation, { graph, pool }: Workload): string[] {
  const cards = new Map<string, number>();
  for (const each of workloads.filter((other) => other.graph !== graph && pool && other.pool === pool)) {
    const isOwn = (pod: Pod) =>
      pod.graph === each.graph && pod.generation === each.generation && pod.role === each.role;
    const placed = Math.min(each.replicas, pods.filter((pod) => pod.node && isOwn(pod)).length);
    if (placed > 0) cards.set(each.graph, (cards.get(each.graph) ?? 0) + placed * each.cards);
  }
  return [...cards].map(([name, count]) => `graph ${name} holds ${count}`);
}

export function explainUnplaced(seen: Observation, workload: Workload, refusal: string): string {
  const { role, pool } = workload;
  const neighbours = neighboursOf(seen, workload);
  const at = `pools.${pool ?? "NAME"}`;
  const card = /Insufficient ([\w.-]+\/[\w.-]+\w)/.exec(refusal)?.[1];
  const advice: [applies: boolean, text: string][] = [
    [refusal.includes("exceeded quota"), `Raise ${at}.borrow.cards, or lower the topology.`],
    [
      refusal.includes("were unschedulable"),
      "A node is cordoned, and no other has room. See which with kubectl get nodes, and end that with kubectl uncordon.",
    ],
    [
      neighbours.length > 0 && isShortage(refusal) && (card !== undefined || refusal.includes("claims")),
      `Pool ${pool} has too few free cards: ${neighbours.join(", ")}. Shrink a graph, or add a node.`,
    ],
    [
      card !== undefined && !isShortage(refusal),
      `No node of pool ${pool} advertises the ${card} that one worker needs. Check the driver on the nodes, and the logs of the device plugin.`,
    ],
    [
      refusal.includes("cannot allocate all claims"),
      `Pool ${pool} offers no free card. Check the logs of its DRA driver, and what else holds its cards.`,
    ],
    [
      card !== undefined,
      `Pool ${pool} has fewer free ${card} than the plan counted on. Check ${at}.cardsPerNode, and what else holds its cards.`,
    ],
    [
      /Insufficient (cpu|memory|hugepages)/.test(refusal),
      "Lower the role's cpu, memory or hugePages, or free some on the nodes.",
    ],
    [
      refusal.includes("untolerated taint") && pool !== undefined,
      `Check that the nodes are ready, and name their taints in ${at}.taints.`,
    ],
    [refusal.includes("node affinity") && pool !== undefined, `Check ${at}.nodes or its selector.`],
  ];
  return `No ${role} pod can be placed. ${advice.find(([applies]) => applies)?.[1] ?? ""}\nKubernetes says: ${refusal}`;
}

export const nameOf = ({ role, name, node }: Pod): string => `${role} pod ${name}${node ? ` on ${node}` : ""}`;

export async function withLastLines(cluster: Cluster, pod: Pod, problem: string): Promise<string> {
  const lines = stripVTControlCharacters(await cluster.lastLines(pod))
    .trimEnd()
    .split("\n");
  return `The ${nameOf(pod)} ${problem} Its last lines:\n${lines.map((line) => `  | ${line.slice(0, 220)}`).join("\n")}`;
}

export function explainCrash(cluster: Cluster, pod: Pod): Promise<string> {
  const { container = "main", exitCode, reason, verdict } = pod.lastExit ?? {};
  if (verdict) return withLastLines(cluster, pod, `is not ready. ${verdict}`);
  const advice =
    reason === "OOMKilled" ? " It ran out of host memory: raise the role's memory, and its memoryLimit." : "";
  return withLastLines(
    cluster,
    pod,
    `crashed${container === "main" ? "" : ` in its step ${container}`} (${reason}, exit code ${exitCode}).${advice}`,
  );
}

export const explainBlocked = (pod: Pod, reason: string): string =>
  `The ${nameOf(pod)} cannot start.${/Image/.test(reason) ? " Check image, and registry.credentials." : ""}\nKubernetes says: ${reason}`;
