// One ConfigMap of totals. Replicas never speak to each other: each reads the record, adds its own batch, and writes it
// back, and the API server refuses a write that rests on an old read.
import { randomUUID } from "node:crypto";
import { ApiError } from "../../release/api.ts";
import { label } from "../../release/contract.ts";
import type { Kubernetes } from "../kubernetes.ts";
import { addTotal, dayOf, ledgerName, recordIn, shardEntry, type ShardObject, tokensOn, type Total } from "./record.ts";

const mostConflicts = 5;
const rememberWritersMs = 86_400_000;

const hasStatus = (error: unknown, status: number) => error instanceof ApiError && error.status === status;
const today = () => dayOf(new Date().toISOString());

export class Shard {
  readonly #kubernetes: Kubernetes;
  readonly #namespace: string;
  readonly #name: string;
  readonly #writer = randomUUID();
  #stored: Total[] = [];
  /** The batch that is being written. It stays the same until the record is seen to have it. */
  #batch: Total[] = [];
  #batchNumber = 0;
  #pending = new Map<string, Total>();
  /** By team: the sum of those three on one day. */
  #tokens = { day: "", byTeam: new Map<string, number>() };

  constructor(kubernetes: Kubernetes, namespace: string, name: string) {
    this.#kubernetes = kubernetes;
    this.#namespace = namespace;
    this.#name = name;
  }

  get hasUnsaved(): boolean {
    return this.#batch.length > 0 || this.#pending.size > 0;
  }

  tokensToday(team: string): number {
    if (this.#tokens.day !== today()) this.#recount();
    return this.#tokens.byTeam.get(team) ?? 0;
  }

  add(total: Total): void {
    addTotal(this.#pending, total);
    this.#count(total);
  }

  /** Saves what is new here, and learns what is new elsewhere. Calls must not overlap. */
  async sync(): Promise<void> {
    if (this.#batch.length === 0) {
      this.#batch = [...this.#pending.values()];
      this.#pending = new Map();
      this.#batchNumber++;
    }
    for (let conflicts = 0; ; conflicts++) {
      try {
        this.#stored = await this.#addBatchToRecord();
        break;
      } catch (error) {
        if (!hasStatus(error, 409) || conflicts === mostConflicts) throw error;
      }
    }
    this.#batch = [];
    this.#recount();
  }

  async #addBatchToRecord(): Promise<Total[]> {
    const found = await this.#kubernetes<ShardObject>(this.#pathOf(this.#name)).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
    if (this.#batch.length === 0) return found ? recordIn(found).totals : [];
    const shard = found ?? (await this.#create());
    const record = recordIn(shard);
    if (record.writers[this.#writer]?.batch === this.#batchNumber) return record.totals;

    const sums = new Map<string, Total>();
    for (const total of [...record.totals, ...this.#batch]) addTotal(sums, total);
    const totals = [...sums.values()];
    const recent = Object.entries(record.writers).filter(
      ([, { at }]) => Date.now() - Date.parse(at) < rememberWritersMs,
    );
    const own = { batch: this.#batchNumber, at: new Date().toISOString() };
    const writers = { ...Object.fromEntries(recent), [this.#writer]: own };
    await this.#kubernetes(this.#pathOf(this.#name), {
      type: "application/merge-patch+json",
      body: {
        metadata: { resourceVersion: shard.metadata.resourceVersion },
        data: { [shardEntry]: JSON.stringify({ totals, writers }) },
      },
    });
    return totals;
  }

  /** An apply, as a Role can limit that to certain names and cannot limit a POST. It leaves another replica's data be. */
  async #create(): Promise<ShardObject> {
    const owner = await this.#kubernetes<{ metadata: { uid: string } }>(this.#pathOf(ledgerName));
    const kind = { apiVersion: "v1", kind: "ConfigMap" };
    const metadata = {
      name: this.#name,
      labels: { [label.component]: "usage" },
      ownerReferences: [{ ...kind, name: ledgerName, uid: owner.metadata.uid }],
    };
    return this.#kubernetes(`${this.#pathOf(this.#name)}?fieldManager=tandem-endpoint`, {
      type: "application/apply-patch+yaml",
      body: { ...kind, metadata },
    });
  }

  #pathOf(name: string): string {
    return `/api/v1/namespaces/${this.#namespace}/configmaps/${name}`;
  }

  #recount(): void {
    this.#tokens = { day: today(), byTeam: new Map() };
    for (const total of [...this.#stored, ...this.#batch, ...this.#pending.values()]) this.#count(total);
  }

  #count(total: Total): void {
    const { day, byTeam } = this.#tokens;
    byTeam.set(total.team, (byTeam.get(total.team) ?? 0) + tokensOn(day, total));
  }
}
