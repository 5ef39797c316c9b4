import * as z from "zod";
import { podSettings } from "../graphs/container.ts";
import * as v from "../values.ts";

const oneOrThree = v
  .count(1)
  .refine((n) => n === 1 || n === 3, "Set 1, or 3 to survive the loss of one.")
  .default(1);

const address = (schemes: string, example: string) =>
  v.late(
    v.matching(
      new RegExp(`^(${schemes})://[^\\s@/,]+/?$`),
      `Write an address with no password in it, as in ${example}.`,
    ),
    example.replace(/\/\/.*/, `//${v.unknownText}`),
  );

const login = {
  user: v.word.optional().describe("The user to log in as."),
  password: v.secretRef.optional().describe("That user's password."),
};
const hasWholeLogin = ({ user, password }: { user?: string; password?: unknown }) => !user === !password;
const halfLogin = "Dynamo takes a user only with a password. Set both, or neither.";

// Dynamo's lib/runtime/src/transports/etcd.rs takes a login, or else all three of these.
const existingEtcd = z
  .strictObject({
    endpoints: z.array(address("https?", "http://etcd.dynamo.svc:2379")).min(1).describe("Its members' addresses."),
    ...login,
    ca: v.secretRef.optional().describe("For mutual TLS: its authority's certificate, as PEM."),
    certificate: v.secretRef.optional().describe("For mutual TLS: a client's certificate, as PEM."),
    key: v.secretRef.optional().describe("For mutual TLS: that client's key, as PEM."),
  })
  .refine(hasWholeLogin, halfLogin)
  .refine(
    ({ user, ca, certificate, key }) => [ca, certificate, key].every((each) => (user ? !each : !each === !ca)),
    "Dynamo takes either a login, or all of ca, certificate and key. Set one or the other.",
  );

export const etcdSchema = z.strictObject({
  members: oneOrThree.describe("1 or 3. Three members need a volume each."),
  volume: v.flag
    .optional()
    .describe("Give a lone member a volume, so that it returns with its data and no worker restarts."),
  size: v.size.default("2Gi").describe("Each member's volume."),
  storageClass: v.storageClass,
  existing: existingEtcd.optional().describe("Use an etcd that exists, and run none."),
  ...podSettings,
});

export const natsSchema = z.strictObject({
  servers: oneOrThree.describe("1 or 3."),
  existing: z
    .strictObject({ url: address("nats|tls", "nats://nats.dynamo.svc:4222").describe("Its address."), ...login })
    .refine(hasWholeLogin, halfLogin)
    .optional()
    .describe("Use a NATS that exists, with JetStream on, and run none."),
  ...podSettings,
});

/** A member that loses its data cannot rejoin the others, so three always have volumes. */
export const etcdHasVolumes = ({ members, volume }: z.output<typeof etcdSchema>): boolean =>
  members > 1 || volume === true;
