// A team's models, and this replica's count against its limits.
import type { Policy, TeamPolicy } from "../contract.ts";
import { faults, Rejection } from "../errors.ts";

const minuteMs = 60_000;
const dayMs = 86_400_000;

export class Team {
  readonly name: string;
  readonly priority: number;
  /** The names that it may ask for. */
  readonly models: ReadonlySet<string>;
  /** Whether its limits hold only if its requests spread over the replicas. */
  readonly mustSpread: boolean;
  /** Its requests that are open, waiting ones too. */
  open = 0;

  readonly #tokensPerDay: number;
  readonly #mostOpen: number;
  readonly #perMinute: number;
  /** When its latest requests were admitted, as a ring whose next place holds the oldest. */
  readonly #admittedAt: number[] = [];
  #next = 0;

  constructor(team: TeamPolicy, { replicas, models }: Policy) {
    const shareOf = (limit = Infinity) => Math.ceil(limit / replicas);
    this.name = team.name;
    this.priority = team.priority;
    this.models = new Set((team.models?.flatMap((index) => models[index] ?? []) ?? models).map(({ name }) => name));
    this.mustSpread = replicas > 1 && (team.requestsPerMinute ?? team.concurrentRequests) !== undefined;
    this.#tokensPerDay = team.tokensPerDay ?? Infinity;
    this.#mostOpen = shareOf(team.concurrentRequests);
    this.#perMinute = shareOf(team.requestsPerMinute);
  }

  /** Throws if the team has spent its day's tokens or its minute's requests. */
  checkRates(tokensToday: number): void {
    if (tokensToday >= this.#tokensPerDay)
      throw new Rejection(faults.tokensSpent, (dayMs - (Date.now() % dayMs)) / 1000);
    const oldest = this.#admittedAt[this.#next] ?? -Infinity;
    const waitMs = oldest + minuteMs - performance.now();
    if (waitMs > 0) throw new Rejection(faults.tooFrequent, waitMs / 1000);
  }

  checkOpen(): void {
    if (this.open >= this.#mostOpen) throw new Rejection(faults.tooMany, 1);
  }

  countAdmission(): void {
    if (this.#perMinute === Infinity) return;
    this.#admittedAt[this.#next] = performance.now();
    this.#next = (this.#next + 1) % this.#perMinute;
  }
}
