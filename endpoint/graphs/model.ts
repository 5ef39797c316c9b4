// A served name, and how its requests are shared between its graphs.
import { hash } from "node:crypto";
import type { Graph } from "./graph.ts";

/** A number between 0 and 1 that follows from the text. */
const drawFor = (text: string) => (hash("sha256", text, "buffer").readUInt32BE() + 0.5) / 2 ** 32;

export class Model {
  readonly name: string;
  readonly routes: string[];
  /** Those that have a weight. */
  readonly graphs: Graph[];
  readonly #credits = new Map<Graph, number>();

  constructor(name: string, routes: string[], graphs: Graph[]) {
    this.name = name;
    this.routes = routes;
    this.graphs = graphs;
  }

  /** The graphs that can take a request now. In a canary between releases of an engine, one may lack a route. */
  upFor(path: string): Graph[] {
    return this.graphs.filter(({ policy, service }) => policy.routes.includes(path) && service.isUp());
  }

  /** One of those graphs, and of those not yet tried where there are any. */
  choose(path: string, conversation: string | undefined, tried: ReadonlySet<Graph>): Graph | undefined {
    const up = this.upFor(path);
    const untried = up.filter((graph) => !tried.has(graph));
    const candidates = untried.length > 0 ? untried : up;
    if (candidates.length <= 1) return candidates[0];
    return conversation === undefined ? this.#nextInTurn(candidates) : this.#homeOf(conversation, candidates);
  }

  /** Smooth weighted round robin, as in nginx: weights of 3 and 1 give a, a, b, a. */
  #nextInTurn(candidates: Graph[]): Graph {
    const creditOf = (graph: Graph) => this.#credits.get(graph) ?? 0;
    let total = 0;
    for (const graph of candidates) {
      this.#credits.set(graph, creditOf(graph) + graph.policy.weight);
      total += graph.policy.weight;
    }
    const richest = candidates.reduce((best, graph) => (creditOf(graph) > creditOf(best) ? graph : best));
    this.#credits.set(richest, creditOf(richest) - total);
    return richest;
  }

  /** Weighted rendezvous hashing: all replicas agree, and a change of weights moves only the share that it must. */
  #homeOf(conversation: string, candidates: Graph[]): Graph {
    const scoreOf = ({ policy }: Graph) => policy.weight / -Math.log(drawFor(`${policy.name}\n${conversation}`));
    return candidates.reduce((best, graph) => (scoreOf(graph) > scoreOf(best) ? graph : best));
  }
}
