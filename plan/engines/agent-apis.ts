// What a graph offers agents beside chat: Responses, Anthropic's Messages, and a salt for the prefix cache.
import { anthropicRoutes } from "../../endpoint/routes.ts";
import type { AgentApi } from "../../release/gate-spec.ts";
import { isAmong, vllmOf } from "../roles/vllm-release.ts";
import type { GraphShape } from "../types/graphs.ts";
import { atLeast } from "../versions.ts";
import { poolingOf, textApisOf } from "./served-apis.ts";

// The first releases that have Anthropic's API.
const messagesSince = { dynamo: "1.0", vllm: "0.12" };
/** The earliest release whose frontend has been seen to hand a `cache_salt` on. */
export const cacheSaltSince = "1.4";
// The earliest release whose frontend has been seen to answer both APIs, with their usage.
const gatedSince = "1.4";
const messagesFlag = "--enable-anthropic-api";

const chats = (graph: GraphShape) =>
  graph.servedName !== undefined && !poolingOf(graph) && textApisOf(graph).includes("chat");

/** What the stack itself tells Dynamo's frontend of Anthropic's API, if anything. */
function messagesSwitchOf({ settings: { frontend } }: GraphShape): boolean | undefined {
  const flag = frontend.args?.findLast((arg) => arg === messagesFlag || arg === "--no-enable-anthropic-api");
  if (flag) return flag === messagesFlag;
  const variable = frontend.env?.DYN_ENABLE_ANTHROPIC_API;
  return variable === undefined ? undefined : /^(1|true|yes|on)$/i.test(variable);
}

/** A server whose release is not known may have the route, so it is let through. */
function servesMessages(graph: GraphShape): boolean {
  if (!chats(graph)) return false;
  if (graph.dynamo) return messagesSwitchOf(graph) ?? atLeast(graph.dynamo.version, messagesSince.dynamo);
  return graph.roles.every((role) => isAmong(vllmOf(graph, role)?.version, { since: messagesSince.vllm }));
}

export const messagesRoutesOf = (graph: GraphShape): readonly string[] =>
  servesMessages(graph) ? anthropicRoutes : [];

/** The APIs that the gate asks. A server that is not known to have them must not fail its release for lack of one. */
export function gatedAgentApis(graph: GraphShape): AgentApi[] {
  const { engine, dynamo, roles, settings } = graph;
  if (!chats(graph) || engine.userPrograms || Object.keys(settings.swapModels).length > 0) return [];
  const isKnown = dynamo ? atLeast(dynamo.version, gatedSince) : roles.every((role) => vllmOf(graph, role)?.stock);
  if (!isKnown) return [];
  return servesMessages(graph) ? ["responses", "messages"] : ["responses"];
}

/** The flag that turns Anthropic's API on in Dynamo's frontend, unless the stack says so itself. */
export const messagesArgs = (graph: GraphShape): string[] =>
  servesMessages(graph) && messagesSwitchOf(graph) === undefined ? [messagesFlag] : [];

/** The SGLang of Dynamo's XPU image fails a request that has a salt, and a user's own server might. */
export function takesCacheSalt({ engine, dynamo }: GraphShape): boolean {
  if (!engine.runsVllm && !engine.simulated) return false;
  return !dynamo || atLeast(dynamo.version, cacheSaltSince);
}
