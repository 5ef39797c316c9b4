// The kinds of value that settings are made of. Each takes the spellings that people type, and Pulumi's strings.
import * as z from "zod";
import { workerImagePins } from "../catalog/dynamo.ts";
import { isTree } from "./merge.ts";
import { suggestion } from "./nearest.ts";

/** What a preview has in place of a text that Pulumi does not know yet. */
export const unknownText = "not-yet-known";

/** Marks a setting that may be an Output in a program. While the Output is unknown, the plan uses `standIn`. */
export const late = <Schema extends z.ZodType>(schema: Schema, standIn: unknown = unknownText): Schema =>
  schema.meta({ ...schema.meta(), standIn });

/** Marks a setting that may not be an Output, because it decides which resources exist or names a file to read. */
export const plain = <Schema extends z.ZodType>(schema: Schema): Schema =>
  schema.meta({ ...schema.meta(), plain: true });

const numeric = (value: unknown) =>
  typeof value === "string" && /^\s*[+-]?(\d+\.?\d*|\.\d+)\s*$/.test(value) ? Number(value) : value;

export const count = (least: number, most = 1_000_000_000) => z.preprocess(numeric, z.int().min(least).max(most));
export const amount = (most = 1e9) => z.preprocess(numeric, z.number().positive().max(most));
export const price = z.preprocess(numeric, z.number().min(0));

const truths = new Map([
  ...["true", "yes", "on"].map((word) => [word, true] as const),
  ...["false", "no", "off"].map((word) => [word, false] as const),
]);
export const flag = z.preprocess(
  (value) => (typeof value === "string" ? (truths.get(value.trim().toLowerCase()) ?? value) : value),
  z.boolean(),
);

const asText = (value: unknown) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value);

/** Any text, passed on as typed. */
export const text = z
  .preprocess(
    asText,
    z
      .string()
      .refine((value) => !value.includes("\0"), "This text holds a NUL character. Remove it.")
      .refine(
        (value) => !value.includes("\ufffd"),
        "This text holds a character that is not UTF-8. Save the file as UTF-8.",
      ),
  )
  .meta({ scalar: true, standIn: unknownText });

export const matching = (pattern: RegExp, message: string) =>
  z.preprocess(
    (value) => (typeof value === "string" ? value.trim() : asText(value)),
    z.string().regex(pattern, message),
  );

export const word = late(
  matching(/^[^\s\p{Cc}-][^\s\p{Cc}]*$/u, "Write this as one word, with no spaces and no leading dash."),
);

const squeezed = (name: string) => name.toLowerCase().replace(/[\s_-]/g, "");

/** One of a few names, whatever its case and spacing: `Gaudi 3` is `gaudi3`. */
export function choice<const Name extends string>(names: readonly Name[]) {
  function normalize(value: unknown): unknown {
    if (typeof value !== "string") return value;
    return names.find((name) => squeezed(name) === squeezed(value)) ?? value;
  }
  function explain({ input }: { input?: unknown }): string | undefined {
    if (input === undefined) return undefined;
    return `${JSON.stringify(input)} is not known here. ${suggestion(String(input), names)}`;
  }
  return z.preprocess(normalize, z.enum(names, { error: explain }));
}

// A number is refused because YAML and Pulumi have by then turned 1.10 into 1.1.
export const version = z
  .string({
    error: ({ input }) =>
      `A version must be text, as 1.10 and 1.1 are the same number. Quote it, as in "${typeof input === "number" ? input : "1.4.2"}", and check its last digit.`,
  })
  .regex(/^v?\d{1,4}\.\d{1,4}(\.\d{1,4})?([.+-][\w.-]+)?$/, 'This is not a version. Write it as in "1.4.2".');

const secondsPer = { s: 1, m: 60, h: 3600, d: 86_400 };
export const duration = matching(
  /^[1-9]\d{0,4}[smhd]$/,
  "Write a duration as a whole number and a unit: 90s, 30m, 8h or 2d.",
);
export const seconds = (value: string): number => parseInt(value) * secondsPer[value.at(-1) as keyof typeof secondsPer];

/** A duration within bounds, or the word that turns a setting off. */
export const durationOrNever = (least: string, most: string) =>
  matching(/^([1-9]\d{0,4}[smhd]|never)$/, "Write a whole number and a unit, as in 90s, 30m or 8h; or never.").refine(
    (value) => !(seconds(value) < seconds(least) || seconds(value) > seconds(most)),
    `Write a duration from ${least} to ${most}, or never.`,
  );

const gibibytesPer: Record<string, number> = { Mi: 1 / 1024, Gi: 1, Ti: 1024 };
export const size = matching(/^[1-9]\d*(\.\d+)?(Mi|Gi|Ti)$/, "Write a size with its unit: 512Mi, 8Gi or 1Ti.");
export const gibibytes = (value: string): number => parseFloat(value) * (gibibytesPer[value.slice(-2)] ?? 1);
export const cores = matching(
  /^(\d+(\.\d{1,3})?|\d+m)$/,
  "Write processor time as cores or thousandths: 4, 0.5 or 250m.",
);

/** A name that is part of the names of Kubernetes objects, and so leaves room for their suffixes. */
export const shortName = (longest: number) =>
  matching(
    new RegExp(`^[a-z]([a-z0-9-]{0,${longest - 2}}[a-z0-9])?$`),
    `Kubernetes would refuse this name. Use at most ${longest} lower-case letters, digits and dashes, with a letter first and no dash last.`,
  );

const dnsLabel = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?";
const dnsName = `(?=[^/]{1,253}(/|$))${dnsLabel}(\\.${dnsLabel})*`;
const labelText = "[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?";
export const namespaceName = late(
  matching(
    new RegExp(`^${dnsLabel}$`),
    "Kubernetes would refuse this name. Use at most 63 lower-case letters, digits and dashes, with no dash first or last.",
  ),
);
export const objectName = late(
  matching(
    new RegExp(`^${dnsName}$`),
    "Kubernetes would refuse this name. Use lower-case letters, digits, dashes and dots.",
  ),
);
export const namespacedName = late(
  matching(
    new RegExp(`^(${dnsLabel}/)?${dnsName}$`),
    "Write the object's name, or NAMESPACE/NAME, in lower-case letters, digits, dashes and dots.",
  ),
);
export const labelKey = late(
  matching(
    new RegExp(`^(${dnsName}/)?${labelText}$`),
    "Kubernetes would refuse this key. Write it as in example.com/name.",
  ),
);
export const labelValue = late(
  matching(
    new RegExp(`^(${labelText})?$`),
    "Kubernetes would refuse this value. Use at most 63 letters, digits, dots, dashes and underscores.",
  ),
);
export const labels = z.record(labelKey, labelValue);
export const taint = matching(
  /^[A-Za-z0-9][\w./-]*(=[\w.-]*)?(:(NoSchedule|PreferNoSchedule|NoExecute))?$/,
  "Write a taint as kubectl does: key, key=value or key=value:NoSchedule.",
);
export const envName = matching(
  /^[A-Za-z_]\w*$/,
  "This is not a variable's name. Use letters, digits and underscores.",
);
export const absolutePath = late(
  matching(
    /^(\/(?!\.\.?(\/|$))[^/:\p{Cc}]+)+\/?$/u,
    "Write an absolute path with no dots or colons, as in /mnt/models.",
  ),
  `/${unknownText}`,
);
export const url = late(
  matching(
    /^https?:\/\/[^\s@/]+(\/\S*)?$/,
    "Write a URL with no user or password in it, as in https://host.example.com:8080.",
  ),
  `https://${unknownText}`,
);
// The stand-in's tag names a Dynamo release, without which a graph cannot be planned.
export const image = late(
  matching(
    /^([\w.-]+(:\d+)?\/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$/,
    "This is not an image reference. Write it as in registry.example.com/dynamo-gaudi:1.4.2.",
  ),
  `${unknownText}:${workerImagePins.dynamo}`,
);
export const cidr = z.cidrv4("Write an address range, as in 203.0.113.0/24.");

export const secretName = matching(
  /^[\w.-]{1,63}$/,
  "This must be the name of an entry in tandem:secrets, never the secret itself.",
);

/** Settings never hold a secret. They name an entry of `tandem:secrets`, or a key of a Secret that exists. */
export const secretRef = z
  .union([secretName, z.strictObject({ existingSecret: objectName, key: secretName })], {
    error: "Name an entry of tandem:secrets, or write { existingSecret: NAME, key: KEY }.",
  })
  .meta({ secret: true });
export type SecretRef = z.output<typeof secretRef>;

const kubernetesNumber = /(Seconds|Threshold|containerPort|(httpGet|tcpSocket|grpc)\.port)$/;

function withNumbers(value: unknown, path: string): unknown {
  if (Array.isArray(value)) return value.map((item) => withNumbers(item, path));
  if (!isTree(value)) return kubernetesNumber.test(path) ? numeric(value) : value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, withNumbers(each, `${path}.${key}`)]));
}

/** Kubernetes' own syntax, which a rule holds to its schema. It would refuse a port or a period in quotes. */
export const kubernetesObject = z
  .preprocess((value) => withNumbers(value, ""), z.record(z.string(), z.unknown()))
  .meta({ standIn: {} });

export const storageClass = objectName.optional().describe("Default: the cluster's default class.");

export const keyNames = z
  .array(shortName(30))
  .min(1)
  .refine((names) => new Set(names).size === names.length, "A name is listed twice. Remove one.")
  .default(["default"])
  .describe("Names of the API keys to generate.");
