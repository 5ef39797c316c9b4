// The release Job's program. It imports nothing but its own folder, so that a stock Node image runs it.
import { readFileSync, writeFileSync } from "node:fs";
import { waitForAdmission } from "./admission.ts";
import { inClusterApi } from "./api.ts";
import { realClock as clock, Verdict } from "./cluster.ts";
import { httpPort, patienceOf, type ReleaseSpec } from "./contract.ts";
import { type Checks, converge } from "./controller.ts";
import { withLastLines } from "./diagnosis.ts";
import { fetchAhead } from "./fetch-ahead.ts";
import { askPatiently, type GateContext, runGate } from "./gate.ts";
import { addressOf } from "./http.ts";
import { kubernetesCluster } from "./kubernetes.ts";
import { askRound } from "./round.ts";
import { measureSpeed } from "./speed.ts";

const { RELEASE = "", POD_NAME = "", API_KEY } = process.env;
const spec = JSON.parse(RELEASE) as ReleaseSpec;
const stackGraphs = JSON.parse(readFileSync("/release/graphs.json", "utf8")) as string[];
const cluster = kubernetesCluster(inClusterApi, spec.namespace, spec.graph);
const log = (message: string) => console.log(`${process.uptime().toFixed(1)}s ${message}`);

const { gate } = spec;
const context: GateContext | undefined = gate && {
  gate,
  clock,
  log,
  patienceSeconds: patienceOf(spec),
  answerSeconds: spec.startupSeconds,
  reach: addressOf,
  blame: (pod, problem) => withLastLines(cluster, pod, problem),
};

const checks: Checks = {
  gate: async (pods, stillHealthy) => context && runGate(context, pods, stillHealthy),
  async front() {
    const failure = context && (await askPatiently(context, { url: spec.url, apiKey: API_KEY }));
    if (failure)
      throw new Verdict(`Generation ${spec.generation} answers, but not through its proxy at ${spec.url}: ${failure}`);
  },
  async round(pods) {
    if (gate?.kind !== "model") return { guilty: [] };
    await waitForAdmission(clock, addressOf, pods);
    return askRound({ gate, cluster, reach: addressOf, log }, pods);
  },
  async speed(pods, last) {
    const entry = pods.find((pod) => pod.entry);
    if (gate?.kind !== "model" || !gate.speed || !entry) throw new Error("it writes no text.");
    await waitForAdmission(clock, addressOf, pods);
    const endpoint = { url: await addressOf(entry, httpPort), answerSeconds: spec.startupSeconds };
    return measureSpeed(endpoint, gate.model, gate.speed, last);
  },
};

/** `up` prints this. The kubelet keeps the last 4096 bytes, and the start matters most. */
const tellPulumi = (text: string) => writeFileSync("/dev/termination-log", Buffer.from(text).subarray(0, 4000));

// As the container's first process, Node ignores a signal that has no handler.
process.on("SIGTERM", () => process.exit(143));
try {
  // A pod's name is its Job's and five characters more.
  const job = (await cluster.observe()).jobs.find(({ name }) => name === POD_NAME.replace(/-\w+$/, ""));
  if (!job) throw new Verdict("Its Job has been deleted. Run pulumi up again.");
  const notes = await converge({
    task: { spec, stackGraphs, job },
    cluster,
    checks,
    fetchAhead: (workloads, nodes) => fetchAhead(inClusterApi, spec, workloads, nodes),
    clock,
    log,
  });
  tellPulumi(notes.join("\n"));
  log("done");
} catch (error) {
  if (!(error instanceof Verdict)) throw error;
  const report = `The release of graph ${spec.graph} failed. ${error.message}`;
  console.error(report);
  tellPulumi(report);
  process.exit(1);
}
