// Holds requests while a graph is full, and lets them in by priority, then evenly between teams.
import { faults, Rejection, usualRetrySeconds } from "../errors.ts";

/** A team, as the queue knows it. */
export interface Claimant {
  name: string;
  priority: number;
}

/** Gives a place back. */
export type Release = () => void;

interface Waiter {
  admit(): void;
  refuse(): void;
}

interface Line {
  priority: number;
  /** From the oldest. */
  waiters: Waiter[];
  running: number;
  /** The number of its latest admission, among all teams'. */
  lastTurn: number;
}

// The share of the places that only the highest priority may take, so that its requests need not wait for one.
const reservedShare = 0.05;
const mostWaiting = 1000;

/**
 * Orders lines by their claim to the next place. Within a priority it goes to the team that runs the fewest requests,
 * so with 10 places, two teams that both have requests waiting run 5 each, however many either sends.
 */
const byClaim = (a: Line, b: Line) => b.priority - a.priority || a.running - b.running || a.lastTurn - b.lastTurn;

export class FairQueue {
  running = 0;
  waiting = 0;
  readonly #highestPriority: number;
  readonly #lines = new Map<string, Line>();
  #places: number;
  #turns = 0;

  /** `highestPriority` is that of the teams that may use the graph. */
  constructor(places: number, highestPriority: number) {
    this.#places = places;
    this.#highestPriority = highestPriority;
  }

  resize(places: number): void {
    this.#places = places;
    this.#admitWaiters();
  }

  hasPlaceFor(priority: number): boolean {
    const reserves = priority < this.#highestPriority && this.#places > 1 && Number.isFinite(this.#places);
    const reserved = reserves ? Math.ceil(this.#places * reservedShare) : 0;
    return this.running < this.#places - reserved;
  }

  /** Resolves when the request has a place. Rejects when it has waited too long, or its client has left. */
  enter({ name, priority }: Claimant, seconds: number, signal: AbortSignal): Promise<Release> {
    signal.throwIfAborted();
    const line = this.#lines.get(name) ?? { priority, waiters: [], running: 0, lastTurn: 0 };
    this.#lines.set(name, line);
    // Whoever waits now has a lower priority, or this request would have no place either.
    if (this.hasPlaceFor(priority)) return Promise.resolve(this.#takePlace(line));

    return new Promise((resolve, reject) => {
      const leaveLine = () => {
        clearTimeout(timer);
        signal.removeEventListener("abort", waiter.refuse);
        line.waiters.splice(line.waiters.indexOf(waiter), 1);
        this.waiting--;
      };
      const waiter: Waiter = {
        admit: () => {
          leaveLine();
          resolve(this.#takePlace(line));
        },
        refuse: () => {
          leaveLine();
          reject(new Rejection(faults.overloaded, usualRetrySeconds));
        },
      };
      const timer = setTimeout(waiter.refuse, seconds * 1000);
      signal.addEventListener("abort", waiter.refuse);
      line.waiters.push(waiter);
      if (++this.waiting > mostWaiting) this.#shed();
    });
  }

  #takePlace(line: Line): Release {
    line.running++;
    line.lastTurn = ++this.#turns;
    this.running++;
    return () => {
      line.running--;
      this.running--;
      this.#admitWaiters();
    };
  }

  #waitingLines(): Line[] {
    return [...this.#lines.values()].filter(({ waiters }) => waiters.length > 0);
  }

  #admitWaiters(): void {
    while (this.waiting > 0) {
      const [next] = this.#waitingLines().sort(byClaim);
      if (!next || !this.hasPlaceFor(next.priority)) return;
      next.waiters[0]?.admit();
    }
  }

  /** Refuses the newest request in the longest line of the lowest priority, so that a flood costs only its sender. */
  #shed(): void {
    const [longest] = this.#waitingLines().sort(
      (a, b) => a.priority - b.priority || b.waiters.length - a.waiters.length,
    );
    longest?.waiters.at(-1)?.refuse();
  }
}
