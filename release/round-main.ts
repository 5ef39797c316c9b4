// The program of a graph's CronJob: one round. It asks the pods themselves, and so counts against no team.
import { waitForAdmission } from "./admission.ts";
import { inClusterApi } from "./api.ts";
import { realClock as clock, type Pod } from "./cluster.ts";
import { httpPort, type RoundSpec } from "./contract.ts";
import { total } from "./counters.ts";
import { addressOf, send } from "./http.ts";
import { kubernetesCluster } from "./kubernetes.ts";
import { askRound } from "./round.ts";
import { fingerprint, readyEntries } from "./situation.ts";
import { consequenceOf, subjectOfRound } from "./verdict.ts";

const spec = JSON.parse(process.env.ROUND ?? "") as RoundSpec;
const cluster = kubernetesCluster(inClusterApi, spec.namespace, spec.graph);

/** Rises with every request that the graph takes. */
async function useOf(entries: Pod[]): Promise<number> {
  const series = [
    "dynamo_frontend_requests_total",
    "dynamo_frontend_output_tokens_total",
    "vllm:generation_tokens_total",
    "vllm:prompt_tokens_total",
  ];
  const read = async (pod: Pod) =>
    send({ url: await addressOf(pod, httpPort), answerSeconds: 5 }, "/metrics", undefined);
  const metrics = (await Promise.all(entries.map(read))).join("\n");
  return series.reduce((sum, name) => sum + total(metrics, name), 0);
}

/** The autoscaler takes any request for a sign of use. One that follows a client's at once keeps nothing awake. */
async function waitForClient(entries: Pod[], seconds: number): Promise<boolean> {
  const deadline = clock.now() + seconds;
  const before = await useOf(entries);
  while (clock.now() < deadline) {
    await clock.sleep(2);
    if ((await useOf(entries)) > before) return true;
  }
  return false;
}

/** Returns what came of it. */
async function runRound(): Promise<string> {
  let live = subjectOfRound(await cluster.observe(), spec.graph);
  if (typeof live !== "string") await waitForAdmission(clock, addressOf, live.pods);
  if (typeof live !== "string" && spec.waitSeconds) {
    const isInUse = await waitForClient(readyEntries(live.pods), spec.waitSeconds).catch(() => false);
    live = isInUse ? subjectOfRound(await cluster.observe(), spec.graph) : "no client is using the graph";
  }
  if (typeof live === "string") return `No round: ${live}.`;
  if (live.id !== spec.generation) return "No round: another generation is live. Run pulumi up.";

  const result = await askRound({ gate: spec.gate, cluster, reach: addressOf, log: console.log }, live.pods);
  if (!result) return "No verdict: too few requests were answered, or a wrong answer did not come again.";
  const seen = await cluster.observe();
  const still = subjectOfRound(seen, spec.graph);
  const names = live.pods.map(({ name }) => name);
  const asked = typeof still === "string" ? [] : still.pods.filter(({ name }) => names.includes(name));
  if (fingerprint(asked) !== fingerprint(live.pods)) return "No verdict: the graph changed during the round.";

  const { record, restart } = consequenceOf(seen, spec.graph, result, spec.mayRestart);
  // The record comes first, so that a round that is killed here never restarts a worker twice.
  await cluster.recordRound(record, asked);
  if (restart) await cluster.restart(restart);
  return record.fault ?? "Every answer was sound.";
}

// As the container's first process, Node ignores a signal that has no handler.
process.on("SIGTERM", () => process.exit(143));
console.log(await runRound());
