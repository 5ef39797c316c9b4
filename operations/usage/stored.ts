// The totals that the endpoint keeps in the cluster.
import { ledgerName, recordIn, shardNames, type ShardObject, type Total } from "../../endpoint/usage/record.ts";
import { sum } from "../../plan/model/block.ts";
import type { EndpointPlan } from "../../plan/types/endpoint.ts";
import { UserError } from "../../settings/user-error.ts";
import type { Counts } from "./tally.ts";

export interface StoredUsage {
  /** When the endpoint began to count. */
  since: string;
  totals: Total[];
}

export interface KeyUsage extends Counts {
  team: string;
  key: string;
  /** How many of the tokens are estimates. */
  estimatedTokens: number;
  /** Null for a key that has never been used. */
  lastUsed: string | null;
  models: (Counts & { model: string })[];
}

/** `read` gives the body at a path of the Kubernetes API, and nothing where there is no such object. */
export async function storedUsage(
  read: (path: string) => Promise<string | undefined>,
  namespace: string,
): Promise<StoredUsage> {
  const readMap = (name: string) => read(`/api/v1/namespaces/${namespace}/configmaps/${name}`);
  const owner = await readMap(ledgerName);
  if (!owner)
    throw new UserError(
      `Namespace ${namespace} has no stored usage. Only an endpoint counts: add endpoint: {} to the stack, and run pulumi up.`,
    );
  const shards = await Promise.all(shardNames.map(readMap));
  return {
    since: (JSON.parse(owner) as { metadata: { creationTimestamp: string } }).metadata.creationTimestamp,
    totals: shards.flatMap((text) => (text ? recordIn(JSON.parse(text) as ShardObject).totals : [])),
  };
}

const countsOf = (totals: Total[]): Counts => ({
  requests: sum(totals.map(({ requests }) => requests)),
  promptTokens: sum(totals.map(({ promptTokens }) => promptTokens)),
  completionTokens: sum(totals.map(({ completionTokens }) => completionTokens)),
});

/** A row for each key that has been used, revoked ones included, and for each other key that the stack has. */
export function usageByKey(totals: Total[], endpoint: EndpointPlan | undefined): KeyUsage[] {
  const byKey = new Map<string, { team: string; key: string; own: Total[] }>();
  const entryOf = (team: string, key: string) => {
    const entry = byKey.get(`${team} ${key}`) ?? { team, key, own: [] };
    byKey.set(`${team} ${key}`, entry);
    return entry;
  };
  for (const total of totals) entryOf(total.team, total.key).own.push(total);
  for (const [team, { apiKeys, secretKeys = {} }] of Object.entries(endpoint?.teams ?? {}))
    for (const key of [...apiKeys, ...Object.keys(secretKeys)]) entryOf(team, key);

  const rows = [...byKey.values()].map(({ team, key, own }): KeyUsage => {
    const models = [...new Set(own.map(({ model }) => model))].sort();
    const times = own.map(({ lastUsed }) => lastUsed).sort();
    return {
      team,
      key,
      ...countsOf(own),
      estimatedTokens: sum(own.map(({ estimatedTokens }) => estimatedTokens)),
      lastUsed: times.at(-1) ?? null,
      models: models.map((model) => ({ model, ...countsOf(own.filter((total) => total.model === model)) })),
    };
  });
  return rows.sort((a, b) => a.team.localeCompare(b.team) || a.key.localeCompare(b.key));
}
