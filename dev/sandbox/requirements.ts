import { existsSync } from "node:fs";
import { cacheRoot, checkout } from "./tools/cache.ts";
import { findOnPath, run, SandboxError } from "./tools/process.ts";

const instead = `Or use any cluster that you have, such as kind, with Pulumi installed:
  pulumi stack init dev && pulumi up`;

async function obstacle(): Promise<string | undefined> {
  if (process.platform !== "linux" || process.arch !== "x64") {
    return "The sandbox runs only on x86-64 Linux. Run it in a Debian virtual machine.";
  }
  if (process.getuid?.() !== 0) {
    return 'The sandbox needs root, to run a kubelet. Run it again with: sudo env "PATH=$PATH" npm run ...';
  }
  const missing = ["unshare", "nsenter", "setpriv", "flock", "openssl", "tar"].filter((p) => !findOnPath(p)[0]);
  if (missing.length > 0) return `The sandbox needs ${missing.join(", ")}. Install util-linux, openssl and tar.`;

  const hidden = [cacheRoot, checkout, process.execPath].find((path) => /^\/(run|var\/lib|var\/log)\//.test(path));
  if (hidden) {
    return `The sandbox's node has its own /run, /var/lib and /var/log, and would not see ${hidden}. Move it (TANDEM_CACHE moves the cache).`;
  }
  try {
    await run(["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "true"]);
  } catch {
    return "The sandbox may not create namespaces here. In a container, start that with --privileged.";
  }
  if (!existsSync("/proc/sys/net/bridge")) return "The sandbox needs a kernel module: modprobe br_netfilter";
  return undefined;
}

/** Refuses, before anything is downloaded, a machine on which the sandbox cannot run. */
export async function checkRequirements(): Promise<void> {
  const found = await obstacle();
  if (found) throw new SandboxError(`${found}\n${instead}`);
}
