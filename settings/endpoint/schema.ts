import * as z from "zod";
import { podSettings } from "../graphs/container.ts";
import { exposeSchema } from "../graphs/expose.ts";
import * as v from "../values.ts";

const team = z.strictObject({
  models: v
    .plain(z.array(v.word))
    .optional()
    .describe("The served names, aliases and LoRA adapters that it may ask for. Default: all."),
  requestsPerMinute: v.count(1, 1_000_000).optional().describe("Requests in any 60 seconds. Default: no limit."),
  concurrentRequests: v.count(1).optional().describe("Requests that are open at once. Default: no limit."),
  tokensPerDay: v
    .count(1, 1e15)
    .optional()
    .describe("Prompt and answer tokens from one midnight in UTC to the next. Default: no limit."),
  priority: v
    .count(-1000, 1000)
    .optional()
    .describe("Under overload, higher goes first. Teams of one priority share evenly. Default: 0."),
  apiKeys: v.keyNames,
  secretKeys: z
    .record(v.shortName(30), v.secretRef)
    .optional()
    .describe("API keys that you bring, by name. Each is a secret of at least 16 characters."),
});

/** As a browser sends it: in lower case, with no path and no default port. */
const origin = z.preprocess(
  (value) => {
    const url = typeof value === "string" ? URL.parse(value) : null;
    return url && url.href === `${url.origin}/` ? url.origin : value;
  },
  v.matching(
    /^[a-z][a-z\d+.-]*:\/\/[^\s/?#*@]+$/,
    "Write an origin with no path or wildcard, such as https://chat.example.com.",
  ),
);

export const endpointSchema = z.strictObject({
  replicas: v.count(1, 99).default(1).describe("How many pods. Each has an equal share of the limits on requests."),
  expose: exposeSchema.optional().describe("Reach the endpoint from outside the cluster. Default: not at all."),
  teams: z
    .record(v.shortName(30), team)
    .default({})
    .describe("Who may ask, by name. With none there is one, `default`."),
  wakeTimeout: v.duration.default("10m").describe("How long a request waits for a sleeping graph, before it gets 503."),
  queueTimeout: v.duration.default("30s").describe("How long a request waits for a full graph, before it gets 429."),
  corsOrigins: z.array(origin).default([]).describe("The origins whose pages may call the endpoint from a browser."),
  ...podSettings,
});

export type EndpointSettings = z.output<typeof endpointSchema>;
export type TeamSettings = z.output<typeof team>;
