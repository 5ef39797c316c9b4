// The places that a model's files can be in, beside the Hub.
import * as z from "zod";
import * as v from "./values.ts";

const hubId = "\\w[\\w.-]*(/[\\w.-]+)?";
const segments = "(/(?!\\.\\.?(/|$))[^/\\p{Cc}]+)";
const bucketPrefix = "s3://\\w[\\w.-]*(/(?!\\.\\.?(/|$))[^/\\p{Cc}]+)*/?";
const imageReference = "oci://[\\w.-]+(:\\d+)?/[a-z0-9][a-z0-9._/-]*(:\\w[\\w.-]{0,127})?(@sha256:[0-9a-f]{64})?";

export const modelSchema = v.matching(
  new RegExp(`^(${hubId}|${segments}+/?|${bucketPrefix}|${imageReference})$`, "u"),
  "Write a Hugging Face id, as in Qwen/Qwen3-0.6B; s3://BUCKET/PREFIX; oci://REGISTRY/NAME:TAG; or an absolute path under one of the graph's mounts.",
);

export type ModelPlace = "hub" | "folder" | "s3" | "oci";

export function placeOf(model: string): ModelPlace {
  if (model.startsWith("s3://")) return "s3";
  if (model.startsWith("oci://")) return "oci";
  return model.startsWith("/") ? "folder" : "hub";
}

/** `BUCKET/PREFIX`, or an image's reference. */
export const withoutScheme = (model: string): string => model.replace(/^\w+:\/\/|\/$/g, "");

/** By name, each file's size, and a mark that changes with its content. */
export type ModelFiles = Record<string, [bytes: number, mark: string]>;

/** A pod gets the list in one variable, and Linux limits that to 128 KiB. */
export const mostModelFiles = 1000;

/** What no engine loads: other formats, a training run's state, hidden files, and names that are no plain path. */
export const unusedFiles = [
  "^(original|metal|onnx|openvino|runs|checkpoint-\\d+|global_step\\d+)/",
  "\\.(gguf|h5|msgpack)$",
  "^(optimizer|scheduler)\\.pt$",
  "(^|/)[./]|/$|[\\r\\n]",
  "^([^/]*/){3}",
].join("|");

export const s3Schema = z
  .strictObject({
    endpoint: v.url.optional().describe("The store's address, as in `https://minio.example.com`. Default: AWS."),
    region: v.word.optional().describe("The buckets' region. Default: `us-east-1`, which most other stores take."),
    accessKeyId: v.secretRef.optional().describe("The secret that holds the key's id."),
    secretAccessKey: v.secretRef.optional().describe("The secret that holds the key itself."),
    role: v.word
      .optional()
      .describe("Instead of keys: the ARN of a role that the download assumes with its pod's service account."),
    caFile: v
      .plain(v.text)
      .optional()
      .describe("The store's private authority, as PEM, relative to the file that names it."),
  })
  .refine(({ accessKeyId, secretAccessKey }) => !accessKeyId === !secretAccessKey, {
    error: "Set both accessKeyId and secretAccessKey, or neither.",
  })
  .refine(({ accessKeyId, role }) => !accessKeyId || !role, "Set keys or a role, and not both.");
