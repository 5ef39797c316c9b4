// Reads a model in an image, by the registry's own API, with the login that `docker login` has saved.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createHash } from "node:crypto";
import { entries } from "tar";
import * as z from "zod";
import { parseModelConfig, type Pin } from "../../settings/models.ts";
import { readTextFile } from "../../settings/text-file.ts";
import { UserError } from "../../settings/user-error.ts";
import { withoutScheme } from "../../settings/weights.ts";
import { causeOf, requireConfig } from "./files.ts";

const descriptor = z.object({
  digest: z.string().regex(/^\w+:\w+$/),
  size: z.number(),
  platform: z.object({ architecture: z.string() }).optional(),
});
const manifestSchema = z.object({
  manifests: z.array(descriptor).default([]),
  layers: z.array(descriptor).default([]),
});
const loginsSchema = z.object({ auths: z.record(z.string(), z.object({ auth: z.string().optional() })) });

const manifestTypes = ["oci.image.index.v1", "oci.image.manifest.v1"]
  .concat("docker.distribution.manifest.list.v2", "docker.distribution.manifest.v2")
  .map((type) => `application/vnd.${type}+json`);

function savedLogin(host: string): Record<string, string> {
  const file = join(process.env.DOCKER_CONFIG || join(homedir(), ".docker"), "config.json");
  const { auths = {} } = (existsSync(file) && loginsSchema.safeParse(parseModelConfig(readTextFile(file))).data) || {};
  const auth = auths[host === "docker.io" ? "https://index.docker.io/v1/" : host]?.auth;
  return auth ? { authorization: `Basic ${auth}` } : {};
}

/** Returns a function that gets a path of one repository. */
function repositoryAt(host: string, name: string): (path: string) => Promise<Response> {
  // As for container runtimes, a registry on this machine needs no TLS.
  const scheme = /^(localhost|127\.0\.0\.1)(:|$)/.test(host) ? "http" : "https";
  const base = `${scheme}://${host === "docker.io" ? "registry-1.docker.io" : host}/v2/${name}`;
  const login = savedLogin(host);
  let credentials = login;
  async function tokenFor(challenge: string): Promise<Record<string, string>> {
    const { realm = "", ...query } = Object.fromEntries(
      [...challenge.matchAll(/(realm|service|scope)="([^"]*)"/g)].map((each) => each.slice(1)),
    ) as Record<string, string>;
    const granted = await fetch(`${realm}?${new URLSearchParams(query)}`, { headers: login });
    const { token, access_token } = parseModelConfig(await granted.text()) ?? {};
    return { authorization: `Bearer ${String(token ?? access_token)}` };
  }
  return async (path) => {
    const ask = () => fetch(`${base}/${path}`, { headers: { accept: manifestTypes.join(), ...credentials } });
    let response = await ask();
    const challenge = response.headers.get("www-authenticate");
    if (response.status === 401 && challenge?.startsWith("Bearer ")) {
      credentials = await tokenFor(challenge);
      response = await ask();
    }
    if (response.ok) return response;
    throw new UserError(
      `${host} answered ${response.status} for ${name}. Check the name and the tag, and run docker login with no credential helper. Or set modelConfig.`,
    );
  };
}

/** Reads a layer up to its config.json, which lies at the top or one folder down. */
async function configIn(layer: Response): Promise<string | undefined> {
  for await (const entry of entries(layer.body ?? new Blob())) {
    if (/^(\.?\/)?([^/]+\/)?config\.json$/.test(entry.path)) return entry.text();
  }
  return undefined;
}

async function readImage(model: string): Promise<Pin> {
  const [, host = "", name = "", tag = "latest", reference = tag] =
    /^([^/]+)\/([^:@]+)(?::([^@]+))?(?:@(.+))?$/.exec(withoutScheme(model)) ?? [];
  const get = repositoryAt(host, name);
  const top = await (await get(`manifests/${reference}`)).text();
  const { manifests, layers: ownLayers } = manifestSchema.parse(JSON.parse(top));
  const chosen = manifests.find(({ platform }) => platform?.architecture === "amd64") ?? manifests[0];
  const layers = chosen
    ? manifestSchema.parse(await (await get(`manifests/${chosen.digest}`)).json()).layers
    : ownLayers;
  let found: string | undefined;
  // A later layer hides the files of an earlier one.
  for (const { digest } of layers.toReversed()) found ??= await configIn(await get(`blobs/${digest}`));
  const imageDigest = `sha256:${createHash("sha256").update(top).digest("hex")}`;
  return { version: 1, model, imageDigest, config: requireConfig(model, found) };
}

export const fetchImagePin = (model: string): Promise<Pin> =>
  readImage(model).catch((error: unknown) => {
    if (error instanceof UserError) throw error;
    throw new UserError(
      `${model} could not be read (${causeOf(error)}). For a private authority, set NODE_EXTRA_CA_CERTS. Or set modelConfig.`,
    );
  });
