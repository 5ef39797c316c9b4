// Enters each request in the three places that count: the usage line, the metrics and the ledger.
import type { Exchange } from "../clients/exchange.ts";
import { warn } from "../log.ts";
import type { Metrics } from "../metrics.ts";
import type { Ledger } from "./ledger.ts";
import { type Meter, noTokens, type Reading } from "./meter.ts";

// Lines wait in memory while the log's reader stalls. This is some 100,000 of them.
const mostUnreadBytes = 32 * 2 ** 20;

/** What is known of a request so far. A name that is not known is empty. */
export interface Account {
  team: string;
  key: string;
  model: string;
  graph: string;
  /** Present while an engine works on the request, and after it has. */
  meter?: Meter;
}

export class Accounts {
  readonly #ledger: Ledger;
  readonly #metrics: Metrics;
  /** The requests that are open, with the tokens that have been entered for each. */
  readonly #open = new Map<Account, Reading>();

  constructor(ledger: Ledger, metrics: Metrics) {
    this.#ledger = ledger;
    this.#metrics = metrics;
  }

  open(team: string, key: string): Account {
    const account = { team, key, model: "", graph: "" };
    this.#open.set(account, noTokens);
    return account;
  }

  /** Enters what the engines have reported of open streams, so that a pod that is killed loses only seconds of them. */
  enterRunningCounts(): void {
    for (const account of this.#open.keys()) {
      const reading = account.meter?.reading();
      if (reading?.source === "reported") this.#enter(account, reading, 0);
    }
  }

  close(account: Account, exchange: Exchange, status: number): void {
    const { team, key, model, graph, meter } = account;
    const reading = meter?.reading() ?? noTokens;
    if (team) {
      this.#enter(account, reading, 1);
      this.#metrics.countRequest({ team, model, graph }, status, reading);
    }
    this.#open.delete(account);

    const msUntil = (time: number) => Math.round(time - exchange.startedAt);
    const line = {
      time: new Date().toISOString().replace(/\.\d+/, ""),
      request_id: exchange.id,
      team,
      key,
      model,
      graph,
      status,
      prompt_tokens: reading.prompt,
      completion_tokens: reading.completion,
      usage: reading.source,
      first_token_ms: meter?.firstTokenAt === undefined ? null : msUntil(meter.firstTokenAt),
      ms: msUntil(performance.now()),
    };
    if (process.stdout.writableLength < mostUnreadBytes) process.stdout.write(`${JSON.stringify(line)}\n`);
    else warn("Nothing reads the log, so usage lines are dropped. The stored totals still count them.");
  }

  #enter(account: Account, reading: Reading, requests: number): void {
    const { team, key, model, graph } = account;
    const entered = this.#open.get(account) ?? noTokens;
    const promptTokens = reading.prompt - entered.prompt;
    const completionTokens = reading.completion - entered.completion;
    const tokens = promptTokens + completionTokens;
    if (requests === 0 && tokens === 0) return;
    this.#open.set(account, reading);
    this.#ledger.add({
      team,
      key,
      model,
      graph,
      requests,
      promptTokens,
      completionTokens,
      estimatedTokens: reading.source === "estimated" ? tokens : 0,
      lastUsed: new Date().toISOString(),
      tokensThatDay: tokens,
    });
  }
}
