import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { requireProgram, SandboxError } from "./process.ts";

export const checkout = resolve(import.meta.dirname, "../../..");
export const cacheRoot = resolve(
  process.env.TANDEM_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "tandem"),
);
export const toolsRoot = join(cacheRoot, "tools");

/**
 * Returns the folder of a tool, which `install` fills the first time. `key` is everything that decides its content.
 * Conda prefixes and venvs cannot be moved, so a tool is built in place, under a lock, and marked complete last.
 */
export async function cachedTool(
  name: string,
  key: unknown,
  install: (directory: string) => Promise<unknown>,
): Promise<string> {
  const hash = createHash("sha256").update(JSON.stringify(key)).digest("hex").slice(0, 12);
  const directory = join(toolsRoot, `${name}-${hash}`);
  const marker = join(directory, ".complete");
  if (existsSync(marker)) return directory;

  process.umask(0o022); // Pods read the tools as an ordinary user.
  mkdirSync(toolsRoot, { recursive: true });
  await showingProgress(name, () =>
    holdingLock(`${directory}.lock`, async () => {
      if (existsSync(marker)) return;
      rmSync(directory, { recursive: true, force: true });
      mkdirSync(directory);
      await install(directory);
      writeFileSync(marker, "");
    }),
  );
  return directory;
}

/** The kernel ties the lock to our open file, so it ends with this process, however that ends. */
async function holdingLock(path: string, job: () => Promise<void>): Promise<void> {
  requireProgram("flock", "It runs on Linux, with the util-linux package.");
  const file = openSync(path, "w");
  try {
    const flock = spawn("setpriv", ["--pdeathsig", "KILL", "flock", "3"], { stdio: ["ignore", 2, 2, file] });
    const [code] = await once(flock, "exit");
    if (code !== 0) throw new SandboxError(`Could not lock ${path}.`);
    await job();
  } finally {
    closeSync(file);
  }
}

const underWay = new Set<string>();
let reminder: NodeJS.Timeout | undefined;

async function showingProgress(name: string, job: () => Promise<void>): Promise<void> {
  const began = Date.now();
  console.error(`Setting up ${name} (first time only)`);
  underWay.add(name);
  reminder ??= setInterval(() => {
    if (underWay.size > 0) console.error(`  still working on ${[...underWay].join(", ")}`);
  }, 30_000).unref();
  try {
    await job();
    console.error(`  ${name} is ready after ${Math.round((Date.now() - began) / 1000)} s`);
  } finally {
    underWay.delete(name);
  }
}
