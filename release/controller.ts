// Observes, decides, acts and repeats. It remembers nothing, so it can be killed at any line and run again.
import { type Clock, type Cluster, type Pod, type Progress, type Speed, Verdict, type Workload } from "./cluster.ts";
import { decide } from "./decide.ts";
import { pollingSeconds } from "./contract.ts";
import { explainBlocked, explainCrash, withLastLines } from "./diagnosis.ts";
import { stalledTrouble } from "./health.ts";
import type { RoundResult } from "./round.ts";
import { type Action, type Fault, fingerprint, membersOf, type Task } from "./situation.ts";
import { describeSpeed, isTooSlow } from "./speed.ts";
import { consequenceOf } from "./verdict.ts";

export interface Checks {
  /** Asks the generation itself. Throws a `Verdict` on a bad answer, as `stillHealthy` does once asking again is pointless. */
  gate(pods: Pod[], stillHealthy: () => Promise<void>): Promise<void>;
  /** Asks through the proxy, as a client does. */
  front(): Promise<void>;
  /** Gives nothing where there is no verdict. */
  round(pods: Pod[]): Promise<RoundResult | undefined>;
  speed(pods: Pod[], last: Speed | undefined): Promise<Speed>;
}

export interface Controller {
  task: Task;
  cluster: Cluster;
  checks: Checks;
  fetchAhead(workloads: Workload[], nodes: string[]): Promise<void>;
  clock: Clock;
  log(message: string): void;
}

/** What an action found out, to be saved with the progress. */
type Finding = Partial<Progress> | undefined;

const failureOf = (check: Promise<void>): Promise<string | undefined> =>
  check.then(
    () => undefined,
    (error: unknown) => (error instanceof Verdict ? error.message : Promise.reject(error as Error)),
  );

async function runGate({ task: { spec }, cluster, checks, clock, log }: Controller, pods: Pod[]): Promise<Finding> {
  const passed = fingerprint(pods);
  const changed = async () =>
    fingerprint(membersOf(await cluster.observe(), spec.graph, spec.generation).pods) !== passed;
  const failure = await failureOf(
    checks.gate(pods, async () => {
      if (await changed()) throw new Verdict("A pod has restarted.");
    }),
  );
  // Where a pod has died meanwhile, the rules say whether that is the cause or worth another try.
  if (failure) return (await changed()) ? undefined : { failure };
  log(`generation ${spec.generation} has passed the gate`);
  return { passed, passedAt: clock.now() };
}

/** Restarting is left to the rounds, so that an `up` never takes a worker away. */
async function askAgain({ task: { spec }, cluster, checks }: Controller, pods: Pod[]): Promise<Finding> {
  const result = await checks.round(pods);
  if (!result) return { failure: "Its last round found wrong answers, and a new one gave no verdict. Run up again." };
  const { record } = consequenceOf(await cluster.observe(), spec.graph, result, false);
  await cluster.recordRound(record, pods);
  const remedy = "To replace a worker, delete its pod. Then run up again.";
  return record.fault === undefined ? undefined : { failure: `It still answers wrongly. ${record.fault}\n${remedy}` };
}

async function timeGeneration({ task, checks, log }: Controller, pods: Pod[], last?: Speed): Promise<Finding> {
  const { gate, graph, generation } = task.spec;
  const check = gate?.kind === "model" ? gate.speed : undefined;
  const speed = await checks.speed(pods, last).catch((error: Error) => error);
  if (speed instanceof Error) {
    const cause = `Generation ${generation} could not be timed: ${speed.message}`;
    log(cause);
    return check?.maxSlowdown
      ? { failure: `${cause}\nTo release it untimed, remove gate.maxSlowdown.` }
      : { speed: null };
  }
  const times = describeSpeed(speed, last);
  log(times);
  if (!check || !isTooSlow(speed, last, check))
    return { speed, notes: [`Graph ${graph}, generation ${generation}: ${times}.`] };
  const remedy = "To accept that, raise gate.maxSlowdown for this release.";
  return { failure: `It is slower than gate.maxSlowdown (${check.maxSlowdown}) allows: ${times}. ${remedy}` };
}

/** Gives no explanation for a pod that is only slow, as while it pulls a large image. */
async function explain({ task: { spec }, cluster }: Controller, fault: Fault): Promise<string | undefined> {
  if (fault.kind === "other") return fault.explanation;
  if (fault.kind === "crashed") return explainCrash(cluster, fault.pod);
  if (fault.kind === "late")
    return withLastLines(cluster, fault.pod, `was not ready within startupTimeout (${spec.startupSeconds} s).`);
  const reason = fault.pod.blocked ?? (await cluster.latestWarning(fault.pod));
  return reason && explainBlocked(fault.pod, reason);
}

/** `releases` is how many run in the namespace. */
async function act(
  controller: Controller,
  action: Action,
  progress: Progress | undefined,
  releases: number,
): Promise<Finding> {
  const { task, cluster, checks, clock, log } = controller;
  switch (action.do) {
    case "wait":
      await clock.sleep(pollingSeconds(releases));
      return undefined;
    case "scale":
      if (action.remark) log(action.remark);
      for (const pod of action.removeFirst ?? []) await cluster.lowerDeletionCost(pod);
      for (const [workload, size] of action.sizes) {
        log(`scaling ${workload.name} from ${workload.replicas} to ${size}`);
        await cluster.scale(workload, size);
      }
      return undefined;
    case "pause":
    case "resume":
      for (const autoscaler of action.autoscalers) {
        log(`${action.do === "pause" ? "pausing" : "resuming"} the autoscaler of ${autoscaler.name}`);
        await cluster.setPause(autoscaler, action.do === "pause" ? action.by : undefined);
      }
      return undefined;
    case "pin":
      log(`generation ${action.generation} is pinned to ${JSON.stringify(action.pins)}`);
      await cluster.setPins(action.generation, action.pins, action.waiting ?? [], action.lister);
      return undefined;
    case "delete pods":
      log(`replacing ${action.pods.map(({ name }) => name).join(", ")}: ${action.why}`);
      for (const pod of action.pods) await cluster.deletePod(pod);
      return undefined;
    case "fetch":
      log(`fetching the image and the weights to ${action.nodes.join(", ")}`);
      await controller.fetchAhead(action.workloads, action.nodes);
      return { fetched: true };
    case "gate":
      return runGate(controller, action.pods);
    case "round":
      return askAgain(controller, action.pods);
    case "measure":
      return timeGeneration(controller, action.pods, action.last);
    case "route":
      await cluster.makeLive(task.spec.generation, action.replicas);
      log(`generation ${task.spec.generation} is live with ${JSON.stringify(action.replicas)}`);
      return undefined;
    case "ask proxy": {
      const failure = await failureOf(checks.front());
      return failure ? { failure } : { answeredThroughProxy: true };
    }
    case "remove":
      for (const workload of action.workloads) await cluster.remove(workload);
      return undefined;
    case "stop jobs":
      for (const job of action.jobs) await cluster.stop(job);
      return undefined;
    case "diagnose": {
      const failure = await explain(controller, action.fault);
      const { pod } = action.fault;
      return failure || !pod ? { failure } : { since: { ...progress?.since, [stalledTrouble(pod)]: clock.now() } };
    }
    case "fail":
      throw new Verdict(action.report);
    case "save":
    case "finish":
      return undefined;
  }
}

/**
 * Makes the task's generation the live one, at its full size, from any state.
 * Returns what the user should know. Or throws a `Verdict`, having undone.
 */
export async function converge(controller: Controller): Promise<string[]> {
  const { task, cluster, log } = controller;
  let waitingFor = "";
  for (;;) {
    const seen = await cluster.observe();
    const { action, progress } = decide(task, seen);
    if (action.do === "finish") return progress?.notes ?? [];
    if (action.do === "wait" && action.for !== waitingFor) {
      waitingFor = action.for;
      log(`waiting for ${waitingFor}`);
    }
    const saved = seen.routes.get(task.spec.graph)?.progress;
    if (progress && JSON.stringify(progress) !== JSON.stringify(saved)) await cluster.save(progress);
    const finding = await act(controller, action, progress, seen.jobs.filter(({ finished }) => !finished).length).catch(
      (error: Error): Finding => {
        // An unforeseen error, such as a refusal by an admission webhook, must also give the cards back.
        const canUndo = progress && progress.failure === undefined && !progress.ended;
        if (!canUndo) throw error;
        return { failure: error.message };
      },
    );
    if (progress && finding) await cluster.save({ ...progress, ...finding });
  }
}
