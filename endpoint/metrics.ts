// The pages that Prometheus, the autoscaler and the kubelet read.
import { createServer, type Server } from "node:http";
import { Counter, Gauge, Registry } from "@prometheus-io/client";
import type { Policy } from "./contract.ts";
import type { Graph } from "./graphs/graph.ts";
import type { Ledger } from "./usage/ledger.ts";
import type { Tokens } from "./usage/meter.ts";

type UsageLabels = Record<"team" | "model" | "graph", string>;

export class Metrics {
  readonly #all = new Registry();
  /** The autoscaler reads often, and needs none of the many counters. */
  readonly #gauges = new Registry();
  readonly #requests = this.#counter("tandem_requests_total", "Requests that have ended.", ["status"]);
  readonly #promptTokens = this.#counter("tandem_prompt_tokens_total", "Tokens of prompts.");
  readonly #completionTokens = this.#counter("tandem_completion_tokens_total", "Tokens of answers.");

  constructor({ teams }: Policy, graphs: Graph[], ledger: Ledger) {
    const byGraph = (of: Graph[], read: (graph: Graph) => number) => () =>
      of.map((graph): [string, number] => [graph.policy.name, read(graph)]);
    const sleepers = graphs.filter(({ policy }) => policy.sleeps);
    const wanted = byGraph(sleepers, (graph) => Number(graph.isWanted()));
    const load = byGraph(graphs, ({ queue }) => queue.running + queue.waiting);
    const waiting = byGraph(graphs, ({ queue }) => queue.waiting);
    this.#gauge("tandem_graph_wanted", "1 while a graph that can sleep should be awake.", "graph", wanted);
    this.#gauge("tandem_graph_requests", "Requests that run on a graph or wait for a place on it.", "graph", load);
    this.#gauge("tandem_graph_waiting", "Requests that wait for a place on a graph.", "graph", waiting);

    const limited = teams.filter(({ tokensPerDay }) => tokensPerDay !== undefined);
    this.#gauge("tandem_tokens_today", "Tokens against a team's daily limit, on all replicas.", "team", () =>
      limited.map(({ name }) => [name, ledger.tokensToday(name)]),
    );
  }

  countRequest(labels: UsageLabels, status: number, { prompt, completion }: Tokens): void {
    this.#requests.inc({ ...labels, status });
    this.#promptTokens.inc(labels, prompt);
    this.#completionTokens.inc(labels, completion);
  }

  createServer(): Server {
    return createServer(({ url }, response) => {
      if (url === "/health") return void response.end();
      const registry = url === "/gauges" ? this.#gauges : this.#all;
      void registry
        .metrics()
        .then((page) => response.writeHead(200, { "content-type": registry.contentType }).end(page));
    });
  }

  #counter(name: string, help: string, moreLabels: string[] = []): Counter<string> {
    return new Counter({ name, help, labelNames: ["team", "model", "graph", ...moreLabels], registers: [this.#all] });
  }

  #gauge(name: string, help: string, labelName: string, read: () => [label: string, value: number][]): void {
    new Gauge({
      name,
      help,
      labelNames: [labelName],
      registers: [this.#all, this.#gauges],
      collect() {
        for (const [label, value] of read()) this.set({ [labelName]: label }, value);
      },
    });
  }
}
