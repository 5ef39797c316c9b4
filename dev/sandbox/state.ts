import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cacheRoot } from "./tools/cache.ts";
import { SandboxError } from "./tools/process.ts";

/** The folder with all of one sandbox's files. */
export function stateDirectory(name: string): string {
  if (!/^[a-z0-9][a-z0-9-]{0,39}$/.test(name)) {
    throw new SandboxError(`A sandbox's name is up to 40 lower-case letters, digits and hyphens, not "${name}".`);
  }
  return join(cacheRoot, "sandboxes", name);
}

/** The state folder of the sandbox that this process runs in. */
export function currentSandbox(): string {
  const state = process.env.TANDEM_SANDBOX;
  if (!state) throw new SandboxError("This must run inside a sandbox: npm run sandbox -- run -- COMMAND");
  return state;
}

/** The path of one of the cluster's kernel namespaces, for nsenter. */
export function clusterNamespace(state: string, kind: "net" | "mnt"): string {
  return `/proc/${readFileSync(join(state, "cluster.pid"), "utf8").trim()}/ns/${kind}`;
}
