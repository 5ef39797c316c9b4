// Reads a kubeconfig as kubectl and the Kubernetes provider do. The reader of @kubernetes/client-node drops fields
// that they honour, and takes most of a second to load.
import { existsSync, readFileSync, statSync } from "node:fs";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { parse } from "yaml";
import * as z from "zod";
import { UserError } from "../../settings/user-error.ts";

/** The provider's settings of these names. */
export interface KubeconfigSource {
  /** A kubeconfig, or a list of paths. */
  kubeconfig?: string;
  context?: string;
  cluster?: string;
}

/** kubectl writes `null` or an empty string for what is not set. */
const optional = <T extends z.ZodType>(schema: T) => schema.nullish().transform((value) => value || undefined);
const listOf = <T extends z.ZodType>(schema: T) => optional(z.array(schema)).transform((list) => list ?? []);
const text = optional(z.string());

/** Paths in a kubeconfig are relative to its folder. */
function schemaIn(folder: string) {
  const path = text.transform((file) => file && resolve(folder, file));
  const cluster = z
    .object({
      server: text,
      "certificate-authority": path,
      "certificate-authority-data": text,
      "insecure-skip-tls-verify": optional(z.boolean()),
      "tls-server-name": text,
      "proxy-url": text,
      extensions: listOf(z.object({ name: text, extension: z.unknown().optional() })),
    })
    .transform((entry) => ({
      server: entry.server?.replace(/\/$/, "") ?? "",
      caFile: entry["certificate-authority"],
      caData: entry["certificate-authority-data"],
      skipTlsVerify: entry["insecure-skip-tls-verify"],
      tlsServerName: entry["tls-server-name"],
      proxyUrl: entry["proxy-url"],
      pluginConfig: entry.extensions.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
    }));
  const plugin = z.object({
    apiVersion: text,
    // A bare name is looked for on PATH.
    command: z.string().transform((command) => (basename(command) === command ? command : resolve(folder, command))),
    args: listOf(z.string()),
    env: listOf(z.object({ name: z.string(), value: text })),
    installHint: text,
    interactiveMode: text,
    provideClusterInfo: optional(z.boolean()),
  });
  const user = z.object({
    token: text,
    tokenFile: path,
    username: text,
    password: text,
    "client-certificate": path,
    "client-certificate-data": text,
    "client-key": path,
    "client-key-data": text,
    exec: optional(plugin),
    "auth-provider": optional(z.object({ name: text, config: optional(z.record(z.string(), z.unknown())) })),
    as: text,
    "as-uid": text,
    "as-groups": listOf(z.string()),
    "as-user-extra": optional(z.record(z.string(), z.array(z.string()))),
  });
  const name = text.transform((given) => given ?? "");
  return z.object({
    clusters: listOf(z.object({ name, cluster: optional(cluster) })),
    users: listOf(z.object({ name, user: optional(user) })),
    contexts: listOf(z.object({ name, context: optional(z.object({ cluster: name, user: name })) })),
    "current-context": text,
  });
}

type KubeconfigFile = z.output<ReturnType<typeof schemaIn>>;
export type KubeconfigCluster = { server: string } & Partial<
  NonNullable<KubeconfigFile["clusters"][number]["cluster"]>
>;
export type KubeconfigUser = NonNullable<KubeconfigFile["users"][number]["user"]>;

export interface Kubeconfig {
  contexts: { name: string }[];
  currentContext?: string;
  getCurrentCluster(): KubeconfigCluster | undefined;
  user?: Partial<KubeconfigUser>;
}

function parseKubeconfig(source: string, folder: string): KubeconfigFile {
  let document: unknown;
  try {
    document = parse(source, { uniqueKeys: false, merge: true, logLevel: "error" });
  } catch {
    // The parser's own message would quote the file, credentials and all.
    throw new UserError("The kubeconfig is not YAML. Check it with: kubectl config view");
  }
  const result = schemaIn(folder).safeParse(document ?? {});
  if (result.success) return result.data;
  const place = result.error.issues[0]?.path.join(".") || "its top level";
  throw new UserError(`The kubeconfig has a value of the wrong type at ${place}. Check it with: kubectl config view`);
}

function readFiles(source: string): KubeconfigFile[] {
  const isInline = /\n|^\s*\{/.test(source);
  if (isInline) return [parseKubeconfig(source, ".")];
  return source
    .split(delimiter)
    .map((file) => file.replace(/^~(?=\/)/, homedir()))
    .filter((file) => existsSync(file) && !statSync(file).isDirectory())
    .map((file) => parseKubeconfig(readFileSync(file, "utf8"), dirname(file)));
}

/** Inside a pod, no kubeconfig is needed. */
export const isInsideCluster = ({ currentContext }: Pick<Kubeconfig, "currentContext">): boolean =>
  !currentContext && process.env.KUBERNETES_SERVICE_HOST !== undefined;

/** The pod's own service account. */
function inClusterConfig(): Kubeconfig {
  const { KUBERNETES_SERVICE_HOST: host = "", KUBERNETES_SERVICE_PORT: port = "443" } = process.env;
  const folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  const cluster = { server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`, caFile: `${folder}/ca.crt` };
  return { contexts: [], getCurrentCluster: () => cluster, user: { tokenFile: `${folder}/token` } };
}

export async function loadKubeconfig({ kubeconfig, context, cluster }: KubeconfigSource): Promise<Kubeconfig> {
  const files = readFiles(kubeconfig || process.env.KUBECONFIG || join(homedir(), ".kube", "config"));
  const currentContext = context || files.map((file) => file["current-context"]).find(Boolean);
  if (isInsideCluster({ currentContext })) return inClusterConfig();

  // Of two entries with one name, the first counts.
  const contexts = files.flatMap((file) => file.contexts);
  const chosen = contexts.find(({ name }) => name === currentContext)?.context;
  const clusterName = cluster || chosen?.cluster;
  const found = files.flatMap((file) => file.clusters).find(({ name }) => name === clusterName)?.cluster;
  const user = files.flatMap((file) => file.users).find(({ name }) => name === chosen?.user)?.user;
  return { contexts, currentContext, getCurrentCluster: () => (found?.server ? found : undefined), user };
}
