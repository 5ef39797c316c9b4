// `pulumi up` on a simulated cluster. The plan, the repairs, the choice of Jobs and the outcome are the program's own.
// Only Pulumi's engine is imitated: it acts where an input differs from its state, and deletes last, if nothing failed.
import { isDeepStrictEqual } from "node:util";
import { endpointName } from "../../plan/endpoint/contract.ts";
import { reconcile } from "../../plan/reconcile/index.ts";
import { asApplied, labelOf, pathOf, withAnnotations } from "../../plan/reconcile/objects.ts";
import { conclude } from "../../plan/reconcile/outcome.ts";
import { specOf } from "../../plan/reconcile/release.ts";
import { Verdict } from "../../release/cluster.ts";
import { label, pinsComponent } from "../../release/contract.ts";
import { toAutoscaler, toWorkload } from "../../release/objects.ts";
import { SimulatedCluster } from "./simulated-cluster.ts";
import { declarationsOf, planOf } from "./simulated-objects.ts";

const longestUpSeconds = 1500;
const graphOf = (object) => labelOf(object, label.graph);

/** For each kind of object that the simulated cluster acts on: whether it has one, and how one comes and goes. */
const inList = (list, create) => ({
  has: (cluster, { metadata }) => cluster[list].some(({ name }) => name === metadata.name),
  create: (cluster, object) => create(cluster, object),
  delete: (cluster, { metadata }) => (cluster[list] = cluster[list].filter(({ name }) => name !== metadata.name)),
});
const byGraph = (map, initial) => ({
  has: (cluster, object) => cluster[map].has(graphOf(object)),
  create: (cluster, object) => cluster[map].set(graphOf(object), initial(cluster)),
  delete: (cluster, object) => cluster[map].delete(graphOf(object)),
});
const boundsOf = ({ spec }) => ({
  minReplicas: spec.minReplicaCount,
  maxReplicas: spec.maxReplicaCount,
  sleeps: spec.idleReplicaCount === 0,
});
const kinds = {
  // A Deployment with no `replicas` starts with one.
  workload: inList("workloads", (cluster, object) =>
    cluster.workloads.push({ ...toWorkload("deployments", object), replicas: 1, created: cluster.now }),
  ),
  Job: inList("jobs", (cluster, object) => cluster.createJob(object.metadata.name, specOf(object))),
  Service: byGraph("routes", ({ now }) => ({ created: now, replicas: {}, exact: false })),
  pins: byGraph("pins", () => ({})),
  ScaledObject: inList("autoscalers", (cluster, object) => cluster.autoscalers.push(toAutoscaler(object))),
};

function kindOf(object) {
  if (labelOf(object, label.component) === pinsComponent) return kinds.pins;
  return object.kind === "Deployment" && labelOf(object, label.role) ? kinds.workload : kinds[object.kind];
}

export class SimulatedStack extends SimulatedCluster {
  /** Pulumi's state: the inputs of each resource, by its name. */
  state = new Map();
  /** What was last applied of each object, by its path. */
  objects = new Map();
  endpointIsDown = false;
  jobsRun = 0;
  /** The pool's size as the settings give it, which a lost card does not change. */
  plannedCards = this.cards;

  /** The last applied object whose name is this. */
  find = (name) => [...this.objects.values()].find(({ metadata }) => metadata.name === name);

  /** Whom the endpoint admits, and where it sends each model. */
  get endpoint() {
    const { metadata, spec } = this.find(endpointName)?.spec.template ?? {};
    return metadata && { teams: metadata.annotations.teams.split(","), routes: JSON.parse(spec.routes) };
  }

  applyObject(object) {
    this.objects.set(pathOf(object), asApplied(object));
    const kind = kindOf(object);
    if (kind && !kind.has(this, object)) kind.create(this, object);
    if (object.kind === "ScaledObject")
      Object.assign(
        this.autoscalers.find(({ name }) => name === object.metadata.name),
        boundsOf(object),
      );
    if (object.kind === "Secret") this.secrets = asApplied(object).data;
    if (object.data?.graphs !== undefined) this.stackGraphs = object.data.graphs.split(",");
  }

  deleteObject(object) {
    this.objects.delete(pathOf(object));
    kindOf(object)?.delete(this, object);
    if (object.kind === "Secret") this.secrets = {};
  }

  snapshot(declared) {
    const objects = new Map(declared.map((object) => [pathOf(object), null]));
    for (const [path, object] of this.objects) {
      if (kindOf(object)?.has(this, object) === false) continue;
      const job = this.jobs.find(({ name }) => name === object.metadata.name);
      const isComplete = job?.result && !job.result.error;
      const status = {
        readyReplicas: this.endpointIsDown ? 0 : 1,
        conditions: isComplete ? [{ type: "Complete", status: "True" }] : [],
      };
      const creationTimestamp = new Date((job?.created ?? 0) * 1000).toISOString();
      objects.set(path, { ...object, metadata: { ...object.metadata, creationTimestamp }, status });
    }
    return { time: String(this.now), observation: this.observe(), objects };
  }

  /** Decides as the program does. `changes` are the resources on which Pulumi would act. */
  preview(graphs, { teams = undefined } = {}) {
    const plan = planOf(graphs, { cards: this.plannedCards, teams });
    const declarations = declarationsOf(plan, graphs);
    const objects = [...declarations.values()];
    const { repairs, findings, outages } = reconcile({
      plan,
      stack: "tandem/simulated",
      declared: objects.map((object) => ({ object })),
      snapshot: this.snapshot(objects),
      isFirstUp: this.state.size === 0 && this.objects.size === 0,
    });
    if (findings.length > 0) throw new Error(`Refused: ${JSON.stringify(findings)}`);
    const steps = [...declarations].map(([id, declared], index) => ({ id, declared, ...repairs[index] }));
    const removed = [...this.state.keys()].filter((id) => !declarations.has(id));
    const changes = [...steps.filter((step) => this.differs(step)).map(({ id }) => id), ...removed];
    return { plan, objects, repairs, steps, removed, changes, outages };
  }

  differs({ id, object, ignoreChanges = [] }) {
    const compared = (inputs) => {
      const fields = Object.entries(inputs ?? {}).filter(([key]) => !ignoreChanges.includes(key));
      return Object.fromEntries(fields);
    };
    return !isDeepStrictEqual(compared(this.state.get(id)), compared(object));
  }

  /** Registers a resource, and says whether Pulumi did anything about it. */
  register(step, { records = true } = {}) {
    if (!this.differs(step)) return false;
    const earlier = this.state.get(step.id);
    if (earlier && step.replace) this.deleteObject(earlier);
    this.applyObject(step.object);
    if (records) this.state.set(step.id, step.object);
    return true;
  }

  /**
   * Returns the reports of what failed, or "killed". Jobs outlive a killed `up`. An `up` that is killed at 0 has applied
   * its objects, and has neither recorded them nor made a Job. `jobDelays` are the seconds for which each graph's Job
   * waits for its dependencies, and `isTarget` is `--target`.
   */
  async up(graphs, { killAfter = Infinity, teams = undefined, jobDelays = [], isTarget = (_) => true } = {}) {
    const { plan, objects, repairs, steps, removed } = this.preview(graphs, { teams });
    const isEarly = ({ object, deferral }) => object.kind !== "Job" && object.kind !== "ScaledObject" && !deferral;
    for (const step of steps.filter(isEarly))
      if (isTarget(step.object)) this.register(step, { records: killAfter > 0 });
    await this.advance(1);
    if (killAfter === 0) return "killed";

    const releases = new Map();
    const running = new Map();
    const hasFailed = (graph) => releases.get(graph).state === "failed";
    const began = this.now;
    /** Takes a step that waits for something, and says whether it is done with. */
    const tryLate = (step) => {
      const { object, deferral } = step;
      const graph = graphOf(object);
      if (object.kind === "Job") {
        if (this.now - began < (jobDelays[Object.keys(graphs).indexOf(graph)] ?? 0)) return false;
        if (step.state === "intact") releases.set(graph, { state: "passed" });
        else if (isTarget(object) && this.register(step)) running.set(graph, this.jobs.at(-1));
        else releases.set(graph, { state: "skipped" });
        return true;
      }
      const awaited = deferral?.graphs ?? [graph];
      if (!awaited.every((each) => releases.has(each))) return false;
      const version = awaited.some(hasFailed) ? deferral?.ifFailed : object;
      if (version && isTarget(object)) this.register({ ...step, object: version });
      return true;
    };

    let late = steps.filter((step) => !isEarly(step));
    for (;;) {
      for (const [graph, { result }] of running) {
        if (result?.error && !(result.error instanceof Verdict)) throw result.error;
        if (result)
          releases.set(graph, result.error ? { state: "failed", report: result.error.message } : { state: "passed" });
      }
      late = late.filter((step) => !tryLate(step));
      if (late.length === 0 && [...running.keys()].every((graph) => releases.has(graph))) break;
      if (this.now - began > longestUpSeconds) throw new Error(`Deadlock: ${JSON.stringify([...this.routes])}`);
      if (this.now - began >= killAfter) return "killed";
      await this.advance();
    }
    this.jobsRun += running.size;

    if ([...releases.values()].every(({ state }) => state === "passed")) {
      for (const { declared, object } of steps.filter(({ isHeld }) => isHeld))
        this.applyObject(withAnnotations(declared, object.metadata.annotations));
    }
    const outcome = conclude({ plan, repairs, releases, snapshot: this.snapshot(objects) });
    for (const id of outcome.failure ? [] : removed) {
      if (!isTarget(this.state.get(id))) continue;
      this.deleteObject(this.state.get(id));
      this.state.delete(id);
    }
    await this.afterUp({ plan, outcome, releases });
    const reports = [...releases.values()].flatMap(({ report }) => report ?? []);
    return reports.length > 0 || !outcome.failure ? reports : [outcome.failure];
  }

  /** A test may look at the very moment at which an `up` ends. */
  afterUp(_ending) {
    return this.rest();
  }
}
