// What a release that is under way waits for, in the words of `pulumi up` and `tandem status`.
import type { Cluster, Observation, Pod } from "../../release/cluster.ts";
import { decide } from "../../release/decide.ts";
import { membersOf, type Task } from "../../release/situation.ts";

// An engine shows its phase only in its log. The latest line that has one of these signs decides.
const signs: [sign: RegExp, doing: string][] = [
  [/warm(ing)?[ -]?up|Compiling a graph|Capturing \w+ graphs|(Model loading|Loading weights) took/i, "warming up"],
  [/to load model|checkpoint shards|spent downloading/i, "loading the model"],
  [/downloading|Fetching \d+ files/i, "downloading the model"],
];

const stepPhases: Record<string, string> = {
  download: "downloading the model",
  weights: "fetching and checking its weights",
  "add-dynamo": "installing Dynamo",
};

function phaseIn(log: string): string | undefined {
  const phases = log.split(/[\r\n]/).flatMap((line) => signs.find(([sign]) => sign.test(line))?.[1] ?? []);
  return phases.at(-1);
}

/** What a pod that has a node and is not ready is doing. */
export async function phaseOf(cluster: Pick<Cluster, "lastLines">, pod: Pod): Promise<string> {
  if (pod.blocked) return `held up by ${pod.blocked.split(":")[0]}`;
  if (pod.step) return stepPhases[pod.step] ?? `in its step ${pod.step}`;
  if (!pod.running) return pod.lastExit ? "restarting after a crash" : "pulling its image or mounting its volumes";
  if (pod.role === "frontend") return "looking for its workers";
  return phaseIn(await cluster.lastLines({ ...pod, lastExit: undefined })) ?? "starting its engine";
}

/** Completes "The release is ...". */
export async function activityOf(cluster: Pick<Cluster, "lastLines">, task: Task, seen: Observation): Promise<string> {
  const { graph, generation } = task.spec;
  const { action, progress } = decide(task, seen);
  if (progress && seen.routes.get(graph)?.progress?.job !== task.job.id) return "waiting for its Job's pod to start";
  if (progress?.failure !== undefined) return "undoing its work, as it has failed";
  if (action.do === "measure") return "timing its answers";
  if (action.do === "gate" || action.do === "round") return "waiting for the gate's questions to be answered";
  if (action.do === "ask proxy") return "waiting for an answer through the proxy";
  if (action.do === "fetch") return "fetching the image and the weights, while the old workers serve";
  if (action.do === "route") return "moving the traffic";
  if (action.do === "scale") return "scaling its workloads";
  if (action.do !== "wait" && action.do !== "diagnose") return "tidying up";

  const starting = membersOf(seen, graph, generation).pods.filter(({ node, ready }) => node && !ready);
  // A frontend is ready only after its workers, so they are what there is to wait for.
  const workers = starting.filter(({ role, running }) => role !== "frontend" || !running);
  const byRole = new Map((workers.length > 0 ? workers : starting).map((pod) => [pod.role, pod]));
  const phases = await Promise.all([...byRole].map(async ([role, pod]) => `${role} is ${await phaseOf(cluster, pod)}`));
  const isForPods = action.do === "diagnose" || / to (be ready|start)$/.test(action.for);
  if (isForPods && phases.length > 0) return `waiting while ${phases.sort().join(", and ")}`;
  return action.do === "wait" ? `waiting for ${action.for}` : "looking into a fault";
}
