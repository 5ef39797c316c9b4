// Runs the `exec` of a kubeconfig's user, by the protocol of client.authentication.k8s.io.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import { UserError } from "../../settings/user-error.ts";
import type { KubeconfigCluster, KubeconfigUser } from "./kubeconfig.ts";

type Plugin = NonNullable<KubeconfigUser["exec"]>;

/** The `status` of an ExecCredential. */
export interface PluginCredential {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

function clusterInfo(cluster: KubeconfigCluster): object {
  return {
    server: cluster.server,
    "tls-server-name": cluster.tlsServerName,
    "insecure-skip-tls-verify": cluster.skipTlsVerify,
    "certificate-authority-data": cluster.caData ?? (cluster.caFile && readFileSync(cluster.caFile, "base64")),
    "proxy-url": cluster.proxyUrl,
    config: cluster.pluginConfig ?? null,
  };
}

function credentialIn(output: string): PluginCredential | undefined {
  try {
    return (JSON.parse(output) as { status?: PluginCredential }).status;
  } catch {
    // The parser's own message would quote the output, which may hold a token.
    return undefined;
  }
}

async function runPlugin(plugin: Plugin, cluster: KubeconfigCluster): Promise<PluginCredential> {
  const interactive = plugin.interactiveMode !== "Never" && isatty(0);
  const spec = { cluster: plugin.provideClusterInfo && clusterInfo(cluster), interactive };
  const child = spawn(plugin.command, plugin.args, {
    env: {
      ...process.env,
      ...Object.fromEntries(plugin.env.map(({ name, value }) => [name, value ?? ""])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion: plugin.apiVersion, spec }),
    },
    // A person at a terminal must see the plugin's prompt, such as the address of a login page.
    stdio: [interactive ? "inherit" : "ignore", "pipe", isatty(2) ? "inherit" : "pipe"],
  });
  const name = `The kubeconfig's credential plugin ${plugin.command}`;
  const ended = once(child, "close").catch(({ code }: NodeJS.ErrnoException) => {
    throw new UserError(
      `${name} could not be started (${code}). ${plugin.installHint ?? "Install it, and put it on PATH."}`,
    );
  });
  const printed = [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : ""));
  const [, output = "", complaint = ""] = await Promise.all([ended, ...printed]);
  if (child.exitCode !== 0) throw new UserError(`${name} failed. ${complaint.trim()}`);
  const credential = credentialIn(output);
  if (credential?.token || credential?.clientCertificateData) return credential;
  throw new UserError(`${name} printed no ExecCredential with a token or a certificate.`);
}

/** The newest run of each plugin. A program may read one kubeconfig many times, and its user should log in once. */
const runs = new Map<string, Promise<PluginCredential>>();

/** The plugin's credential. It is kept until it expires, or until the caller says that the server has refused it. */
export async function pluginCredential(
  plugin: Plugin,
  cluster: KubeconfigCluster,
  refused?: PluginCredential,
): Promise<PluginCredential> {
  const key = JSON.stringify([plugin, cluster]);
  const lastRun = runs.get(key);
  if (lastRun) {
    const credential = await lastRun;
    const hasExpired = Date.parse(credential.expirationTimestamp ?? "") <= Date.now();
    if (!hasExpired && credential !== refused) return credential;
    // Another request may have started the next run while this one waited.
    const newestRun = runs.get(key);
    if (newestRun && newestRun !== lastRun) return newestRun;
  }
  const run = runPlugin(plugin, cluster);
  runs.set(key, run);
  run.catch(() => runs.delete(key));
  return run;
}
