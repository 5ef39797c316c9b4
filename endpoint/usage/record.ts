// The totals as the cluster stores them, for the endpoint that writes them and for `tandem usage`.
import { hash } from "node:crypto";

/** The ConfigMap that Pulumi makes. It is empty, and owns the shards, so that they go with it. */
export const ledgerName = "tandem-usage";
export const shardEntry = "usage.json";

// A ConfigMap holds 1 MiB, which is some 4,000 rows. Changing this number would move every team to another shard.
const shardCount = 16;
export const shardNames = Array.from({ length: shardCount }, (_, index) => `${ledgerName}-${index}`);

export const shardNameOf = (team: string): string =>
  `${ledgerName}-${hash("sha256", team, "buffer").readUInt8() % shardCount}`;

export interface Total {
  team: string;
  key: string;
  model: string;
  graph: string;
  requests: number;
  promptTokens: number;
  completionTokens: number;
  /** How many of those tokens are estimates. */
  estimatedTokens: number;
  /** In ISO format, in UTC. */
  lastUsed: string;
  /** The tokens on the day of `lastUsed`. */
  tokensThatDay: number;
}

export interface UsageRecord {
  totals: Total[];
  /** The last batch of each pod, so that one whose answer was lost is not added twice. */
  writers: Record<string, { batch: number; at: string }>;
}

export interface ShardObject {
  metadata: { resourceVersion: string };
  data?: Record<string, string>;
}

export function recordIn({ data }: ShardObject): UsageRecord {
  const text = data?.[shardEntry];
  return text ? (JSON.parse(text) as UsageRecord) : { totals: [], writers: {} };
}

export const dayOf = (time: string): string => time.slice(0, "YYYY-MM-DD".length);

export const tokensOn = (day: string, { lastUsed, tokensThatDay }: Total): number =>
  dayOf(lastUsed) === day ? tokensThatDay : 0;

/** Adds to the total of the same team, key, model and graph. The order of additions makes no difference. */
export function addTotal(totals: Map<string, Total>, more: Total): void {
  const id = JSON.stringify([more.team, more.key, more.model, more.graph]);
  const known = totals.get(id);
  if (!known) return void totals.set(id, more);
  const lastUsed = known.lastUsed > more.lastUsed ? known.lastUsed : more.lastUsed;
  totals.set(id, {
    ...known,
    requests: known.requests + more.requests,
    promptTokens: known.promptTokens + more.promptTokens,
    completionTokens: known.completionTokens + more.completionTokens,
    estimatedTokens: known.estimatedTokens + more.estimatedTokens,
    lastUsed,
    tokensThatDay: tokensOn(dayOf(lastUsed), known) + tokensOn(dayOf(lastUsed), more),
  });
}
