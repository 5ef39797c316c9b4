import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as addresses from "./cluster/addresses.ts";
import { pulumiEnvironment } from "./pulumi.ts";
import { checkRequirements } from "./requirements.ts";
import { clusterNamespace, stateDirectory } from "./state.ts";
import { setUpToolchain, type Features, type Toolchain } from "./toolchain.ts";
import { cacheRoot } from "./tools/cache.ts";
import { run, SandboxError } from "./tools/process.ts";

const supervisor = join(import.meta.dirname, "cluster/supervisor.sh");
const read = (state: string, file: string) => readFileSync(join(state, file), "utf8").trim();

export interface StartOptions extends Features {
  /** End the sandbox when this process ends, however it does. */
  tethered?: boolean;
  /** Add a second node, which starts cordoned. */
  secondNode?: boolean;
}

/** A sandbox's supervisor holds a lock on its state folder for as long as it lives. */
export function isRunning(name: string): boolean {
  const state = stateDirectory(name);
  return existsSync(state) && spawnSync("flock", ["--nonblock", state, "true"]).status !== 0;
}

function clusterEnvironment(state: string, tools: Toolchain): Record<string, string> {
  const path = [join(tools.system, "bin"), join(tools.kubernetes, "bin"), tools.etcd, tools.networkPolicy ?? []].flat();
  return {
    PATH: [...path, "/usr/sbin", "/usr/bin", "/sbin", "/bin"].join(delimiter),
    LD_LIBRARY_PATH: join(tools.system, "lib"),
    XTABLES_LIBDIR: join(tools.system, "lib/xtables"),
    HOME: state,
    KUBECONFIG: join(state, "kubeconfig"),
    TANDEM_CACHE: cacheRoot,
  };
}

async function commandEnvironment(state: string, tools: Toolchain): Promise<Record<string, string>> {
  const bin = join(state, "bin");
  mkdirSync(bin);
  const programs = [`${tools.kubernetes}/bin/kubectl`, `${tools.etcdctl}/etcdctl`, `${tools.system}/bin/ctr`];
  await run(["ln", "--symbolic", ...programs, bin]);
  return {
    ...(await pulumiEnvironment(state, [bin])),
    KUBECONFIG: join(state, "kubeconfig"),
    KUBECACHEDIR: join(state, "kubectl-cache"),
    TANDEM_CACHE: cacheRoot,
    TANDEM_SANDBOX: state,
    TANDEM_SANDBOX_OUTSIDE: `/proc/${read(state, "supervisor.pid")}/ns/net`,
  };
}

/** Sets up what is missing, starts a sandbox, and returns when its node is ready. */
export async function start(
  name: string,
  { tethered = false, secondNode = false, ...features }: StartOptions = {},
): Promise<void> {
  const state = stateDirectory(name);
  await checkRequirements();
  const tools = await setUpToolchain(features);

  mkdirSync(state, { recursive: true, mode: 0o700 });
  const lock = openSync(state, "r");
  if (spawnSync("flock", ["--wait", "1", "3"], { stdio: ["ignore", 2, 2, lock] }).status !== 0) {
    closeSync(lock);
    throw new SandboxError(`The sandbox "${name}" is running. Stop it with: npm run sandbox -- stop --name ${name}`);
  }
  await run(["bash", supervisor, state, "clean"]);
  rmSync(join(state, "logs"), { recursive: true, force: true });
  mkdirSync(join(state, "logs"));
  writeFileSync(join(state, "toolchain.json"), JSON.stringify(tools));
  if (secondNode) mkdirSync(join(state, addresses.secondNode.name));

  console.error(`Starting the sandbox "${name}"`);
  const log = openSync(join(state, "logs/sandbox.log"), "w");
  // In a session of its own, so that Ctrl-C cannot cut its clean-up short.
  const child = spawn("bash", [supervisor, state, tethered ? "tethered" : "detached", process.execPath], {
    detached: true,
    env: clusterEnvironment(state, tools),
    stdio: ["pipe", log, log, lock],
  });
  [log, lock].forEach((file) => closeSync(file));
  stopOnInterrupt(name);

  while (!existsSync(join(state, "ready"))) {
    if (child.exitCode !== null || child.signalCode !== null) {
      throw new SandboxError(
        `The sandbox did not start. Its logs are in ${state}/logs.\n${read(state, "logs/sandbox.log")}`,
      );
    }
    await sleep(100);
  }
  writeFileSync(join(state, "environment.json"), JSON.stringify(await commandEnvironment(state, tools)));
}

// Ctrl-C ends the command too, so its handler and the ordinary path both ask for a stop.
const stopping = new Map<string, Promise<void>>();

/** Ends a sandbox and every command in it, and removes its files. It need not be running. */
export function stop(name: string, { keepLogs = false } = {}): Promise<void> {
  const stopped = stopping.get(name) ?? tearDown(name, keepLogs);
  stopping.set(name, stopped);
  return stopped.finally(() => stopping.delete(name));
}

async function tearDown(name: string, keepLogs: boolean): Promise<void> {
  const state = stateDirectory(name);
  if (!existsSync(state)) return;
  // The supervisor may end by itself at any moment, and then there is nothing to signal.
  if (isRunning(name)) await run(["sh", "-c", "kill $(cat supervisor.pid)"], { cwd: state }).catch(() => {});
  await run(["flock", state, "bash", supervisor, state, "clean"]);
  if (!keepLogs) rmSync(state, { recursive: true, force: true });
}

/** Stops a sandbox after its work, and keeps its logs if that failed. Returns the work's exit code. */
export async function finish(name: string, code: number): Promise<number> {
  await stop(name, { keepLogs: code !== 0 });
  const logs = join(stateDirectory(name), "logs");
  if (existsSync(logs)) console.error(`The cluster's logs are in ${logs}`);
  return code;
}

/** Runs a command in a sandbox's network, with its tools and credentials, and returns the exit code. */
export async function runInSandbox(name: string, command: string[], cwd?: string): Promise<number> {
  const state = stateDirectory(name);
  if (!isRunning(name) || !existsSync(join(state, "environment.json"))) {
    throw new SandboxError(
      `The sandbox "${name}" is not running. Start it with: npm run sandbox -- start --name ${name}`,
    );
  }
  // In the sandbox's cgroup, the command and whatever it starts end with the sandbox.
  const members = `${read(state, "cgroups").split("\n")[0]}/commands/cgroup.procs`;
  const enter = ["nsenter", `--net=${clusterNamespace(state, "net")}`, "--", ...command];
  const child = spawn("sh", ["-c", 'echo $$ > "$0" && exec "$@"', members, ...enter], {
    cwd,
    env: { ...process.env, ...(JSON.parse(read(state, "environment.json")) as object) },
    stdio: "inherit",
  });
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}

/** Stops a sandbox before this process gives in to Ctrl-C or a request to end. */
function stopOnInterrupt(name: string): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => void stop(name).finally(() => process.exit(128 + constants.signals[signal])));
  }
}
