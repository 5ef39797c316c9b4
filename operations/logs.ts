// The logs of a stack's pods, found by graph and role.
import { createInterface } from "node:readline";
import { proxyLabels } from "../plan/labels.ts";
import type { Pod } from "../release/cluster.ts";
import { label } from "../release/contract.ts";
import { type PodObject, toPod } from "../release/objects.ts";
import { suggestion } from "../settings/nearest.ts";
import { UserError } from "../settings/user-error.ts";
import type { RunningStack } from "./running-stack.ts";

export interface LogOptions {
  role?: string;
  /** Only the last crash of each pod. */
  previous?: boolean;
  follow?: boolean;
  /** Lines of each log; absent for all. */
  tail?: number;
  sinceSeconds?: number;
}

export interface LogReader {
  line(pod: string, text: string): void;
  /** What is said about a log, and is no part of it. */
  note(text: string): void;
}

// The pods that belong to no generation, by their component label.
const ofGraph = ["proxy", "release", "round"];
const ofStack = ["endpoint", "etcd", "nats"];

/** With no role, the workers and frontends of these graphs are wanted. */
function isWanted({ metadata: { labels = {} } }: PodObject, graphNames: string[], role: string | undefined): boolean {
  const graph = labels[label.graph] ?? "";
  const isOfWantedGraph = graphNames.includes(graph);
  if (label.generation in labels) return isOfWantedGraph && (!role || labels[label.role] === role);
  if (!role || labels[label.component] !== role) return false;
  if (ofStack.includes(role)) return true;
  if (role === "proxy") return isOfWantedGraph && Object.keys(proxyLabels(graph)).every((key) => key in labels);
  return isOfWantedGraph && ofGraph.includes(role);
}

interface StackPod extends Pod {
  stack: RunningStack;
}

async function podsIn(stack: RunningStack, role: string | undefined): Promise<StackPod[]> {
  const query = new URLSearchParams({ labelSelector: label.component });
  const text = await stack.require(`/api/v1/namespaces/${stack.plan.namespace}/pods?${query}`);
  const { items } = JSON.parse(text) as { items: PodObject[] };
  const names = stack.graphs.map(({ name }) => name);
  return items.filter((pod) => isWanted(pod, names, role)).map((pod) => ({ ...toPod(pod), stack }));
}

async function findPods(stacks: RunningStack[], role: string | undefined): Promise<StackPod[]> {
  const found = (await Promise.all(stacks.map((stack) => podsIn(stack, role)))).flat();
  // Components that share a namespace each find its etcd.
  const pods = [...new Map(found.map((pod) => [`${pod.stack.plan.namespace}/${pod.name}`, pod])).values()];
  if (pods.length > 0) return pods;
  const graphs = stacks.flatMap((stack) => stack.graphs);
  const roles = [
    ...new Set(graphs.flatMap(({ workloads }) => workloads.map((each) => each.role))),
    ...ofGraph,
    ...ofStack,
  ];
  if (role && !roles.includes(role)) throw new UserError(`There is no role ${role}. ${suggestion(role, roles)}`);
  throw new UserError(`Namespace ${stacks[0]?.plan.namespace} has no such pod. See why with: tandem status`);
}

/** Reads each pod's last crash, and then what it says now. Returns whether every log could be read. */
export async function readLogs(stacks: RunningStack[], options: LogOptions, reader: LogReader): Promise<boolean> {
  const { role, previous, follow, tail, sinceSeconds } = options;
  let isWhole = true;
  const copy = async ({ name, stack }: StackPod, container: string, extra: Record<string, boolean | undefined>) => {
    const query = new URLSearchParams();
    for (const [key, value] of Object.entries({ container, tailLines: tail, sinceSeconds, ...extra })) {
      if (value !== undefined) query.set(key, String(value));
    }
    try {
      const input = await stack.stream(`/api/v1/namespaces/${stack.plan.namespace}/pods/${name}/log?${query}`);
      for await (const text of createInterface({ input })) reader.line(name, text);
    } catch (error) {
      isWhole = false;
      reader.note(`The log of ${name} could not be read: ${(error as Error).message}`);
    }
  };

  const pods = await findPods(stacks, role);
  // A Job is meant to end.
  const crashed = role === "release" || role === "round" ? [] : pods.filter(({ lastExit }) => lastExit);
  for (const pod of crashed) {
    const { container = "main", reason, exitCode, restarted } = pod.lastExit ?? {};
    reader.note(`The last crash of ${pod.name}, in its container ${container} (${reason}, exit code ${exitCode}):`);
    await copy(pod, container, { previous: restarted });
  }
  if (previous) {
    if (crashed.length === 0) reader.note("None of these pods has crashed.");
    return isWhole;
  }
  async function copyCurrentLog(pod: StackPod): Promise<void> {
    const hasCrashed = crashed.includes(pod);
    const hasUnreadLog = pod.running || pod.step || (pod.lastExit && !hasCrashed);
    if (hasUnreadLog) {
      if (hasCrashed) reader.note(`${pod.name} since then:`);
      await copy(pod, pod.step ?? "main", { follow });
    } else if (!pod.lastExit) {
      reader.note(`${pod.name} has not started. ${pod.blocked ?? pod.unschedulable ?? ""}`.trim());
    }
  }
  if (follow) await Promise.all(pods.map(copyCurrentLog));
  else for (const pod of pods) await copyCurrentLog(pod);
  return isWhole;
}
