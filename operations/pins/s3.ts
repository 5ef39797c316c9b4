// Reads a model in an S3 store, with the credentials that AWS' own tools would use.
import { Agent } from "node:https";
import { getCACertificates } from "node:tls";
import { GetObjectCommand, paginateListObjectsV2, S3Client } from "@aws-sdk/client-s3";
import type { Spec } from "../../settings/load.ts";
import type { Pin } from "../../settings/models.ts";
import { UserError } from "../../settings/user-error.ts";
import { type ModelFiles, mostModelFiles, unusedFiles, withoutScheme } from "../../settings/weights.ts";
import { causeOf, requireConfig, weightBytesOf } from "./files.ts";

function clientFor(stack: Spec | undefined): S3Client {
  const { endpoint = process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL, region } =
    stack?.settings.s3 ?? {};
  const authority = stack?.authorities.s3;
  const httpsAgent = new Agent({ ca: [...getCACertificates(), ...(authority ? [authority] : [])] });
  return new S3Client({
    ...(endpoint && { endpoint, forcePathStyle: true }),
    region: region ?? (process.env.AWS_REGION || "us-east-1"),
    followRegionRedirects: true,
    requestHandler: { httpsAgent, connectionTimeout: 15_000, socketTimeout: 60_000 },
  });
}

/** The marks are those that a pod's rclone sees: the MD5, or for an object that came in parts the time of its upload. */
async function listFiles(client: S3Client, Bucket: string, Prefix: string): Promise<ModelFiles> {
  const files: [string, ModelFiles[string]][] = [];
  for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix })) {
    for (const { Key = "", Size = 0, ETag = "", LastModified } of page.Contents ?? []) {
      const name = Key.slice(Prefix.length);
      const mark = /^"?([0-9a-f]{32})"?$/.exec(ETag)?.[1] ?? LastModified?.toISOString().slice(0, 19) ?? "";
      if (name && !new RegExp(unusedFiles).test(name)) files.push([name, [Size, mark]]);
    }
    if (files.length > mostModelFiles)
      throw new UserError(`There are more than ${mostModelFiles} files there. Give the model a prefix of its own.`);
  }
  return Object.fromEntries(files);
}

export async function fetchStorePin(model: string, stack: Spec | undefined): Promise<Pin> {
  const [Bucket = "", ...folders] = withoutScheme(model).split("/");
  const prefix = folders.map((folder) => `${folder}/`).join("");
  const client = clientFor(stack);
  try {
    const files = await listFiles(client, Bucket, prefix);
    const found =
      files["config.json"] && (await client.send(new GetObjectCommand({ Bucket, Key: `${prefix}config.json` })));
    const config = requireConfig(model, await found?.Body?.transformToString());
    const weightBytes = weightBytesOf(Object.entries(files).map(([name, [bytes]]) => [name, bytes])) || undefined;
    return { version: 1, model, weightBytes, files, config };
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(
      `${model} could not be read (${causeOf(error)}). Check its name and the stack's s3, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.`,
    );
  } finally {
    client.destroy();
  }
}
