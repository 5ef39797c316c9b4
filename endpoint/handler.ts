// What happens to each request, in order: its key, its route, its team's limits, its body, its model.
import type { IncomingMessage, ServerResponse } from "node:http";
import { wakeHeader } from "../release/contract.ts";
import { answerCors } from "./clients/cors.ts";
import { Exchange } from "./clients/exchange.ts";
import type { KeyHolder, Keys } from "./clients/keys.ts";
import { answerModels, asksForModels } from "./clients/model-list.ts";
import type { Team } from "./clients/team.ts";
import type { Policy } from "./contract.ts";
import type { Directory } from "./directory.ts";
import { faults, Rejection, usualRetrySeconds } from "./errors.ts";
import { forward } from "./forward.ts";
import type { Graph } from "./graphs/graph.ts";
import { Model } from "./graphs/model.ts";
import type { Release } from "./graphs/queue.ts";
import type { BodyParser } from "./requests/parser.ts";
import { type HeldBody, receiveBody } from "./requests/receive.ts";
import type { BodyRoom } from "./requests/room.ts";
import { countTokensPath } from "./routes.ts";
import type { Account, Accounts } from "./usage/accounts.ts";
import type { Ledger } from "./usage/ledger.ts";

export interface Parts {
  policy: Policy;
  directory: Directory;
  keys: Keys;
  room: BodyRoom;
  parser: BodyParser;
  ledger: Ledger;
  accounts: Accounts;
}

// nginx's code for a client that left before any answer.
const clientLeft = 499;
// No team can have this name.
const gateTeam = "(gate)";

const needsNoPlace = async (): Promise<Release> => () => {};

function checkRoute({ directory }: Parts, { path, request }: Exchange): void {
  if (!directory.routes.has(path)) throw new Rejection(faults.noRoute);
  if (request.method !== "POST") throw new Rejection(faults.wrongMethod);
}

async function admitAndForward(parts: Parts, exchange: Exchange, team: Team, body: HeldBody, account: Account) {
  const { policy, directory, keys, ledger } = parts;
  const { model: name, cache_salt: ownSalt } = body.parsed.judged;
  const model = team.models.has(name) ? directory.models.get(name) : undefined;
  if (!model) throw new Rejection(faults.noModel);
  account.model = model.name;
  if (!model.routes.includes(exchange.path)) throw new Rejection(faults.noModel);
  // Other requests were admitted while this one's body came.
  team.checkRates(ledger.tokensToday(team.name));
  team.countAdmission();

  const enterQueue = ({ queue }: Graph) => {
    // Each replica has only its share of the places, and another may have one free.
    if (policy.replicas > 1 && !queue.hasPlaceFor(team.priority)) exchange.closeAfterwards();
    return queue.enter(team, policy.queueSeconds, exchange.signal);
  };
  for (const graph of model.graphs) graph.want(1);
  try {
    await forward(exchange, {
      body,
      model,
      account,
      cacheSalt: keys.cacheSalt(team.name, ownSalt ?? ""),
      wakeSeconds: policy.wakeSeconds,
      enter: exchange.path === countTokensPath ? needsNoPlace : enterQueue,
    });
  } finally {
    for (const graph of model.graphs) graph.want(-1);
  }
}

async function serveTeam(parts: Parts, exchange: Exchange, team: Team, account: Account): Promise<void> {
  if (asksForModels(exchange)) return answerModels(exchange, team.models);
  checkRoute(parts, exchange);
  team.checkRates(parts.ledger.tokensToday(team.name));
  team.checkOpen();
  // A Service spreads connections, not requests.
  if (team.mustSpread) exchange.closeAfterwards();

  team.open++;
  let body: HeldBody | undefined;
  try {
    body = await receiveBody(exchange, team.name, parts.room, parts.parser);
    await admitAndForward(parts, exchange, team, body, account);
  } finally {
    body?.release();
    team.open--;
  }
}

/** The gate asks one graph, whatever its weight. It has no limits, waits in no queue, and wakes a graph only if it says so. */
async function serveGate(parts: Parts, exchange: Exchange, graph: Graph): Promise<void> {
  const { models, routes, sleeps } = graph.policy;
  if (asksForModels(exchange)) return answerModels(exchange, new Set(models));
  checkRoute(parts, exchange);
  const body = await receiveBody(exchange, gateTeam, parts.room, parts.parser);
  const wakes = sleeps && wakeHeader in exchange.request.headers;
  if (wakes) graph.want(1);
  try {
    const name = body.parsed.judged.model;
    if (!models.includes(name) || !routes.includes(exchange.path)) throw new Rejection(faults.noModel);
    if (!wakes && !(await graph.service.check()))
      throw new Rejection(sleeps ? faults.asleep : faults.down, usualRetrySeconds);
    await forward(exchange, {
      body,
      model: new Model(name, routes, [graph]),
      account: { team: "", key: "", model: name, graph: "" },
      cacheSalt: parts.keys.cacheSalt(gateTeam, ""),
      wakeSeconds: wakes ? parts.policy.wakeSeconds : 0,
      enter: needsNoPlace,
    });
  } finally {
    if (wakes) graph.want(-1);
    body.release();
  }
}

/** Waits for the work, and answers its failure. Returns the request's status. */
async function statusOf(exchange: Exchange, work: () => Promise<void>): Promise<number> {
  const { request, response } = exchange;
  try {
    await work();
  } catch (error) {
    if (request.socket.destroyed) return response.headersSent ? response.statusCode : clientLeft;
    if (!(error instanceof Rejection)) console.error(`Request ${exchange.id} failed.`, error);
    if (response.headersSent) response.destroy();
    else exchange.refuse(error instanceof Rejection ? error : new Rejection(faults.internal));
  }
  return response.statusCode;
}

async function serve(parts: Parts, exchange: Exchange, holder: KeyHolder | undefined): Promise<void> {
  const { directory, accounts } = parts;
  const gated = holder && "gateOf" in holder ? directory.graphs.get(holder.gateOf) : undefined;
  if (gated) return void (await statusOf(exchange, () => serveGate(parts, exchange, gated)));

  const { team: teamName = "", key = "" } = holder && "team" in holder ? holder : {};
  const account = accounts.open(teamName, key);
  const status = await statusOf(exchange, async () => {
    const team = directory.teams.get(teamName);
    if (!team) throw new Rejection(faults.noKey);
    await serveTeam(parts, exchange, team, account);
  });
  accounts.close(account, exchange, status);
}

export async function handle(parts: Parts, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const exchange = new Exchange(request, response);
  if (answerCors(exchange, parts.policy.corsOrigins)) return;
  const isRead = request.method === "GET" || request.method === "HEAD";
  if (isRead && exchange.path === "/healthz") return exchange.answer(200, '{"status":"ok"}');
  await serve(parts, exchange, parts.keys.holderOf(request.headers));
}
