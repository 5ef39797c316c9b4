// Asks a live generation again, while it serves. Being busy or slow is no fault here: the probes see to hangs.
import { randomUUID } from "node:crypto";
import { guiltyWorkers, type Trace } from "./blame.ts";
import type { Cluster, Pod } from "./cluster.ts";
import { httpPort } from "./contract.ts";
import type { ModelGate } from "./gate-spec.ts";
import { plainProbe, type Probe, questionProbes } from "./signs.ts";
import { ofRole, readyEntries } from "./situation.ts";

export interface RoundContext {
  gate: ModelGate;
  cluster: Pick<Cluster, "logSince">;
  /** The base URL of a pod's port. */
  reach(pod: Pod, port: number): Promise<string>;
  log(message: string): void;
}

export interface RoundResult {
  /** Absent where no answer was wrong. */
  fault?: string;
  guilty: Pod[];
}

interface Answer extends Trace {
  probe: Probe;
}

/** Dynamo gives a request this id, under which its workers log it. They do not log `x-request-id`. */
export const requestIdHeader = "x-dynamo-request-id";
const answerSeconds = 180;
// Clients' requests turn the router too, so it may take a few batches to reach every worker.
const spareBatches = 8;
const confirmingBatches = { least: 3, most: 8 };
const leastFailures = 3;

/** The pods of one generation, and how to learn which of them gave an answer. */
class Panel {
  readonly workers: Pod[];
  /** How many requests at once it takes to give each worker one. */
  readonly width: number;
  readonly #context: RoundContext;
  readonly #entries: Pod[];
  #sent = 0;

  constructor(context: RoundContext, pods: Pod[]) {
    this.#context = context;
    this.#entries = readyEntries(pods);
    this.workers = pods.filter(({ role, metricsPort }) => role !== "frontend" && metricsPort);
    this.width = Math.max(1, ...this.workers.map(({ role }) => ofRole(this.workers, role).length));
  }

  /** Asks all at once. What is not answered is left out. */
  async ask(probes: Probe[]): Promise<Answer[]> {
    const began = performance.now();
    const replies = (await Promise.all(probes.map((probe) => this.#send(probe)))).flat();
    const seconds = Math.ceil((performance.now() - began) / 1000) + 5;
    // The workers' counters would not tell these requests from the clients'.
    const hidden = this.workers.filter(({ entry }) => !entry);
    const logs = await Promise.all(hidden.map((pod) => this.#context.cluster.logSince(pod, seconds)));
    const isAlone = ({ role }: Pod) => role !== "encode" && ofRole(hidden, role).length === 1;
    return replies.map(({ probe, fault, id, entry }) => {
      const logged = hidden.filter((pod, index) => isAlone(pod) || logs[index]?.includes(id));
      return { probe, fault, workers: this.workers.includes(entry) ? [entry] : logged };
    });
  }

  async #send(probe: Probe): Promise<{ probe: Probe; fault?: string; id: string; entry: Pod }[]> {
    const entry = this.#entries[this.#sent++ % this.#entries.length];
    if (!entry) return [];
    const id = randomUUID();
    const url = await this.#context.reach(entry, httpPort);
    try {
      return [{ probe, id, entry, fault: await probe({ url, answerSeconds, headers: { [requestIdHeader]: id } }) }];
    } catch (error) {
      this.#context.log(`a request has no verdict: ${(error as Error).message}`);
      return [];
    }
  }
}

const wrongIn = (answers: Answer[]) => answers.filter(({ fault }) => fault !== undefined);

/** Asks each probe once, and on until every worker has answered. Stops at the first wrong answer. */
async function survey(panel: Panel, probes: Probe[]): Promise<Answer[]> {
  const answers: Answer[] = [];
  const hasAnswered = (pod: Pod) =>
    pod.role === "encode" || !pod.ready || answers.some((each) => each.workers.includes(pod));
  for (let sent = 0; sent < probes.length + spareBatches * panel.width; sent += panel.width) {
    const batch = Array.from({ length: panel.width }, (_, index) => probes[(sent + index) % probes.length] as Probe);
    const answered = await panel.ask(batch);
    answers.push(...answered);
    const isComplete = sent + panel.width >= probes.length && panel.workers.every(hasAnswered);
    if (isComplete || answered.length === 0 || wrongIn(answered).length > 0) break;
  }
  return answers;
}

/** Repeats a probe that failed. Nothing comes of one that does not fail again. */
async function confirm(panel: Panel, first: Answer, isOwnQuestion: boolean): Promise<RoundResult | undefined> {
  const answers = [first];
  let guilty: Pod[] = [];
  for (let batch = 1; batch <= confirmingBatches.most; batch++) {
    const answered = await panel.ask(Array.from({ length: panel.width }, () => first.probe));
    answers.push(...answered);
    guilty = guiltyWorkers(panel.workers, answers);
    const isClear = guilty.length > 0 && wrongIn(answers).length >= leastFailures;
    if (answered.length === 0 || (isClear && batch >= confirmingBatches.least)) break;
  }
  const failures = wrongIn(answers).length;
  if (failures < leastFailures) return undefined;
  // Where every one of several workers fails a stack's own question, the question is the likelier fault.
  const isEveryone = guilty.length > 1 && failures === answers.length;
  const fault = `${failures} of ${answers.length} answers were wrong. ${first.fault}`;
  return { fault, guilty: isOwnQuestion && isEveryone ? [] : guilty };
}

/** Gives nothing where there is no verdict. */
export async function askRound(context: RoundContext, pods: Pod[]): Promise<RoundResult | undefined> {
  const panel = new Panel(context, pods);
  const questions = questionProbes(context.gate);
  for (const probes of [[plainProbe(context.gate)], questions].filter(({ length }) => length > 0)) {
    const answers = await survey(panel, probes);
    if (answers.length === 0) return undefined;
    const [wrong] = wrongIn(answers);
    if (wrong) return confirm(panel, wrong, probes === questions);
  }
  return { guilty: [] };
}
