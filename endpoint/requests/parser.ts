// Parses a large body on another thread, so that no body stalls the streams.
import { Worker } from "node:worker_threads";
import { parseBody, type Verdict } from "./body.ts";

// The worst body of this size takes some ten milliseconds.
const largestOnMainThread = 128 * 1024;
// The thread's memory goes back with it.
const idleMs = 30_000;

interface Parsed {
  body: Buffer;
  verdict: Verdict;
}

export class BodyParser {
  readonly #program: URL;
  readonly #waiting: { resolve(parsed: Parsed): void; reject(error: unknown): void }[] = [];
  #thread?: Worker;
  #idle?: NodeJS.Timeout;

  constructor(program: URL) {
    this.#program = program;
  }

  /** A large body moves to the thread and back, so it must have its memory to itself. Use the one that is returned. */
  async parse(body: Buffer<ArrayBuffer>): Promise<Parsed> {
    if (body.length <= largestOnMainThread) return { body, verdict: parseBody(body) };
    clearTimeout(this.#idle);
    this.#thread ??= this.#start();
    this.#thread.postMessage(body.buffer, [body.buffer]);
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  #start(): Worker {
    const thread = new Worker(this.#program);
    thread.on("message", ({ bytes, verdict }: { bytes: ArrayBuffer; verdict: Verdict }) => {
      this.#waiting.shift()?.resolve({ body: Buffer.from(bytes), verdict });
      if (this.#waiting.length > 0) return;
      this.#idle = setTimeout(() => {
        this.#thread = undefined;
        void thread.terminate();
      }, idleMs);
    });
    thread.on("error", (error) => {
      this.#thread = undefined;
      for (const { reject } of this.#waiting.splice(0)) reject(error);
    });
    return thread;
  }
}
