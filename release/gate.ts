// Healthy pods prove nothing, so a generation is asked real questions until every worker has had its share.
import { type Clock, type Pod, Verdict } from "./cluster.ts";
import { httpPort } from "./contract.ts";
import { type Counters, readCounters } from "./counters.ts";
import { nameOf } from "./diagnosis.ts";
import type { Gate } from "./gate-spec.ts";
import { type Endpoint, questionsFor } from "./questions.ts";

export interface Examiner {
  gate: Gate;
  clock: Clock;
  patienceSeconds: number;
  /** The base URL of a pod's port. */
  reach(pod: Pod, port: number): Promise<string>;
  /** Adds a pod's last log lines to a problem. */
  blame(pod: Pod, problem: string): Promise<string>;
}

const rounds = 3;

export async function askAll(gate: Gate, endpoint: Endpoint): Promise<void> {
  for (const ask of questionsFor(gate)) await ask(endpoint);
}

/** Asks until all the questions are answered. Discovery and routing lag behind readiness. */
export async function askPatiently(
  { gate, clock, patienceSeconds }: Examiner,
  endpoint: Endpoint,
  between?: () => Promise<void>,
): Promise<string | undefined> {
  const deadline = clock.now() + patienceSeconds;
  for (; ; await clock.sleep(0.3)) {
    const failure = await askAll(gate, endpoint).then(
      () => undefined,
      (error: Error) => error.message,
    );
    if (!failure || clock.now() > deadline) return failure;
    await between?.();
  }
}

async function countersOf({ reach }: Examiner, pod: Pod): Promise<Counters> {
  const url = `${await reach(pod, pod.metricsPort ?? 0)}/metrics`;
  const response = await fetch(url, { signal: AbortSignal.timeout(10_000) }).catch(() => undefined);
  if (!response?.ok) throw new Error(`The ${nameOf(pod)} does not serve its metrics.`);
  return readCounters(await response.text());
}

/** One attempt to see every worker take part in requests of which none fails. Returns what went wrong. */
async function examineWorkers(examiner: Examiner, workers: Pod[], entries: Endpoint[]): Promise<string | undefined> {
  const { gate, clock, patienceSeconds, blame } = examiner;
  const read = () => Promise.all(workers.map((pod) => countersOf(examiner, pod)));
  const before = await read();
  const deadline = clock.now() + patienceSeconds;
  for (; ; await clock.sleep(0.2)) {
    // All at once, as a router that weighs load would otherwise choose the same idle worker each time.
    const asked = await Promise.allSettled(
      workers.map((_, index) => askAll(gate, entries[index % entries.length] as Endpoint)),
    );
    const after = await read();
    const rose = (index: number, counter: keyof Counters) =>
      (after[index]?.[counter] ?? 0) > (before[index]?.[counter] ?? 0);
    // The frontend can move a failed request to another worker, and so hide the failure from its client.
    const failing = workers.find((_, index) => rose(index, "errors"));
    if (failing) return blame(failing, "failed requests.");
    const refused = asked.find((each) => each.status === "rejected");
    if (refused) return `A request failed: ${(refused.reason as Error).message}`;

    const idle = workers.find((_, index) => !rose(index, "requests"));
    const unfed = workers.find(
      ({ role }, index) => gate.kind === "model" && gate.kvTransfer && role === "decode" && !rose(index, "transferred"),
    );
    if (!idle && !unfed) return undefined;
    if (clock.now() < deadline) continue;
    throw new Verdict(
      idle
        ? await blame(idle, "took no part in any request.")
        : await blame(
            unfed as Pod,
            "answered, but took no KV cache from prefill. Check kvTransfer, and the network between the nodes.",
          ),
    );
  }
}

/** Throws a `Verdict` unless every entry answers, and every worker is seen to take part. */
export async function runGate(examiner: Examiner, pods: Pod[], stillHealthy: () => Promise<void>): Promise<void> {
  const { gate, reach, blame } = examiner;
  const entries: Endpoint[] = [];
  for (const pod of pods.filter(({ entry }) => entry)) {
    const endpoint = { url: await reach(pod, httpPort) };
    const failure = await askPatiently(examiner, endpoint, stillHealthy);
    if (failure) throw new Verdict(await blame(pod, `does not serve: ${failure}\n`));
    entries.push(endpoint);
  }
  if (entries.length === 0) throw new Verdict("No pod takes this graph's requests.");
  if (gate.kind !== "model" || !gate.countsWorkers) return;
  const workers = pods.filter(({ entry, metricsPort }) => !entry && metricsPort);
  for (let round = 1; ; round++) {
    const failure = await examineWorkers(examiner, workers, entries).catch((error: Error) =>
      error instanceof Verdict ? Promise.reject(error) : error.message,
    );
    if (!failure) return;
    await stillHealthy();
    if (round === rounds) throw new Verdict(failure);
    await examiner.clock.sleep(1);
  }
}
