// Who a key belongs to. Keys are files, which the kubelet renews when their Secret changes.
import { createHmac, hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { IncomingHttpHeaders } from "node:http";
import { join } from "node:path";
import { gateKeyFor } from "../../release/contract.ts";
import { gateEntry, type Policy, shortestKey, teamKeyEntry } from "../contract.ts";
import { warn } from "../log.ts";

/** A team's key, by its name; or the gate's key to one graph. */
export type KeyHolder = { team: string; key: string } | { gateOf: string };

// Keys are looked up by digest, so that the time of a look-up tells nothing of any key.
const digestOf = (key: string) => hash("sha256", key);

export class Keys {
  readonly #policy: Policy;
  #holders = new Map<string, KeyHolder>();
  #gateSecret = "";

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  async load(): Promise<void> {
    const { site, teams, graphs } = this.#policy;
    // A key that was saved in a file ends with a newline.
    const read = async (entry: string) => (await readFile(join(site.folders.keys, entry), "utf8")).trim();
    const gateSecret = await read(gateEntry);
    const holders = new Map<string, KeyHolder>();
    for (const { name } of graphs) holders.set(digestOf(gateKeyFor(gateSecret, name)), { gateOf: name });

    const shared: string[] = [];
    for (const { name: team, keys } of teams) {
      for (const key of keys) {
        // The file of a revoked key can go before this pod does.
        const value = await read(teamKeyEntry(team, key)).catch((error: NodeJS.ErrnoException) => {
          if (error.code !== "ENOENT") throw error;
        });
        if (value === undefined) {
          warn(`Key ${key} of team ${team} is refused: its Secret does not have it.`);
        } else if (value.length < shortestKey) {
          warn(`Key ${key} of team ${team} is refused: it has fewer than ${shortestKey} characters.`);
        } else if (holders.has(digestOf(value))) {
          warn(`Key ${key} of team ${team} is refused: another key has the same value.`);
          shared.push(digestOf(value));
        } else holders.set(digestOf(value), { team, key });
      }
    }
    for (const digest of shared) holders.delete(digest);
    this.#holders = holders;
    this.#gateSecret = gateSecret;
  }

  /** Some clients send both headers, with a placeholder in one. */
  holderOf({ authorization = "", "x-api-key": apiKey = "" }: IncomingHttpHeaders): KeyHolder | undefined {
    const bearer = /^Bearer +(.+)$/i.exec(authorization)?.[1] ?? "";
    return this.#holders.get(digestOf(bearer)) ?? this.#holders.get(digestOf(String(apiKey)));
  }

  /** The salt of a team's prefix cache, which no other client can work out. A client's own salt divides it further. */
  cacheSalt(team: string, own: string): string {
    return createHmac("sha256", this.#gateSecret).update(`${team}\n${own}`).digest("base64url");
  }
}
