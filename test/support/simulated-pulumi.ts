// `pulumi up` on a simulated cluster. It deletes only what its state knows, and last; and it runs a Job only where the
// program would ask for one.
import { isDeepStrictEqual } from "node:util";
import { Verdict } from "../../release/cluster.ts";
import { pendingWork } from "../../release/decide.ts";
import { belongs, SimulatedCluster } from "./simulated-cluster.ts";

const workloadsOf = (graph, { generation, workers, cards = 1 }) =>
  ["frontend", ...Object.keys(workers)].map((role) => ({
    // A Deployment with no `replicas` starts with one.
    ...{ name: `${graph}-${role}-${generation}`, graph, generation, role, replicas: 1, entry: role === "frontend" },
    kind: "deployments",
    ...(role === "frontend" ? { cards: 0, poolKeys: ["no cards"] } : { cards, pool: "gaudi", poolKeys: ["gaudi"] }),
  }));

const specOf = (graph, { generation, workers, scaling, mayStop = true }) => ({
  ...{ graph, generation, replicas: { frontend: 1, ...workers }, scaling, mayStop, fetchesAhead: true },
  ...{ startupSeconds: 80, drainSeconds: 5, gate: { kind: "model", countsWorkers: true } },
});

const autoscalersOf = ({ graph, generation, replicas, scaling }) =>
  Object.entries(scaling?.most ?? {}).map(([role, maxReplicas]) => ({
    ...{ name: `${graph}-${role}-${generation}`, graph, generation, role },
    ...{ minReplicas: replicas[role], maxReplicas, sleeps: scaling.sleeps },
  }));

export class SimulatedStack extends SimulatedCluster {
  /** The names of the workloads and Jobs in Pulumi's state. */
  state = new Set();
  jobsRun = 0;

  /** Makes what is missing of a graph, and says whether anything was. */
  restore(graph, release) {
    const missing = workloadsOf(graph, release).filter((each) => !this.workloads.some((found) => belongs(found, each)));
    this.workloads.push(...missing.map((each) => ({ ...each, created: this.now })));
    const hadRoute = this.routes.has(graph);
    if (!hadRoute) this.routes.set(graph, { created: this.now, replicas: {}, exact: false });
    if (!this.pins.has(graph)) this.pins.set(graph, {});
    return missing.length > 0 || !hadRoute;
  }

  applyAutoscalers(spec) {
    for (const declared of autoscalersOf(spec)) {
      const found = this.autoscalers.find(({ name }) => name === declared.name);
      if (found) Object.assign(found, declared);
      else this.autoscalers.push(declared);
    }
  }

  isDone(spec) {
    const latest = this.jobs.findLast(({ graph }) => graph === spec.graph);
    const work = pendingWork({ spec, stackGraphs: this.stackGraphs }, this.observe());
    return isDeepStrictEqual([latest?.spec, latest?.result], [spec, {}]) && work.do === "finish";
  }

  /**
   * Returns the verdicts of the graphs that failed, or "killed". Jobs outlive a killed `up`. One that is killed at 0
   * has made its workloads, and has neither recorded them nor made a Job.
   */
  async up(graphs, { killAfter = Infinity } = {}) {
    this.stackGraphs = Object.keys(graphs);
    const restored = Object.keys(graphs).filter((graph) => this.restore(graph, graphs[graph]));
    await this.advance(1);
    if (killAfter === 0) return "killed";
    const declared = Object.entries(graphs).flatMap((each) => workloadsOf(...each).map(({ name }) => name));
    for (const name of declared) this.state.add(name);

    const specs = Object.entries(graphs).map((each) => specOf(...each));
    const due = specs.filter((spec) => restored.includes(spec.graph) || !this.isDone(spec));
    this.jobs = this.jobs.filter(
      ({ graph, name }) => !(this.state.has(name) && due.some((spec) => spec.graph === graph)),
    );
    const jobs = due.map((spec) => this.createJob(spec));
    this.jobsRun += jobs.length;
    const hasSucceeded = (spec) => !jobs.some((job) => job.spec === spec && (!job.result || job.result.error));
    for (const start = this.now; ; await this.advance()) {
      for (const spec of specs.filter(hasSucceeded)) this.applyAutoscalers(spec);
      if (jobs.every(({ result }) => result)) break;
      if (this.now - start > 1000) throw new Error(`Deadlock: ${JSON.stringify(this.workloads)}`);
      if (this.now - start >= killAfter) return "killed";
    }
    for (const { name } of jobs) this.state.add(name);
    const failures = jobs.flatMap(({ result }) => result.error ?? []);
    for (const failure of failures) if (!(failure instanceof Verdict)) throw failure;
    if (failures.length === 0) {
      this.workloads = this.workloads.filter(({ name }) => declared.includes(name) || !this.state.delete(name));
      this.jobs = this.jobs.filter(({ graph, name }) => graph in graphs || !this.state.delete(name));
      const scaled = specs.flatMap(autoscalersOf).map(({ name }) => name);
      this.autoscalers = this.autoscalers.filter(({ name }) => scaled.includes(name));
      for (const byGraph of [this.routes, this.pins])
        for (const graph of byGraph.keys()) if (!(graph in graphs)) byGraph.delete(graph);
    }
    await this.rest();
    return failures.map(({ message }) => message);
  }
}
