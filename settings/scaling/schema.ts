import * as z from "zod";
import { topologySchema } from "../graphs/topology.ts";
import * as v from "../values.ts";

export const dayNames = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

const day = "(sun(day)?|mon(day)?|tue(s(day)?)?|wed(nesday)?|thu(r(s(day)?)?)?|fri(day)?|sat(urday)?)";
const dayRange = `${day}( ?[-–] ?${day})?`;
const days = z
  .preprocess(
    (value) => (Array.isArray(value) ? value.join() : value),
    v.matching(new RegExp(`^${dayRange}( ?, ?${dayRange})*$`, "i"), "Write days as in Mon-Fri, or Sat,Sun."),
  )
  .meta({ pattern: undefined });

const time = v.matching(/^(([01]?\d|2[0-3]):[0-5]\d|24:00)$/, 'Write a time of day in quotes, as in "08:00".');

function isTimeZone(timeZone: string): boolean {
  try {
    // KEDA reads the names of the time zone database, in their own case, and no offset.
    const known = new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
    return /^[A-Z]/.test(timeZone) && (known === timeZone || known.toLowerCase() !== timeZone.toLowerCase());
  } catch {
    return false;
  }
}

const period = z.strictObject({
  days: days.default("Mon-Sun").describe("The days on which it starts."),
  from: time.describe("When it starts. Allow for the time that a worker takes to start."),
  to: time.describe("When it ends. A time before `from` is on the next day."),
  timezone: z
    .string()
    .refine(isTimeZone, "Write a name of the time zone database, as in Europe/Berlin.")
    .default("UTC")
    .describe("The time zone of both."),
  topology: topologySchema.describe("The smallest topology in these hours."),
});

const longestWindowSeconds = 3600;

export const scaleSchema = z.strictObject({
  max: topologySchema.optional().describe("The largest topology. Default: the largest of `topology` and `schedule`."),
  requestsPerWorker: v
    .count(1)
    .optional()
    .describe("The open requests to hold each worker at. Default: from the role's `maxNumSeqs`."),
  idleAfter: v.duration
    .optional()
    .describe("Give every card back after this long with no request. It needs `endpoint`. Default: never."),
  schedule: z.array(period).max(50).default([]).describe("Hours in which the smallest topology is a larger one."),
  shrinkAfter: v.duration
    .refine(
      (value) => !(v.seconds(value) > longestWindowSeconds),
      "Kubernetes' autoscaler looks back an hour at most. Write 1h or less, and keep workers for longer with schedule.",
    )
    .optional()
    .describe(
      "How long the load must stay low before a worker goes, `1h` at most. Default: three times as long as a worker usually takes to start.",
    ),
});

export const autoscalerSchema = z.strictObject({
  install: v.flag
    .optional()
    .describe(
      "This stack installs KEDA, which then stays. Default: only on a cluster that Tandem creates, once a graph has `scale`.",
    ),
  namespace: v
    .plain(v.namespaceName)
    .default("keda")
    .describe("KEDA's namespace, which network policy admits to the load's metrics."),
});

export type Period = z.output<typeof period>;
