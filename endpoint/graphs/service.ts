// A graph's live Service: its address, and whether anything behind it serves. Both are learned as requests need them.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { connect, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import type { GraphPolicy } from "../contract.ts";
import { warn } from "../log.ts";

// A lost node, and under some network plugins a Service with no pod, drops connections instead of refusing them.
const connectMs = 500;
const probeMs = 4000;
// A Service draws a pod anew for each connection, so one failure may only mean that one pod has died.
const probesPerCheck = 4;
const checkAgainMs = { up: 1000, down: 200 };
const lookUpAgainMs = 5000;

class ConnectTimeout extends Error {}

const isTimeout = (error: unknown) => error instanceof ConnectTimeout || (error as Error).name === "AbortError";

export class LiveService {
  readonly #graph: GraphPolicy;
  #address?: string;
  #lookedUpAt = -Infinity;
  #lookingUp?: Promise<void>;
  // A request that finds the graph down goes on to another, so hope costs nothing.
  #isUp = true;
  #checkedAt = -Infinity;
  #checking?: Promise<boolean>;
  #heardAt = -Infinity;

  constructor(graph: GraphPolicy) {
    this.#graph = graph;
  }

  /** What the last check found. If that was long ago, another starts. */
  isUp(): boolean {
    if (performance.now() - this.#checkedAt > checkAgainMs[this.#isUp ? "up" : "down"]) void this.check();
    return this.#isUp;
  }

  /** Whether a check, and not just hope, says that it is up. */
  hasAnswered(): boolean {
    return this.isUp() && this.#checkedAt > -Infinity;
  }

  /** Finds out now. Callers share a check that is under way. */
  check(): Promise<boolean> {
    this.#checking ??= this.#probeSeveralTimes().then((isUp) => {
      this.#isUp = isUp;
      this.#checkedAt = performance.now();
      this.#checking = undefined;
      return isUp;
    });
    return this.#checking;
  }

  /** Takes each piece of a good answer as a sign of life, for as long as the answer lasts. */
  listenTo({ socket }: IncomingMessage): void {
    socket.on("data", () => (this.#heardAt = performance.now()));
  }

  /** A new connection. None is ever kept, as it would stay with the old generation after a release. */
  async connect(): Promise<Socket> {
    const host = await this.#currentAddress();
    const socket = connect({
      host,
      port: this.#graph.port,
      noDelay: true,
      keepAlive: true,
      keepAliveInitialDelay: 30_000,
    });
    const limit = setTimeout(() => socket.destroy(new ConnectTimeout("The connection timed out.")), connectMs);
    await once(socket, "connect").finally(() => clearTimeout(limit));
    return socket;
  }

  /** The last known address serves while DNS is away. A Service that was deleted returns with another. */
  async #currentAddress(): Promise<string> {
    if (!this.#address) await this.#lookUp();
    else if (performance.now() - this.#lookedUpAt > lookUpAgainMs) void this.#lookUp();
    if (!this.#address) throw new Error(`${this.#graph.host} has no address.`);
    return this.#address;
  }

  #lookUp(): Promise<void> {
    const { host } = this.#graph;
    this.#lookingUp ??= lookup(host)
      .then(({ address }) => void (this.#address = address))
      .catch((error) => warn(`${host} could not be looked up.`, error))
      .finally(() => {
        this.#lookedUpAt = performance.now();
        this.#lookingUp = undefined;
      });
    return this.#lookingUp;
  }

  async #probeSeveralTimes(): Promise<boolean> {
    const began = performance.now();
    // In a burst, a server drops the connections that it has no time to accept. It is busy, not down, if it still answers.
    const isBusy = (error: unknown) => isTimeout(error) && this.#heardAt > began;
    for (let probe = 0; probe < probesPerCheck; probe++) {
      if (await this.#probe().catch(isBusy)) return true;
      if (!this.#address) break;
    }
    return false;
  }

  /** Dynamo's frontend is asked for its model. Any other server is up when its Service has a pod. */
  async #probe(): Promise<boolean> {
    const { host, dynamo } = this.#graph;
    const socket = await this.connect();
    try {
      if (!dynamo) return true;
      const signal = AbortSignal.timeout(probeMs);
      const answer = await new Promise<IncomingMessage>((resolve, reject) => {
        get({ createConnection: () => socket, host, path: dynamo.readyPath, signal }, resolve).on("error", reject);
      });
      return answer.statusCode === 200 && (await text(answer)).includes(dynamo.readyText);
    } finally {
      socket.destroy();
    }
  }
}
