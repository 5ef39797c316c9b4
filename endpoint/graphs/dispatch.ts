// Finds a graph that answers a request: it waits for one to be up, then for a place on it, and fails over.
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Exchange } from "../clients/exchange.ts";
import { faults, Rejection, usualRetrySeconds } from "../errors.ts";
import { waitUntil } from "../wait.ts";
import type { Graph } from "./graph.ts";
import type { Model } from "./model.ts";
import type { Release } from "./queue.ts";
import { type EngineRequest, send } from "./send.ts";

// Enough to see a graph return after a release.
const graceSeconds = 4;
const retryAfterWakeSeconds = 30;
// Failures on graphs that are up all the same. A Service draws a pod anew for each try.
const mostTries = 12;
// Dynamo also answers 404 on a route that the model does not have, and no try changes that.
const mostTriesAfter404 = 4;
const pauseMs = 50;

export interface Dispatch {
  exchange: Exchange;
  model: Model;
  conversation?: string;
  wakeSeconds: number;
  /** Waits for a place on a graph. */
  enter(graph: Graph): Promise<Release>;
  requestFor(graph: Graph): EngineRequest;
  /** Tells which graph has the request now, if any. */
  onHandOver(graph: Graph | undefined): void;
}

export interface Dispatched {
  graph: Graph;
  answer: IncomingMessage;
  release: Release;
}

/** Nothing where the graph did not take the request, so that it may be sent again. */
async function tryOn(
  graph: Graph,
  { exchange, requestFor, onHandOver }: Dispatch,
): Promise<IncomingMessage | undefined> {
  const socket = await graph.service.connect().catch(() => undefined);
  if (!socket) return undefined;
  try {
    exchange.signal.throwIfAborted();
    onHandOver(graph);
    return await send(socket, graph.policy, exchange, requestFor(graph));
  } catch (error) {
    socket.destroy();
    if (exchange.signal.aborted || error instanceof Rejection) throw error;
    // Dynamo's routes change nothing, so a POST can be repeated until its answer begins. Another server's cannot.
    if (!graph.policy.dynamo) throw new Rejection(faults.brokenOff);
    return undefined;
  }
}

/** With no workers Dynamo's frontend answers 404, and 503 while it stops. */
const mayHaveNoWorkers = ({ policy }: Graph, { statusCode }: IncomingMessage) =>
  policy.dynamo !== undefined && (statusCode === 404 || statusCode === 503);

export async function dispatch(job: Dispatch): Promise<Dispatched> {
  const { exchange, model, conversation } = job;
  const sleeps = model.graphs.some(({ policy }) => policy.sleeps);
  const unavailable = () => new Rejection(faults.down, sleeps ? retryAfterWakeSeconds : usualRetrySeconds);
  let secondsToWait = sleeps ? job.wakeSeconds : model.graphs.length > 0 ? graceSeconds : 0;
  const tried = new Set<Graph>();

  for (let tries = 1; ; tries++) {
    const waitingSince = performance.now();
    const choose = () => model.choose(exchange.path, conversation, tried);
    const graph = await waitUntil(choose, secondsToWait, exchange.signal);
    if (!graph) throw unavailable();
    secondsToWait -= (performance.now() - waitingSince) / 1000;

    const release = await job.enter(graph);
    let answer: IncomingMessage | undefined;
    try {
      answer = await tryOn(graph, job);
    } catch (error) {
      release();
      throw error;
    }
    if (answer?.statusCode === 200) graph.service.listenTo(answer);
    if (answer && !mayHaveNoWorkers(graph, answer)) return { graph, answer, release };
    job.onHandOver(undefined);
    tried.add(graph);

    // Another graph takes the request at once. With none, the check says whether to try again or to wait.
    const check = graph.service.check();
    const hasUntried = model.upFor(exchange.path).some((other) => !tried.has(other));
    const failsWhileUp = !hasUntried && (await check);
    const isLastTry = failsWhileUp && tries >= (answer?.statusCode === 404 ? mostTriesAfter404 : mostTries);
    if (isLastTry && answer) return { graph, answer, release };
    answer?.destroy();
    release();
    if (isLastTry) throw unavailable();
    if (failsWhileUp) await sleep(pauseMs);
  }
}
