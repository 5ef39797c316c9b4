import * as z from "zod";
import { exposeSchema } from "../graphs/expose.ts";
import * as v from "../values.ts";

const team = z.strictObject({
  models: v
    .plain(z.array(v.word))
    .optional()
    .describe("The served names and LoRA adapters that it may ask for. Default: all."),
  requestsPerMinute: v.count(1, 1_000_000).optional().describe("Requests in any 60 seconds. Default: no limit."),
  concurrentRequests: v.count(1).optional().describe("Requests that are open at once. Default: no limit."),
  tokensPerDay: v
    .count(1, 1e15)
    .optional()
    .describe("Prompt and answer tokens from one midnight in UTC to the next. Default: no limit."),
  apiKeys: v.keyNames,
});

export const endpointSchema = z.strictObject({
  replicas: v.count(1, 99).default(1).describe("How many pods. Each enforces an equal share of every limit."),
  expose: exposeSchema.optional().describe("Reach the endpoint from outside the cluster. Default: not at all."),
  teams: z
    .record(v.shortName(30), team)
    .default({})
    .describe("Who may ask, by name. With none there is one, `default`."),
  wakeTimeout: v.duration.default("10m").describe("How long a request waits for a sleeping graph, before it gets 503."),
});

export type EndpointSettings = z.output<typeof endpointSchema>;
export type TeamSettings = z.output<typeof team>;
