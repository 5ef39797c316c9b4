// A cluster in virtual time, with a scheduler that counts cards, on which the real controller runs.
import { setImmediate as settle } from "node:timers/promises";
import { Verdict } from "../../release/cluster.ts";
import { converge } from "../../release/controller.ts";

const tick = 0.5;
const startSeconds = 6;
const stopSeconds = 2;
const autoscalerSeconds = 3;
const shortage = "0/1 nodes are available: 1 Insufficient habana.ai/gaudi. preemption: No preemption victims found.";
const noCardAtAll =
  "0/1 nodes are available: 1 Insufficient habana.ai/gaudi. Preemption is not helpful for scheduling.";
export const belongs = (pod, { graph, generation, role }) =>
  pod.graph === graph && pod.generation === generation && pod.role === role;

class Killed extends Error {}

export class SimulatedCluster {
  now = 0;
  workloads = [];
  pods = [];
  /** By graph, for each live Service that exists. */
  routes = new Map();
  jobs = [];
  /** By an etcd's name, when its pod was created. */
  etcdSince = new Map();
  /** KEDA's ScaledObjects, each with its `maxReplicas` and whether it `sleeps`. */
  autoscalers = [];
  /** By graph: the workers that its load asks of each role. */
  load = new Map();
  /** By graph, for each ConfigMap of pins that exists. */
  pins = new Map();
  /** The data of the stack's Secret. A graph's secret is named after the graph. */
  secrets = {};
  /** Where the model's branch and the image's tag point now. */
  commit = "first commit";
  imageDigest = "first image";
  /** What the release program's ConfigMap says. */
  stackGraphs = [];
  /** By graph: seconds in which a role of its live generation had no ready pod. */
  downtime = new Map();
  /** By generation: "crash", "pull" for an image that is not there, or "mute" for healthy pods that fail the gate. */
  faults = new Map();
  /** How many writes each of the next Job pods lives to make. */
  lifetimes = [];
  /** What a release learns when it holds a round. */
  roundResult = { guilty: [] };
  /** How fast a generation is that is timed now. */
  speed = { firstTokenMs: 100, interTokenMs: 20 };
  sleepers = new Set();
  serial = 0;

  /** Takes what the Jobs say. */
  log = (_line) => {};

  constructor(cards) {
    this.cards = cards;
  }

  cardsHeld = () => this.pods.reduce((sum, pod) => sum + (pod.node ? pod.cards : 0), 0);

  /** Ready pods by generation and role. */
  shape(graph) {
    const counts = {};
    for (const pod of this.pods.filter((each) => each.graph === graph)) {
      const key = `${pod.generation} ${pod.role}${pod.ready ? "" : " (not ready)"}`;
      counts[key] = (counts[key] ?? 0) + 1;
    }
    return counts;
  }

  /** KEDA acts on a pause, and sizes its targets, only now and then. */
  autoscale() {
    for (const autoscaler of this.autoscalers) {
      const { graph, minReplicas, maxReplicas, sleeps, pausedBy } = autoscaler;
      autoscaler.stopped = pausedBy !== undefined;
      const target = this.workloads.find((each) => belongs(each, autoscaler));
      const load = this.load.get(graph) ?? 1;
      if (target && !autoscaler.stopped)
        target.replicas = sleeps && load === 0 ? 0 : Math.min(maxReplicas, Math.max(minReplicas, load));
    }
  }

  /** Gives a pod a node, and what it reads as it starts. */
  place(pod) {
    const pinned = this.pins.get(pod.graph)?.[pod.generation]?.commit;
    const commit = pod.cards > 0 ? (pinned ?? this.commit) : undefined;
    Object.assign(pod, { node: "node", since: this.now, commit, imageDigest: this.imageDigest });
  }

  /** Why the kubelet cannot create a pod's container. */
  obstacleOf(pod) {
    if (this.faults.get(pod.generation) === "pull") return "ImagePullBackOff: Back-off pulling image";
    const key = pod.secretKeys.find((each) => each.startsWith(`${pod.graph}.`));
    pod.secret ??= key && this.secrets[key] && atob(this.secrets[key]);
    return key && !pod.secret ? "CreateContainerConfigError: its Secret lacks a key" : undefined;
  }

  reconcile() {
    if (this.now % autoscalerSeconds === 0) this.autoscale();
    const stop = (pod) => Object.assign(pod, { terminating: true, ready: false, since: this.now });
    for (const pod of this.pods) if (!pod.terminating && !this.workloads.some((each) => belongs(pod, each))) stop(pod);
    for (const workload of this.workloads) {
      // As a ReplicaSet chooses whom to keep.
      const worth = (pod) => 4 * Number(Boolean(pod.node)) + 2 * Number(pod.ready) + Number(!pod.goesFirst);
      const own = this.pods
        .filter((pod) => belongs(pod, workload) && !pod.terminating)
        .sort((a, b) => worth(b) - worth(a));
      own.slice(workload.replicas).forEach(stop);
      for (let count = own.length; count < workload.replicas; count++) {
        this.pods.push({
          ...workload,
          name: `pod-${this.serial++}`,
          running: false,
          ready: false,
          terminating: false,
          restarts: 0,
          etcd: "etcd",
          created: this.now,
        });
      }
    }
    this.pods = this.pods.filter((pod) => !pod.terminating || (pod.node && this.now < pod.since + stopSeconds));
    for (const pod of this.pods.filter(({ terminating }) => !terminating)) {
      // The pod that has waited longest gets a free card.
      if (!pod.node && (pod.cards === 0 || this.cardsHeld() + pod.cards <= this.cards)) this.place(pod);
      pod.unschedulable = pod.node ? undefined : pod.cards > this.cards ? noCardAtAll : shortage;
      const age = pod.node ? this.now - pod.since : 0;
      const fault = this.faults.get(pod.generation);
      pod.blocked = pod.node && this.obstacleOf(pod);
      if (pod.blocked) pod.since = this.now;
      else if (fault === "crash" && pod.cards > 0 && age > 1) {
        pod.restarts = Math.floor(age / 2);
        pod.lastExit = { container: "main", exitCode: 1, reason: "Error", ranSeconds: 1, restarted: false };
      } else
        Object.assign(pod, { running: age > 1, started: age > 1 ? pod.since : undefined, ready: age > startSeconds });
    }
    for (const [graph, { generation, replicas }] of this.routes) {
      const serves = Object.keys(replicas).every((role) =>
        this.pods.some((pod) => pod.ready && belongs(pod, { graph, generation, role })),
      );
      const sleeps = this.load.get(graph) === 0 && this.autoscalers.some((each) => each.graph === graph && each.sleeps);
      if (!serves && !sleeps) this.downtime.set(graph, (this.downtime.get(graph) ?? 0) + tick);
    }
  }

  async advance(seconds = tick) {
    for (const end = this.now + seconds; this.now < end; await settle()) {
      this.now += tick;
      this.reconcile();
      for (const sleeper of this.sleepers) if (sleeper.at <= this.now && this.sleepers.delete(sleeper)) sleeper.wake();
    }
  }

  observe() {
    const { now, workloads, pods, routes, etcdSince, autoscalers, pins } = this;
    const jobs = this.jobs.map(({ id, name, graph, created, result, moves }) => ({
      id,
      name,
      graph,
      created,
      finished: !!result,
      moves,
    }));
    // No write changes a value in place, so shallow copies are enough.
    const copyAll = (items) => items.map((item) => ({ ...item }));
    const copyMap = (map) => new Map([...map].map(([key, value]) => [key, { ...value }]));
    return {
      now,
      workloads: copyAll(workloads),
      pods: copyAll(pods),
      routes: copyMap(routes),
      etcdSince: new Map(etcdSince),
      autoscalers: copyAll(autoscalers),
      pins: copyMap(pins),
      jobs,
      running: jobs.filter(({ finished }) => !finished),
    };
  }

  /** One pod's view. It dies after its last write, and at once when its Job is deleted. */
  viewOf(job, writes) {
    let looks = 0;
    let lookedAt = this.now;
    const alive = () => {
      if (writes <= 0 || !this.jobs.includes(job)) throw new Killed();
    };
    const write =
      (change) =>
      async (...args) => {
        alive();
        change(...args);
        writes--;
        alive();
      };
    // What is gone needs no more changing, as the real API client has it.
    const patch = (object, values) => Object.assign(object ?? {}, structuredClone(values));
    return {
      observe: async () => {
        alive();
        looks = this.now === lookedAt ? looks + 1 : 0;
        lookedAt = this.now;
        if (looks > 100) throw new Error(`It spins: ${JSON.stringify(this.routes.get(job.graph))}`);
        return this.observe();
      },
      scale: write((workload, replicas) =>
        patch(
          this.workloads.find((each) => belongs(each, workload)),
          { replicas },
        ),
      ),
      remove: write((workload) => (this.workloads = this.workloads.filter((each) => !belongs(each, workload)))),
      lowerDeletionCost: write(({ name }) =>
        patch(
          this.pods.find((pod) => pod.name === name),
          { goesFirst: true },
        ),
      ),
      deletePod: write(({ name }) =>
        patch(
          this.pods.find((pod) => pod.name === name),
          { terminating: true, ready: false, since: this.now },
        ),
      ),
      setPause: write(({ name }, pausedBy) =>
        patch(
          this.autoscalers.find((each) => each.name === name),
          { pausedBy },
        ),
      ),
      setPins: write((generation, pins) => {
        const all = patch(this.pins.get(job.graph), { [generation]: pins });
        if (!pins.commit && !pins.images) delete all[generation];
      }),
      makeLive: write((generation, replicas) =>
        patch(this.routes.get(job.graph), { generation, replicas, exact: true }),
      ),
      save: write((progress) => patch(this.routes.get(job.graph), { progress })),
      recordRound: write((round) => patch(this.routes.get(job.graph), { round })),
      stop: write(({ id }) => (this.jobs = this.jobs.filter((each) => each.id !== id))),
      lastLines: async () => "its last words",
      latestWarning: async () => undefined,
    };
  }

  /** Runs a Job as Kubernetes does: a pod that is killed is followed by another, which remembers nothing. */
  async run(job) {
    const clock = {
      now: () => this.now,
      sleep: (seconds) => new Promise((wake) => this.sleepers.add({ at: this.now + seconds, wake })),
    };
    const gate = async () => {
      await clock.sleep(1);
      if (this.faults.get(job.spec.generation) === "mute") throw new Verdict("It does not serve.");
    };
    while (!job.result && this.jobs.includes(job)) {
      await clock.sleep(1);
      const task = { spec: job.spec, stackGraphs: this.stackGraphs, job };
      const cluster = this.viewOf(job, this.lifetimes.shift() ?? Infinity);
      job.result = await converge({
        task,
        cluster,
        checks: { gate, front: async () => {}, round: async () => this.roundResult, speed: async () => this.speed },
        fetchAhead: () => clock.sleep(5),
        clock,
        log: (line) => this.log(`${this.now} ${job.graph}: ${line}`),
      }).then(
        () => ({}),
        (error) => (error instanceof Killed ? undefined : { error }),
      );
    }
    if (job.result) this.jobEnded(job);
  }

  /** A test may look at the very moment at which a Job ends. */
  jobEnded(_job) {}

  createJob(name, spec, moves = undefined) {
    const job = { id: `job-${this.serial++}`, name, graph: spec.graph, created: this.now, spec, moves };
    this.jobs.push(job);
    void this.run(job);
    return job;
  }

  /** Long enough for every pod to start or stop. */
  rest = () => this.advance(startSeconds + stopSeconds + 2);
}
