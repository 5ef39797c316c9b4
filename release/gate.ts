// Healthy pods prove nothing, so a generation is asked real questions until every worker has had its share.
import type { Judgement } from "./answers.ts";
import { type Clock, type Pod, Verdict } from "./cluster.ts";
import { compareWithItself, describeFactors } from "./comparison.ts";
import { httpPort } from "./contract.ts";
import { type Counters, readCounters } from "./counters.ts";
import { nameOf } from "./diagnosis.ts";
import type { Gate, ModelGate } from "./gate-spec.ts";
import { type Endpoint, Timeout } from "./http.ts";
import { checkParsers } from "./parsing.ts";
import { checkSight } from "./pictures.ts";
import { askAll, faultInAnswer } from "./questions.ts";

export interface GateContext {
  gate: Gate;
  clock: Clock;
  patienceSeconds: number;
  /** How long one answer may take. Without warm-up, a card compiles during the first request of each shape. */
  answerSeconds?: number;
  /** The base URL of a pod's port. */
  reach(pod: Pod, port: number): Promise<string>;
  /** Adds a pod's last log lines to a problem. */
  blame(pod: Pod, problem: string): Promise<string>;
  /** Records what the gate measured. */
  log?(message: string): void;
}

const rounds = 3;
const waiver = "To release without this check, set gate.compare: false.";

/**
 * Returns a function to call after each attempt, which says whether patience has run out. An attempt that waited for a
 * card to compile uses only a part of it.
 */
function patience({ clock, patienceSeconds }: GateContext): () => boolean {
  let [left, since] = [patienceSeconds, clock.now()];
  return () => {
    left -= Math.min(clock.now() - since, patienceSeconds / rounds);
    since = clock.now();
    return left <= 0;
  };
}

/** Asks until all the questions are answered. Discovery and routing lag behind readiness. */
export async function askPatiently(
  context: GateContext,
  endpoint: Endpoint,
  between?: () => Promise<void>,
): Promise<string | undefined> {
  const { gate, clock, answerSeconds } = context;
  for (const hasRunOut = patience(context); ; await clock.sleep(0.3)) {
    const failure = await askAll(gate, { answerSeconds, ...endpoint }).catch((error: Error) => error);
    if (!failure || failure instanceof Timeout || hasRunOut()) return failure?.message;
    await between?.();
  }
}

async function countersOf({ reach }: GateContext, pod: Pod): Promise<Counters> {
  const url = `${await reach(pod, pod.metricsPort ?? 0)}/metrics`;
  const response = await fetch(url, { signal: AbortSignal.timeout(10_000) }).catch(() => undefined);
  if (!response?.ok) throw new Error(`The ${nameOf(pod)} does not serve its metrics.`);
  return readCounters(await response.text());
}

/** One attempt to see every worker take part in requests of which none fails. Returns what went wrong. */
async function checkWorkers(context: GateContext, workers: Pod[], entries: Endpoint[]): Promise<string | undefined> {
  const { gate, clock, blame } = context;
  const read = () => Promise.all(workers.map((pod) => countersOf(context, pod)));
  const before = await read();
  for (const hasRunOut = patience(context); ; await clock.sleep(0.2)) {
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
    if (refused?.reason instanceof Timeout) throw refused.reason;
    if (refused) return `A request failed: ${(refused.reason as Error).message}`;

    const idle = workers.find((_, index) => !rose(index, "requests"));
    const withoutKv = workers.find(
      ({ role }, index) => gate.kind === "model" && gate.kvTransfer && role === "decode" && !rose(index, "transferred"),
    );
    if (!idle && !withoutKv) return undefined;
    if (!hasRunOut()) continue;
    throw new Verdict(
      idle
        ? await blame(idle, "took no part in any request.")
        : await blame(
            withoutKv as Pod,
            "answered, but took no KV cache from prefill. Check kvTransfer, and the network between the nodes.",
          ),
    );
  }
}

async function checkOwnQuestions(gate: ModelGate, entries: Endpoint[]): Promise<void> {
  const asked = (gate.questions ?? []).map((question, index) =>
    faultInAnswer(gate, entries[index % entries.length] as Endpoint, question),
  );
  const faults = (await Promise.all(asked)).filter(Boolean);
  if (faults.length > 0) throw new Verdict(`The model fails gate.questions.\n${faults.join("\n")}`);
}

async function checkAgreement({ log }: GateContext, gate: ModelGate, entries: Endpoint[]): Promise<void> {
  if (!gate.comparison) return;
  const { fault, factors } = await compareWithItself(gate, gate.comparison.blockTokens, entries).catch(
    (error: Error) => {
      error.message = `The model could not be compared with itself: ${error.message}\n${waiver}`;
      throw error;
    },
  );
  if (factors.length > 0) log?.(describeFactors(factors));
  else console.warn("The model was not compared with itself, as its server gives no probabilities by token id.");
  if (fault) {
    throw new Verdict(
      `The model disagrees with itself, as it does when its KV cache is damaged. ${fault}\n` +
        `Check kvTransfer, and the roles' images, kvCacheDtype, blockSize and tensorParallel. ${waiver}`,
    );
  }
}

function act(judgements: Judgement[]): void {
  for (const { doubt } of judgements) if (doubt) console.warn(`Warning: ${doubt}`);
  const faults = judgements.flatMap(({ fault }) => fault ?? []);
  if (faults.length > 0) throw new Verdict(faults.join("\n"));
}

/** One attempt to see right answers. A wrong one is final: asking again would hide a fault that comes and goes. */
async function checkAnswers(context: GateContext, gate: ModelGate, entries: Endpoint[]): Promise<undefined> {
  // A damaged cache would fail the later checks too, under the wrong name.
  await checkAgreement(context, gate, entries);
  const entry = entries[0] as Endpoint;
  act(await checkParsers(gate, entry));
  act([await checkSight(gate, entry)]);
  await checkOwnQuestions(gate, entries);
}

/** Throws a `Verdict` unless every entry answers, every worker is seen to take part, and the answers are right. */
export async function runGate(context: GateContext, pods: Pod[], stillHealthy: () => Promise<void>): Promise<void> {
  const { gate, reach, blame, answerSeconds } = context;
  const entries: Endpoint[] = [];
  for (const pod of pods.filter(({ entry }) => entry)) {
    const endpoint = { url: await reach(pod, httpPort), answerSeconds };
    const failure = await askPatiently(context, endpoint, stillHealthy);
    if (failure) throw new Verdict(await blame(pod, `does not serve: ${failure}\n`));
    entries.push(endpoint);
  }
  if (entries.length === 0) throw new Verdict("No pod takes this graph's requests.");
  if (gate.kind !== "model") return;

  async function insistOn(attempt: () => Promise<string | undefined>): Promise<void> {
    for (let round = 1; ; round++) {
      const failure = await attempt().catch((error: Error) => {
        if (error instanceof Verdict || error instanceof Timeout) throw new Verdict(error.message);
        return error.message;
      });
      if (!failure) return;
      await stillHealthy();
      if (round === rounds) throw new Verdict(failure);
      await context.clock.sleep(1);
    }
  }
  const workers = pods.filter(({ entry, metricsPort }) => !entry && metricsPort);
  if (gate.countsWorkers) await insistOn(() => checkWorkers(context, workers, entries));
  await insistOn(() => checkAnswers(context, gate, entries));
}
