// The totals of all teams. They outlive the pods in ConfigMaps, and no request ever waits for those.
import type { Policy } from "../contract.ts";
import type { Kubernetes } from "../kubernetes.ts";
import { warn } from "../log.ts";
import { shardNameOf, type Total } from "./record.ts";
import { Shard } from "./shard.ts";

export class Ledger {
  readonly #shards = new Map<string, Shard>();
  readonly #shardByTeam = new Map<string, Shard>();
  /** The shards of teams with a daily limit, which must follow what the other replicas count. */
  readonly #followed = new Set<Shard>();

  constructor({ teams, site }: Policy, kubernetes: Kubernetes) {
    for (const team of teams) {
      const name = shardNameOf(team.name);
      const shard = this.#shards.get(name) ?? new Shard(kubernetes, site.namespace, name);
      this.#shards.set(name, shard);
      this.#shardByTeam.set(team.name, shard);
      if (team.tokensPerDay !== undefined) this.#followed.add(shard);
    }
  }

  get hasUnsaved(): boolean {
    return [...this.#shards.values()].some((shard) => shard.hasUnsaved);
  }

  tokensToday(team: string): number {
    return this.#shardByTeam.get(team)?.tokensToday(team) ?? 0;
  }

  add(total: Total): void {
    this.#shardByTeam.get(total.team)?.add(total);
  }

  /** Never rejects: what could not be saved stays for the next call. Calls must not overlap. */
  async sync(): Promise<void> {
    const due = [...this.#shards.values()].filter((shard) => shard.hasUnsaved || this.#followed.has(shard));
    const complain = (error: unknown) => warn("The usage totals could not be stored, and are kept in memory.", error);
    await Promise.all(due.map((shard) => shard.sync().catch(complain)));
  }
}
