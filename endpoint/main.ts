// The endpoint: one address for every model of a stack. Its one argument is the file of its policy.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { extname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Keys } from "./clients/keys.ts";
import { Listener } from "./clients/listener.ts";
import type { Policy } from "./contract.ts";
import { directoryOf } from "./directory.ts";
import { handle } from "./handler.ts";
import { kubernetesOf } from "./kubernetes.ts";
import { warn } from "./log.ts";
import { Metrics } from "./metrics.ts";
import { BodyParser } from "./requests/parser.ts";
import { BodyRoom } from "./requests/room.ts";
import { Accounts } from "./usage/accounts.ts";
import { Ledger } from "./usage/ledger.ts";
import { waitUntil } from "./wait.ts";

const saveSeconds = 2;
const reloadSeconds = 5;
const reachSeconds = 5;
const lastSaveTries = 3;

const policy = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8")) as Policy;
const directory = directoryOf(policy);
const graphs = [...directory.graphs.values()];
const kubernetes = kubernetesOf(policy.site);
const keys = new Keys(policy);
const ledger = new Ledger(policy, kubernetes);
const metrics = new Metrics(policy, graphs, ledger);
const accounts = new Accounts(ledger, metrics);
const parser = new BodyParser(new URL(`parser-thread${extname(import.meta.filename)}`, import.meta.url));
const parts = { policy, directory, keys, ledger, accounts, parser, room: new BodyRoom() };
const listener = new Listener(policy.site, (request, response) => handle(parts, request, response));

const stopped = new AbortController();

/** Repeats a task until the last answer has ended. */
async function every(seconds: number, failure: string, task: () => Promise<unknown>): Promise<void> {
  const pause = () => sleep(seconds * 1000, true, { signal: stopped.signal }).catch(() => false);
  while (await pause()) await task().catch((error) => warn(failure, error));
}

// As the container's first process, Node ignores a signal that has no handler.
const terminated = new Promise((resolve) => process.on("SIGTERM", resolve));

/** The graphs' network policies take moments to learn of a new pod. Graphs that are really down must not hold it up. */
async function reachAnyGraph(): Promise<void> {
  const awake = graphs.filter(({ policy }) => policy.weight > 0 && !policy.sleeps);
  const reachesAny = () => awake.length === 0 || awake.some(({ service }) => service.hasAnswered());
  await waitUntil(reachesAny, reachSeconds, stopped.signal);
}

// The day's counts are read before the first request, unless their store is away.
await Promise.all([keys.load(), ledger.sync(), reachAnyGraph()]);
await listener.start();
await once(metrics.createServer().listen(policy.site.ports.metrics, policy.site.host), "listening");

void every(reloadSeconds, "The keys could not be read again.", () => keys.load());
void every(reloadSeconds, "The renewed certificate was not taken.", () => listener.loadCertificate());
void every(saveSeconds, "The graphs' sizes could not be read.", () =>
  Promise.all(graphs.map((graph) => graph.followScale(kubernetes))),
);
const saving = every(saveSeconds, "The usage totals could not be counted.", () => {
  accounts.enterRunningCounts();
  return ledger.sync();
});

await terminated;
await listener.stop();
stopped.abort();
await saving;
for (let tries = 0; tries < lastSaveTries && ledger.hasUnsaved; tries++) await ledger.sync();
// `exit` would drop the usage lines that the log's reader has yet to take.
process.stdout.write("", () => process.exit(0));
