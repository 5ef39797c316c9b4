// What a change takes from the clients of a stack's endpoint.
import type { TeamSettings } from "../../settings/endpoint/schema.ts";
import type { ExposeSettings } from "../../settings/graphs/expose.ts";
import type { EndpointPlan } from "../types/endpoint.ts";
import { grouped } from "../words.ts";
import type { Quote } from "./types.ts";

/** The public address that a graph or the endpoint had, unless it keeps it. */
export const lostAddress = (was: ExposeSettings | undefined, is: ExposeSettings | undefined): string | undefined =>
  was && (was.type !== is?.type || was.host !== is.host) ? (was.host ?? was.type) : undefined;

/** The names that get an answer. */
function answered({ models, aliases }: EndpointPlan): string[] {
  const served = models.filter(({ graphs }) => graphs.some(({ share }) => share > 0)).map(({ name }) => name);
  return [...served, ...aliases.filter(({ servedName }) => served.includes(servedName)).map(({ name }) => name)];
}

const keysOf = ({ apiKeys, secretKeys = {} }: TeamSettings) => [...apiKeys, ...Object.keys(secretKeys)];

function* teamLosses(name: string, was: TeamSettings, is: TeamSettings, models: string[], quote: Quote) {
  const team = `team ${quote(name)}`;
  for (const key of keysOf(was).filter((each) => !keysOf(is).includes(each)))
    yield `**Clients break:** the API key ${quote(key)} of ${team} is revoked.`;
  const mayAsk = (side: TeamSettings, model: string) => side.models?.includes(model) ?? true;
  const barred = models.filter((model) => mayAsk(was, model) && !mayAsk(is, model));
  if (barred.length > 0) yield `**Clients break:** ${team} may no longer ask for ${barred.map(quote).join(", ")}.`;
  for (const limit of ["requestsPerMinute", "concurrentRequests", "tokensPerDay"] as const) {
    const most = is[limit] ?? Infinity;
    if (most < (was[limit] ?? Infinity))
      yield `**Less capacity:** ${team} gets 429 beyond ${grouped(most)} ${quote(limit)}.`;
  }
}

export function* endpointLosses(old: EndpointPlan, next: EndpointPlan | undefined, quote: Quote): Iterable<string> {
  if (!next) return yield "**Clients break:** the endpoint is deleted, with its address and every team's keys.";
  const address = lostAddress(old.settings.expose, next.settings.expose);
  if (address) yield `**Clients break:** the endpoint loses its public address, ${quote(address)}.`;
  const [had, has] = [answered(old), answered(next)];
  for (const model of had.filter((each) => !has.includes(each)))
    yield `**Clients break:** the endpoint no longer answers for the model ${quote(model)}.`;
  const kept = had.filter((each) => has.includes(each));
  for (const [name, team] of Object.entries(old.teams)) {
    const after = Object.hasOwn(next.teams, name) ? next.teams[name] : undefined;
    if (after) yield* teamLosses(name, team, after, kept, quote);
    else yield `**Clients break:** team ${quote(name)} is removed, and its keys are revoked.`;
  }
}
